#include "pki/subject.hpp"

#include "base/text.hpp"
#include "pki/der_reader.hpp"
#include "pki/openssl.hpp"

#include <algorithm>
#include <array>

namespace certkeeper::pki {
namespace {

constexpr std::size_t maxSubjectBytes = 8192;

struct AttributeName {
  std::string_view text;
  std::string_view oid;
};

constexpr std::array<AttributeName, 10> attributeNames{{
    {"CN", attribute::commonName},
    {"O", attribute::organization},
    {"OU", attribute::organizationalUnit},
    {"C", attribute::country},
    {"L", attribute::locality},
    {"ST", attribute::province},
    {"STREET", attribute::streetAddress},
    {"SERIALNUMBER", attribute::serialNumber},
    {"DC", attribute::domainComponent},
    {"UID", attribute::userId},
}};

/// These may follow a backslash.
constexpr std::string_view specialCharacters = " \"#+,;<=>\\";

/// The position of the first of `separators` that no backslash escapes, or the end.
std::size_t findUnescaped(std::string_view text, std::string_view separators) {
  std::size_t index = 0;
  while (index < text.size() && separators.find(text[index]) == std::string_view::npos) {
    index += text[index] == '\\' ? 2U : 1U;
  }
  return std::min(index, text.size());
}

std::optional<char> hexByte(std::string_view digits) {
  const auto number = digits.size() == 2 ? parseUnsigned(digits, 16) : std::nullopt;
  return number ? std::optional(static_cast<char>(*number)) : std::nullopt;
}

Result<std::string> parseAttributeType(std::string_view text) {
  const auto* known = std::ranges::find(attributeNames, lowerCase(text),
                                        [](const AttributeName& each) { return lowerCase(each.text); });
  if (known == attributeNames.end() && !isObjectIdentifier(text)) {
    return fail(
        "{} is not a known attribute: use CN, O, OU, C, L, ST, STREET, SERIALNUMBER, DC, UID or an object identifier",
        quote(text));
  }
  return std::string(known == attributeNames.end() ? text : known->oid);
}

/// After `#` come the hex digits of a whole DER element.
Result<std::string> parseEncodedValue(std::string_view digits) {
  const openssl::ErrorScope errors;
  std::string bytes;
  bool failed = false;
  for (std::size_t index = 0; index < digits.size(); index += 2) {
    const auto byte = hexByte(digits.substr(index, 2));
    failed |= !byte;
    bytes += byte.value_or('\0');
  }
  DerReader reader(bytes, failed);
  const auto value = reader.any();
  if (failed || !reader.empty() ||
      (value.tag != V_ASN1_UTF8STRING && value.tag != V_ASN1_PRINTABLESTRING && value.tag != V_ASN1_IA5STRING)) {
    return fail("{} after # is not the hex form of a UTF8String, PrintableString or IA5String", quote(digits));
  }
  return std::string(value.contents);
}

/// Spaces around a value do not count, unless they are escaped.
Result<std::string> parseAttributeValue(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  if (text.starts_with('#')) {
    return parseEncodedValue(trim(text.substr(1)));
  }
  std::string value;
  std::size_t length = 0;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const bool isPadding = text[index] == ' ';
    const auto escaped = text.substr(index + 1, 2);
    if (text[index] != '\\') {
      value += text[index];
    } else if (const auto byte = hexByte(escaped)) {
      value += *byte;
      index += 2;
    } else if (!escaped.empty() && specialCharacters.find(escaped.front()) != std::string_view::npos) {
      value += text[++index];
    } else {
      return fail("{} has a backslash that is not followed by a special character or two hex digits", quote(text));
    }
    length = isPadding ? length : value.size();
  }
  return value.substr(0, length);
}

Result<Attribute> parseAttribute(std::string_view text) {
  const auto equals = text.find('=');
  if (equals == std::string_view::npos) {
    return fail("{} is not TYPE=VALUE; write a comma in a value as \\,", quote(text));
  }
  auto type = parseAttributeType(trim(text.substr(0, equals)));
  auto value = parseAttributeValue(text.substr(equals + 1));
  if (!type || !value) {
    return type ? value.error() : type.error();
  }
  if (!openssl::isUtf8(*value)) {
    return fail("{} is not UTF-8", quote(text));
  }
  return Attribute{std::move(*type), std::move(*value)};
}

std::string formatAttribute(const Attribute& part) {
  const auto* known = std::ranges::find(attributeNames, part.oid, &AttributeName::oid);
  auto text = (known == attributeNames.end() ? part.oid : std::string(known->text)) + '=';
  for (std::size_t index = 0; const char c : part.value) {
    const bool isInnerSpace = c == ' ' && index > 0 && index + 1 < part.value.size();
    if (!isInnerSpace && specialCharacters.find(c) != std::string_view::npos) {
      text += '\\';
    }
    text += c;
    ++index;
  }
  return text;
}

} // namespace

