#pragma once

#include "base/result.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace certkeeper::pki {

/// The object identifiers of the attributes that a subject can name.
namespace attribute {
inline constexpr auto commonName = "2.5.4.3";
inline constexpr auto serialNumber = "2.5.4.5";
inline constexpr auto country = "2.5.4.6";
inline constexpr auto locality = "2.5.4.7";
inline constexpr auto province = "2.5.4.8";
inline constexpr auto streetAddress = "2.5.4.9";
inline constexpr auto organization = "2.5.4.10";
inline constexpr auto organizationalUnit = "2.5.4.11";
inline constexpr auto postalCode = "2.5.4.17";
inline constexpr auto userId = "0.9.2342.19200300.100.1.1";
inline constexpr auto domainComponent = "0.9.2342.19200300.100.1.25";
} // namespace attribute

/// RFC 5280's bound on a common name, an organization and an organizational unit.
inline constexpr std::size_t maxAttributeLength = 64;

/// Text with the dotted object identifier of its type: a part of a subject, or an otherName.
struct Attribute {
  std::string oid;
  std::string value;

  bool operator==(const Attribute&) const = default;
};

/// The relative distinguished names, in the order in which a certificate holds them. Each is a set of attributes.
using Subject = std::vector<std::vector<Attribute>>;

struct SubjectFields {
  std::string commonName;
  std::vector<std::string> organizations;
  std::vector<std::string> organizationalUnits;
  std::vector<std::string> countries;
  std::vector<std::string> provinces;
  std::vector<std::string> localities;
  std::vector<std::string> streetAddresses;
  std::vector<std::string> postalCodes;
  std::string serialNumber;
};

/// Orders and groups the fields as Go does. Empty fields are left out.
[[nodiscard]] Subject makeSubject(const SubjectFields& fields);

/// Reads the text form of RFC 4514, such as `CN=web,O=Example`, which lists the names in reverse.
[[nodiscard]] Result<Subject> parseSubject(std::string_view text);
/// The form that `parseSubject` reads.
[[nodiscard]] std::string formatSubject(const Subject& subject);

[[nodiscard]] std::vector<std::string> valuesOf(const Subject& subject, std::string_view oid);

/// Whether the text is a dotted object identifier that Go can read, with no leading zeros.
[[nodiscard]] bool isObjectIdentifier(std::string_view text);

} // namespace certkeeper::pki
