#pragma once

#include "cli/doctor/judge.hpp"
#include "cli/terminal/output.hpp"
#include "cli/terminal/style.hpp"

#include <string>
#include <vector>

namespace certkeeper::doctor {

/// What `certkeeper doctor` prints. Findings less severe than `least` are counted but not shown.
[[nodiscard]] std::string renderReport(const std::vector<Verdict>& verdicts, WallTime now,
                                       terminal::OutputFormat format, terminal::Style style,
                                       Severity least = Severity::Warning);

} // namespace certkeeper::doctor
