#include "pki/der_writer.hpp"

#include "base/text.hpp"
#include "pki/openssl.hpp"

#include <algorithm>

namespace certkeeper::pki::der {
namespace {

std::string encodeObject(const ASN1_OBJECT* object) {
  openssl::require(object != nullptr, "encode an object identifier");
  return element(V_ASN1_OBJECT, openssl::view(OBJ_get0_data(object), static_cast<long>(OBJ_length(object))));
}

} // namespace

std::string element(int tag, std::string_view contents) {
  std::string length;
  for (auto rest = contents.size(); rest > 0 || length.empty(); rest >>= 8U) {
    length.insert(length.begin(), static_cast<char>(rest & 0xFFU));
  }
  std::string encoded(1, static_cast<char>(tag));
  if (contents.size() >= 0x80) {
    encoded += static_cast<char>(0x80 + length.size());
  }
  return encoded.append(length).append(contents);
}

std::string set(std::vector<std::string> members) {
  std::ranges::sort(members);
  return element(0x31, join(members, ""));
}

std::string integer(unsigned value) {
  std::string bytes;
  for (auto rest = value; rest > 0 || bytes.empty() || (bytes.front() & 0x80) != 0; rest >>= 8U) {
    bytes.insert(bytes.begin(), static_cast<char>(rest & 0xFFU));
  }
  return element(V_ASN1_INTEGER, bytes);
}

std::string oid(const std::string& dotted) {
  const openssl::Handle<ASN1_OBJECT, ASN1_OBJECT_free> object(OBJ_txt2obj(dotted.c_str(), 1));
  return encodeObject(object.get());
}

std::string oid(int nid) { return encodeObject(OBJ_nid2obj(nid)); }

} // namespace certkeeper::pki::der
