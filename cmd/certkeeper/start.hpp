#pragma once

#include "controllers/single/single_certificate.hpp"
#include "kube/config.hpp"
#include "runtime/manager.hpp"
#include "serving_flags.hpp"

namespace certkeeper::cmd {

/// Logs the version, and starts a manager that reports it as a metric too.
[[nodiscard]] Result<std::unique_ptr<runtime::Manager>>
startManager(async::Loop& loop, std::string_view command, Result<kube::Config> config, runtime::ManagerOptions options);

/// With its prober, if the spec asks for one.
[[nodiscard]] controllers::SingleCertificate&
startCertificate(runtime::Manager& manager, controllers::SingleOptions options, const ServingOptions& serving);

} // namespace certkeeper::cmd
