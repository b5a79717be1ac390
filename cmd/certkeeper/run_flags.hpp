#pragma once

#include "controllers/single/single_certificate.hpp"
#include "flags.hpp"
#include "serving_flags.hpp"

namespace certkeeper::cmd {

/// The flags of `run`, checked.
struct RunOptions {
  controllers::SingleOptions certificate;
  ServingOptions serving;
  runtime::ManagerOptions manager;
  Duration timeout{};
};

/// One list of flags serves `run`, `ensure`, `status`, `rotate` and `rbac`; each shows those that it uses.
struct RunFlags {
  struct Shown {
    bool delivery = false;
    bool daemon = false;
    bool timeout = false;
  };

  [[nodiscard]] FlagGroups groups(Shown shown);
  [[nodiscard]] Result<RunOptions> resolve(const std::string& ns) const;

  ClusterFlags cluster;
  CertificateFlags certificate;
  DeliveryFlags delivery;
  ServingFlags serving;
  DaemonFlags daemon;
  TimeoutFlag timeout;
  std::string waitFor;
};

} // namespace certkeeper::cmd
