#pragma once

#include "base/time.hpp"

#include <string>

namespace certkeeper::certmanager {

/// The operator's flags that apply to every Certificate.
struct Options {
  /// Where the Secrets of ClusterIssuers are.
  std::string clusterResourceNamespace = "kube-system";
  Duration propagationDelay = 2min;
};

} // namespace certkeeper::certmanager
