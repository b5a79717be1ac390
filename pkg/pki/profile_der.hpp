#pragma once

#include "pki/certificate.hpp"
#include "pki/openssl.hpp"

/// A profile as DER, for this package alone. The profile must pass `checkProfile`.
namespace certkeeper::pki {

struct Extension {
  int nid = 0;
  std::string value;
  bool critical = false;
};

[[nodiscard]] std::string encodeSubject(const Subject& subject);
/// All but the key identifiers.
[[nodiscard]] std::vector<Extension> encodeExtensions(const Profile& profile);

/// `facts` must be complete, apart from its profile.
[[nodiscard]] Profile decodeProfile(const X509* raw, const Certificate::Facts& facts);

} // namespace certkeeper::pki
