#include "pki/der_reader.hpp"

#include "pki/openssl.hpp"

namespace certkeeper::pki {

bool DerReader::require(bool condition) {
  if (!condition) {
    *failed_ = true;
    rest_ = {};
  }
  return condition;
}

DerReader::Element DerReader::any() {
  const unsigned char* start = openssl::bytesOf(rest_);
  const unsigned char* contents = start;
  long length = 0;
  int number = 0;
  int tagClass = 0;
  if (!require(!empty() && (*start & 0x1FU) != 0x1FU)) {
    return {};
  }
  const int form = ASN1_get_object(&contents, &length, &number, &tagClass, static_cast<long>(rest_.size()));
  const long size = contents - start + length;
  if (!require((form == 0 || form == V_ASN1_CONSTRUCTED) &&
               size == ASN1_object_size(0, static_cast<int>(length), number))) {
    return {};
  }
  rest_.remove_prefix(static_cast<std::size_t>(size));
  return {*start, openssl::view(contents, length), openssl::view(start, size)};
}

DerReader::Element DerReader::take(int tag) { return require(nextIs(tag)) ? any() : Element(); }

bool DerReader::optionalBoolean() {
  if (!nextIs(V_ASN1_BOOLEAN)) {
    return false;
  }
  const auto value = any().contents;
  require(value == "\xFF" || value == std::string_view("\0", 1));
  return value != std::string_view("\0", 1);
}

std::string_view DerReader::bigInteger(int tag) {
  const auto bytes = take(tag).contents;
  const bool padded = bytes.size() > 1 && bytes[0] == ((bytes[1] & 0x80) == 0 ? '\0' : '\xFF');
  return require(!bytes.empty() && !padded) ? bytes : std::string_view("\0", 1);
}

std::int64_t DerReader::integer(int tag) {
  const auto bytes = bigInteger(tag);
  require(bytes.size() <= sizeof(std::int64_t));
  std::uint64_t value = (bytes.front() & 0x80) == 0 ? 0 : ~std::uint64_t{0};
  for (const char byte : bytes) {
    value = (value << 8U) | static_cast<unsigned char>(byte);
  }
  return static_cast<std::int64_t>(value);
}

std::string_view DerReader::bitString() {
  const auto bytes = take(V_ASN1_BIT_STRING).contents;
  const unsigned unused = bytes.empty() ? 8 : static_cast<unsigned char>(bytes.front());
  const bool valid = unused == 0 || (unused < 8 && bytes.size() > 1 &&
                                     (static_cast<unsigned char>(bytes.back()) & ((1U << unused) - 1)) == 0);
  return require(valid) ? bytes.substr(1) : std::string_view();
}

DerReader::Element DerReader::objectIdentifier(bool allowLargeNumbers) {
  const auto element = take(V_ASN1_OBJECT);
  bool valid = !element.contents.empty() && (element.contents.back() & 0x80) == 0;
  std::uint64_t number = 0;
  bool startsNumber = true;
  for (const char byte : element.contents) {
    number = (startsNumber ? 0 : number << 7U) | (static_cast<unsigned char>(byte) & 0x7FU);
    valid = valid && (!startsNumber || byte != '\x80') && (allowLargeNumbers || number >> 31U == 0);
    startsNumber = (byte & 0x80) == 0;
  }
  return require(valid) ? element : Element();
}

} // namespace certkeeper::pki