Subject makeSubject(const SubjectFields& fields) {
  Subject subject;
  const auto add = [&subject](const char* oid, const std::vector<std::string>& values) {
    std::vector<Attribute> parts;
    for (const auto& value : values) {
      if (!value.empty()) {
        parts.push_back({oid, value});
      }
    }
    if (!parts.empty()) {
      subject.push_back(std::move(parts));
    }
  };
  add(attribute::country, fields.countries);
  add(attribute::province, fields.provinces);
  add(attribute::locality, fields.localities);
  add(attribute::streetAddress, fields.streetAddresses);
  add(attribute::postalCode, fields.postalCodes);
  add(attribute::organization, fields.organizations);
  add(attribute::organizationalUnit, fields.organizationalUnits);
  add(attribute::commonName, {fields.commonName});
  add(attribute::serialNumber, {fields.serialNumber});
  return subject;
}

Result<Subject> parseSubject(std::string_view text) {
  if (text.size() > maxSubjectBytes) {
    return fail("a subject may have at most {} bytes", maxSubjectBytes);
  }
  Subject subject;
  // RFC 2253 allowed a semicolon in place of the comma.
  for (char separator = trim(text).empty() ? '\0' : ','; separator != '\0';) {
    const auto end = findUnescaped(text, ",;+");
    auto part = parseAttribute(text.substr(0, end));
    if (!part) {
      return part.error();
    }
    (separator == '+' ? subject.back() : subject.emplace_back()).push_back(std::move(*part));
    separator = end < text.size() ? text[end] : '\0';
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  std::ranges::reverse(subject);
  return subject;
}

std::string formatSubject(const Subject& subject) {
  std::vector<std::string> names;
  for (const auto& parts : subject) {
    std::vector<std::string> texts(parts.size());
    std::ranges::transform(parts, texts.begin(), formatAttribute);
    names.push_back(join(texts, "+"));
  }
  std::ranges::reverse(names);
  return join(names, ",");
}

std::vector<std::string> valuesOf(const Subject& subject, std::string_view oid) {
  std::vector<std::string> values;
  for (const auto& parts : subject) {
    for (const auto& part : parts) {
      if (part.oid == oid) {
        values.push_back(part.value);
      }
    }
  }
  return values;
}

bool isObjectIdentifier(std::string_view text) {
  constexpr std::size_t maxLength = 200;
  // The first two numbers are stored as one, which must fit 31 bits too.
  constexpr std::int64_t largest = (std::int64_t{1} << 31U) - 1;
  std::vector<std::int64_t> numbers;
  for (const auto& digits : split(text.substr(0, maxLength), '.')) {
    numbers.push_back(std::min(parseUnsigned(digits).value_or(0), largest));
  }
  std::vector<std::string> plain(numbers.size());
  std::ranges::transform(numbers, plain.begin(), [](std::int64_t number) { return std::to_string(number); });
  return numbers.size() >= 2 && join(plain, ".") == text && numbers[0] <= 2 &&
         numbers[1] <= (numbers[0] < 2 ? 39 : largest - 80);
}

} // namespace certkeeper::pki
