#pragma once

#include "diagnosis/judge.hpp"
#include "terminal/output.hpp"
#include "terminal/style.hpp"

#include <string>
#include <vector>

namespace certkeeper::diagnosis {

/// What `certkeeper doctor` prints.
[[nodiscard]] std::string renderReport(const std::vector<Verdict>& verdicts, WallTime now,
                                       terminal::OutputFormat format, terminal::Style style);

} // namespace certkeeper::diagnosis
