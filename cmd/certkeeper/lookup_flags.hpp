#pragma once

#include "cli/status/lookup.hpp"
#include "kube/labels.hpp"
#include "run_flags.hpp"

namespace certkeeper::cmd {

/// How `status` and `rotate` name one certificate or select many. They need few of `run`'s flags, and accept them all.
struct LookupFlags {
  [[nodiscard]] FlagGroups groups(FlagGroup own);
  [[nodiscard]] Flag argument();
  [[nodiscard]] status::Query query(FlagChecker& check, const std::string& ns) const;
  /// Whether -A or --selector is given.
  [[nodiscard]] bool selectsMany() const { return allNamespaces || selector != noSelector; }
  [[nodiscard]] kube::LabelSelector labelSelector(FlagChecker& check) const;
  /// Says that the selection is empty.
  [[nodiscard]] std::string nothingFound(const std::string& ns) const;
  /// Prints the error and returns its exit code. Flags are validated only after they are merged with the stored
  /// settings, so this validates them alone to tell a usage error from a failure.
  [[nodiscard]] Exit reportError(const Error& error, const std::string& ns) const;

  /// It tells a missing --selector from an empty one, as from an unset shell variable, which must not select all.
  static constexpr auto noSelector = "<none>";

  std::string name;
  bool allNamespaces = false;
  std::string selector = noSelector;
  RunFlags run;
  std::string clusterResourceNamespace;
};

} // namespace certkeeper::cmd
