#pragma once

#include "base/time.hpp"
#include "cli/doctor/survey.hpp"

#include <optional>
#include <string>
#include <vector>

namespace certkeeper::doctor {

/// An error means that calls fail.
enum class Severity { Error, Warning };

struct Finding {
  Severity severity = Severity::Error;
  /// Such as `UnknownAuthority`; docs/troubleshooting.md lists them.
  std::string code;
  std::string message;
  /// A command for a shell.
  std::string remedy;
};

struct Verdict {
  /// For a kind that could not be listed, only its `kind` is set.
  Hook hook;
  /// Errors first. None means that all was checked, and is well.
  std::vector<Finding> findings;
  /// When the first of the chains that verify stops doing so.
  std::optional<WallTime> expiry;
};

[[nodiscard]] std::vector<Verdict> judge(const Survey& survey, Duration expiryWarning);

[[nodiscard]] std::size_t countFindings(const std::vector<Verdict>& verdicts, Severity severity);

} // namespace certkeeper::doctor
