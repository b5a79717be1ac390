#pragma once

#include "cli/status/lookup.hpp"
#include "kube/labels.hpp"
#include "run_flags.hpp"

namespace certkeeper::cmd {

/// How `status` and `rotate` name one certificate or select many. They need few of `run`'s flags, and accept them all.
struct LookupFlags {
  /// A command that writes must not be widened to the whole cluster by a variable that was exported for another.
  [[nodiscard]] FlagGroups groups(FlagGroup own, bool allNamespacesInEnvironment);
  [[nodiscard]] Flag argument();
  [[nodiscard]] status::Query query(FlagChecker& check, const std::string& ns) const;
  /// Whether -A or --selector is given.
  [[nodiscard]] bool selectsMany() const { return allNamespaces || selector != notGiven; }
  [[nodiscard]] kube::LabelSelector labelSelector(FlagChecker& check) const;
  /// Says that the selection is empty.
  [[nodiscard]] std::string nothingFound(const std::string& ns) const;
  /// Prints the error and returns its exit code. Flags are validated only after they are merged with the stored
  /// settings, so this validates them alone to tell a usage error from a failure.
  [[nodiscard]] Exit reportError(const Error& error, const std::string& ns) const;

  /// It tells a missing flag from an empty one, as from an unset shell variable, which must not select everything.
  static constexpr auto notGiven = "<none>";

  std::string name;
  bool allNamespaces = false;
  std::string selector = notGiven;
  RunFlags run;
  std::string clusterResourceNamespace;
};

} // namespace certkeeper::cmd
