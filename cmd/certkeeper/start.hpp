#pragma once

#include "kube/config.hpp"
#include "runtime/manager.hpp"

namespace certkeeper::cmd {

/// Logs the version, and starts a manager that reports it as a metric too.
[[nodiscard]] Result<std::unique_ptr<runtime::Manager>>
startManager(async::Loop& loop, std::string_view command, Result<kube::Config> config, runtime::ManagerOptions options);

} // namespace certkeeper::cmd
