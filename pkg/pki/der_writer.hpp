#pragma once

#include <string>
#include <string_view>
#include <vector>

/// Writes DER, for this package alone. Each function returns one whole element, so members are joined with `+`.
namespace certkeeper::pki::der {

[[nodiscard]] std::string element(int tag, std::string_view contents);

[[nodiscard]] inline std::string sequence(std::string_view members) { return element(0x30, members); }
[[nodiscard]] std::string set(std::vector<std::string> members);
[[nodiscard]] inline std::string octets(std::string_view bytes) { return element(0x04, bytes); }
[[nodiscard]] inline std::string null() { return element(0x05, ""); }
[[nodiscard]] std::string integer(unsigned value);
/// The text must pass `isObjectIdentifier`.
[[nodiscard]] std::string oid(const std::string& dotted);
[[nodiscard]] std::string oid(int nid);

/// A context-specific element that holds bytes, and one that holds elements.
[[nodiscard]] inline std::string field(int number, std::string_view bytes) { return element(0x80 + number, bytes); }
[[nodiscard]] inline std::string group(int number, std::string_view members) { return element(0xA0 + number, members); }

} // namespace certkeeper::pki::der
