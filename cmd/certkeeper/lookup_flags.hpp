#pragma once

#include "cli/status/lookup.hpp"
#include "run_flags.hpp"

namespace certkeeper::cmd {

/// How `status` and `rotate` name a certificate. They need few of `run`'s flags, and accept them all.
struct LookupFlags {
  [[nodiscard]] FlagGroups groups(FlagGroup own);
  [[nodiscard]] Flag argument();
  [[nodiscard]] status::Query query(FlagChecker& check, const std::string& ns) const;
  /// Flags are judged together with the stored settings, so a mistake in them shows only as a failure. This tells the
  /// two apart.
  [[nodiscard]] Exit reportError(const Error& error, const std::string& ns) const;

  std::string name;
  RunFlags run;
};

} // namespace certkeeper::cmd
