#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace certkeeper::pki {

/// The names that a CA may vouch for. An empty list of permitted names permits all.
struct NameConstraints {
  struct Subtrees {
    /// In lower case. With a leading dot, subdomains alone.
    std::vector<std::string> domains;
    /// The bytes of an address, then those of its mask.
    std::vector<std::string> ranges;
  };
  Subtrees permitted;
  Subtrees excluded;

  [[nodiscard]] bool allowsDnsName(std::string_view name) const;
  [[nodiscard]] bool allowsIp(std::string_view address) const;
};

} // namespace certkeeper::pki
