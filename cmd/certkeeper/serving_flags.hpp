#pragma once

#include "controllers/probe/request_prober.hpp"
#include "controllers/registration/manifest.hpp"
#include "flags.hpp"

namespace certkeeper::cmd {

struct ServingOptions {
  Duration probeInterval{};
  std::optional<controllers::ProbeRequest> probeRequest;
  controllers::Manifest manifest;
  bool unregisterOnExit = false;
  std::optional<tlsprobe::Endpoint> serverAddress;
};

/// The flags of `run` that are about the webhook's server: probes and registration.
struct ServingFlags {
  [[nodiscard]] FlagGroup probes();
  [[nodiscard]] FlagGroup registration();
  /// Reads their files, and adds the names and targets that they bring to `settings`.
  [[nodiscard]] ServingOptions resolve(FlagChecker& check, const std::string& ns, api::Settings& settings) const;

  bool probe = false;
  std::string probeInterval;
  std::string probeRequest;
  std::string manifest;
  bool unregisterOnExit = false;
  std::string serverAddress;
  std::string webhookTimeout;
};

/// Makes the checks that need the certificate's resolved spec.
[[nodiscard]] Result<> validate(const ServingOptions& options, const secrets::Spec& spec);

} // namespace certkeeper::cmd
