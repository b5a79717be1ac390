#pragma once

#include "cli/status/report.hpp"
#include "cli/terminal/style.hpp"

namespace certkeeper::status {

/// `[=====|----R-----]`: `|` is now, `R` the renewal and `X` the retirement.
[[nodiscard]] std::string lifetimeBar(const CertificateLine& line, WallTime now);

[[nodiscard]] std::string renderText(const Report& report, terminal::Style style);
[[nodiscard]] std::string renderText(const Listing& list, bool withNamespace, terminal::Style style);

[[nodiscard]] Json toJson(const Report& report);
[[nodiscard]] Json toJson(const Listing& list);

} // namespace certkeeper::status
