#pragma once

#include "cli/status/lookup.hpp"
#include "run_flags.hpp"

namespace certkeeper::cmd {

/// How `status` and `rotate` name a certificate. They need few of `run`'s flags, and accept them all.
struct LookupFlags {
  [[nodiscard]] FlagGroups groups(FlagGroup own);
  [[nodiscard]] Flag argument();
  [[nodiscard]] status::Query query(FlagChecker& check, const std::string& ns) const;
  /// Prints the error and returns its exit code. Flags are validated only after they are merged with the stored
  /// settings, so this validates them alone to tell a usage error from a failure.
  [[nodiscard]] Exit reportError(const Error& error, const std::string& ns) const;

  std::string name;
  RunFlags run;
  std::string clusterResourceNamespace;
};

} // namespace certkeeper::cmd
