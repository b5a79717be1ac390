#pragma once

#include "cli/doctor/survey.hpp"

#include <string>

/// The commands that doctor suggests. Names come from the cluster, so each is quoted for the shell.
/// test/e2e/test_doctor_remedies.py runs them.
namespace certkeeper::doctor::remedy {

struct Repair {
  std::string command;
  /// What the finding should add to explain the command, or empty.
  std::string reason;
};

/// The smallest change after which the API server verifies the hook's server at `time`, and which breaks no other hook.
[[nodiscard]] Repair repairCertificate(const Hook& hook, const Survey& survey, WallTime time);

[[nodiscard]] std::string inspectServer(const Hook& hook,
                                        std::string_view advice = "then check the Pods that the Service selects");
[[nodiscard]] std::string edit(const Hook& hook);
[[nodiscard]] std::string removeIfAbandoned(const Hook& hook, const Survey& survey);
[[nodiscard]] std::string grantRights();
[[nodiscard]] std::string runInCluster();

} // namespace certkeeper::doctor::remedy
