#pragma once

#include "inspection/report.hpp"
#include "terminal/style.hpp"

namespace certkeeper::inspection {

/// `[=====|----R-----]`: `|` is now, `R` the renewal and `X` the retirement.
[[nodiscard]] std::string lifetimeBar(const CertificateLine& line, WallTime now);

[[nodiscard]] std::string renderText(const Report& report, terminal::Style style);
[[nodiscard]] std::string renderText(const std::vector<Listed>& list, bool withNamespace, terminal::Style style);

[[nodiscard]] kube::Json toJson(const Report& report);
[[nodiscard]] kube::Json toJson(const std::vector<Listed>& list);

} // namespace certkeeper::inspection
