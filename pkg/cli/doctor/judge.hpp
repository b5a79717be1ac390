#pragma once

#include "base/time.hpp"
#include "cli/doctor/survey.hpp"

#include <optional>
#include <string>
#include <vector>

namespace certkeeper::doctor {

/// An error means that calls fail. The more severe comes first.
enum class Severity { Error, Warning };

struct Finding {
  Severity severity = Severity::Error;
  /// Such as `UnknownAuthority`; docs/troubleshooting.md lists them.
  std::string code;
  std::string message;
  /// A command for a shell.
  std::string remedy;
  /// Set if an unfinished rotation of a shared CA may explain it.
  std::shared_ptr<const status::SharedCa> sharedCa;
  /// The part of the message that findings with this cause share, if that is not all of it.
  std::string cause;
};

struct Verdict {
  /// For a kind that could not be listed, only its `kind` is set.
  Hook hook;
  /// Errors come first. No finding means that everything was checked and works.
  std::vector<Finding> findings;
  /// The earliest expiry among the chains that verify.
  std::optional<WallTime> expiry;
};

/// Gives a verdict on each hook that the survey's filter selects.
[[nodiscard]] std::vector<Verdict> judge(const Survey& survey, Duration expiryWarning);

[[nodiscard]] std::size_t countFindings(const std::vector<Verdict>& verdicts, Severity severity);

} // namespace certkeeper::doctor
