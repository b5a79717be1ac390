#pragma once

#include "cli/doctor/survey.hpp"

#include <string>

/// Commands that mend a hook. Names come from the cluster, so each is quoted for the shell.
namespace certkeeper::doctor::remedy {

/// Copies the `ca.crt` of a Secret into the hook's bundle.
[[nodiscard]] std::string copyAuthorities(const Hook& hook, const MountedSecret& secret);

/// Has certkeeper put a sound certificate in place, or say why the one that it keeps is not.
[[nodiscard]] std::string reissue(const Hook& hook, const Backend& backend);

[[nodiscard]] std::string restartPods(const Hook& hook, const std::vector<std::string>& pods);
[[nodiscard]] std::string inspectServer(const Hook& hook);
[[nodiscard]] std::string edit(const Hook& hook);
[[nodiscard]] std::string removeIfAbandoned(const Hook& hook);
[[nodiscard]] std::string grantRights();
[[nodiscard]] std::string runInCluster();

} // namespace certkeeper::doctor::remedy
