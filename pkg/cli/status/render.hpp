#pragma once

#include "cli/status/inventory.hpp"
#include "cli/terminal/style.hpp"

namespace certkeeper::status {

/// `[=====|----R-----]`: `|` is now, `R` the renewal and `X` the retirement.
[[nodiscard]] std::string lifetimeBar(const CertificateLine& line, WallTime now);

/// `in 2h5m` or `3s ago`.
[[nodiscard]] std::string relative(WallTime time, WallTime now);
[[nodiscard]] std::string renderNotice(rotation::Notice::Severity severity, const std::string& message,
                                       terminal::Style style);
[[nodiscard]] std::string withFooter(const std::string& text, std::string notices,
                                     const std::vector<std::string>& notChecked, terminal::Style style);

struct Columns {
  bool withNamespace = false;
  bool wide = false;
};

[[nodiscard]] std::string renderText(const Report& report, terminal::Style style, bool wide = false);
[[nodiscard]] std::string renderText(const Inventory& inventory, Columns columns, terminal::Style style);

/// One line on a shared CA, and a table of at most a dozen of its certificates: those that need attention come first.
[[nodiscard]] std::string summaryOf(const SharedCa& shared);
[[nodiscard]] std::string renderText(const SharedCa& shared, terminal::Style style);

/// Without `withMembers` it has only their numbers.
[[nodiscard]] Json toJson(const SharedCa& shared, bool withMembers);
[[nodiscard]] Json toJson(const Report& report);
[[nodiscard]] Json toJson(const Inventory& inventory);

} // namespace certkeeper::status
