#pragma once

#include "net/url.hpp"

#include <string_view>

namespace certkeeper::net {

/// Whether `server` is reached directly, by Go's rules: it is on loopback, or `noProxy` lists it. That is a comma list
/// of `*`, IP addresses, CIDRs, `a.com` (with its subdomains) and `.a.com` (those alone); `:port` narrows an entry.
[[nodiscard]] bool bypassesProxy(const Url& server, std::string_view noProxy);

} // namespace certkeeper::net
