#pragma once

#include "cli/status/report.hpp"
#include "cli/terminal/style.hpp"

namespace certkeeper::status {

/// `[=====|----R-----]`: `|` is now, `R` the renewal and `X` the retirement.
[[nodiscard]] std::string lifetimeBar(const CertificateLine& line, WallTime now);

[[nodiscard]] std::string renderText(const Report& report, terminal::Style style);
[[nodiscard]] std::string renderText(const Listing& list, bool withNamespace, terminal::Style style);

/// One line on a shared CA, and a table of at most a dozen of its certificates: those that need attention come first.
[[nodiscard]] std::string summaryOf(const SharedCa& shared);
[[nodiscard]] std::string renderText(const SharedCa& shared, terminal::Style style);

/// Without `withMembers` it has only their numbers.
[[nodiscard]] Json toJson(const SharedCa& shared, bool withMembers);
[[nodiscard]] Json toJson(const Report& report);
[[nodiscard]] Json toJson(const Listing& list);

} // namespace certkeeper::status
