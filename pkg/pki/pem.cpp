#include "pki/pem.hpp"

#include "base/text.hpp"
#include "pki/bundle.hpp"
#include "pki/openssl.hpp"

#include <algorithm>

namespace certkeeper::pki {
namespace {

constexpr std::string_view beginMark = "-----BEGIN ";
constexpr std::string_view endMark = "-----END ";
constexpr std::string_view dashes = "-----";
constexpr std::size_t maxBase64Layers = 2;
constexpr auto none = std::string_view::npos;

std::string_view firstLine(std::string_view text) { return text.substr(0, text.find('\n')); }

/// Skips headers, and escapes such as `\n` in text that was pasted from JSON.
std::string decodeBody(std::string_view body) {
  for (auto colon = body.find(':'); colon != none; colon = body.find(':')) {
    body.remove_prefix(colon + firstLine(body.substr(colon)).size());
  }
  std::string digits;
  for (auto escape = body.find('\\'); escape != none; escape = body.find('\\')) {
    digits += body.substr(0, escape);
    body.remove_prefix(std::min(escape + 2, body.size()));
  }
  return decodeBase64(digits.append(body)).value_or("");
}

/// Consumes the block at the start of `rest`. A block without an END line runs to the next BEGIN.
PemBlock takeBlock(std::string_view& rest) {
  rest.remove_prefix(beginMark.size());
  auto inside = rest.substr(0, rest.find(beginMark));
  const auto labelEnd = inside.find(dashes);
  const auto bodyEnd = labelEnd == none ? none : inside.find(endMark, labelEnd + dashes.size());

  PemBlock block{.label = std::string(firstLine(inside.substr(0, std::min<std::size_t>(labelEnd, 64))))};
  if (bodyEnd == none) {
    rest.remove_prefix(inside.size());
    return block;
  }
  const auto body = inside.substr(labelEnd + dashes.size(), bodyEnd - labelEnd - dashes.size());
  block.der = decodeBody(body);
  block.hasEncryptionHeader = body.find("Proc-Type: 4,ENCRYPTED") != none;

  inside.remove_prefix(bodyEnd + endMark.size());
  const auto trailer = block.label + std::string(dashes);
  const bool closed = inside.starts_with(trailer);
  rest.remove_prefix(bodyEnd + endMark.size() + (closed ? trailer.size() : 0));
  return block;
}

void scanBlocks(std::string_view text, PemFile& file) {
  for (auto rest = text; file.blocks.size() <= maxCertificates;) {
    const auto start = rest.find(beginMark);
    file.hasOtherText = file.hasOtherText || !trim(rest.substr(0, start)).empty();
    if (start == none) {
      return;
    }
    rest.remove_prefix(start);
    file.blocks.push_back(takeBlock(rest));
  }
}

void scanDer(std::string_view bytes, PemFile& file) {
  for (auto length = openssl::sequenceLength(bytes); length > 0 && file.blocks.size() <= maxCertificates;
       length = openssl::sequenceLength(bytes)) {
    file.blocks.push_back({.der = std::string(bytes.substr(0, length))});
    bytes.remove_prefix(length);
  }
}

/// The first byte of DER is also the character "0", so the type of the first member is checked too.
bool isDer(std::string_view bytes) {
  const auto members = openssl::parseSequence(bytes.substr(0, openssl::sequenceLength(bytes)));
  const ASN1_TYPE* first = sk_ASN1_TYPE_value(members.get(), 0);
  return first != nullptr &&
         (first->type == V_ASN1_INTEGER || first->type == V_ASN1_SEQUENCE || first->type == V_ASN1_OBJECT);
}

void scanWrapped(std::string_view text, PemFile& file) {
  std::optional<std::string> layer(text);
  for (std::size_t depth = 0; layer && depth <= maxBase64Layers && file.blocks.empty(); ++depth) {
    if (isDer(*layer)) {
      scanDer(*layer, file);
    } else {
      const auto plain = toUtf8(*layer);
      scanBlocks(plain, file);
      layer = decodeBase64(plain);
    }
  }
}

/// The object identifier that starts a SEQUENCE, or NID_undef.
int leadingObject(std::string_view der) {
  const auto members = openssl::parseSequence(der);
  const ASN1_TYPE* first = sk_ASN1_TYPE_value(members.get(), 0);
  return first != nullptr && first->type == V_ASN1_OBJECT ? OBJ_obj2nid(first->value.object) : NID_undef;
}

bool isEncryptedKey(const PemBlock& block) {
  const int scheme = leadingObjectOfMember(block.der, 0);
  return block.hasEncryptionHeader || block.label == "ENCRYPTED PRIVATE KEY" || scheme == NID_pbes2 ||
         scheme == NID_pbe_WithSHA1And3_Key_TripleDES_CBC;
}

/// A label is untrusted and could hold part of a key, so it is never quoted.
std::string_view describeBlock(const PemBlock& block) {
  if (leadingObjectOfMember(block.der, 1) == NID_pkcs7_data) {
    return "a PKCS#12 archive; convert it with `openssl pkcs12 -in FILE -nodes`";
  }
  if (leadingObject(block.der) == NID_pkcs7_signed) {
    return "a PKCS#7 message; convert it with `openssl pkcs7 -in FILE -print_certs`";
  }
  if (isEncryptedKey(block)) {
    return "an encrypted private key; decrypt it with `openssl pkey -in FILE`";
  }
  if (block.label == "OPENSSH PRIVATE KEY") {
    return "an OpenSSH key; convert it with `ssh-keygen -p -m PKCS8 -f FILE`";
  }
  if (block.label.ends_with("CERTIFICATE REQUEST")) {
    return "a certificate request, which a CA has yet to sign";
  }
  return block.label.ends_with("PUBLIC KEY") ? "a public key" : "";
}

} // namespace

int leadingObjectOfMember(std::string_view der, int index) {
  const auto members = openssl::parseSequence(der);
  const ASN1_TYPE* member = sk_ASN1_TYPE_value(members.get(), index);
  return member != nullptr && member->type == V_ASN1_SEQUENCE ? leadingObject(openssl::view(member->value.sequence))
                                                              : NID_undef;
}

Result<PemFile> readPem(std::string_view text) {
  if (text.size() > maxFileBytes) {
    return fail("has {} bytes; the limit is {} MiB", text.size(), maxFileBytes >> 20U);
  }
  PemFile file;
  scanBlocks(text, file);
  if (file.blocks.empty() && file.hasOtherText) {
    scanWrapped(text, file);
  }
  if (file.blocks.size() > maxCertificates) {
    return fail("holds more than the limit of {} certificates", maxCertificates);
  }
  return file;
}

Error explainMissing(const PemFile& file, std::string_view wanted) {
  if (file.blocks.empty()) {
    return file.hasOtherText ? fail("holds no {}: it is neither PEM nor DER", wanted) : Error{"is empty"};
  }
  for (const auto& block : file.blocks) {
    if (const auto description = describeBlock(block); !description.empty()) {
      return fail("holds no {} that can be used, but {}", wanted, description);
    }
  }
  const auto has = [&file](std::string_view kind) {
    return std::ranges::any_of(file.blocks,
                               [kind](const PemBlock& block) { return lowerCase(block.label).ends_with(kind); });
  };
  if (has(wanted)) {
    return fail("holds a damaged {}; copy it again in full", wanted);
  }
  for (const std::string_view other : {"certificate", "private key"}) {
    if (has(other)) {
      return fail("holds no {}, but a {}", wanted, other);
    }
  }
  return fail("holds no {}", wanted);
}

std::string encodePem(std::string_view label, std::string_view der) {
  constexpr std::size_t lineLength = 64;
  const auto digits = encodeBase64(der);
  std::string text;
  text.reserve(digits.size() + (digits.size() / lineLength) + (2 * lineLength));
  text.append(beginMark).append(label).append(dashes) += '\n';
  for (std::size_t start = 0; start < digits.size(); start += lineLength) {
    text.append(digits, start, lineLength) += '\n';
  }
  text.append(endMark).append(label).append(dashes) += '\n';
  return text;
}

} // namespace certkeeper::pki
