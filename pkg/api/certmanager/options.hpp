#pragma once

#include "base/time.hpp"

#include <set>
#include <string>

namespace certkeeper::certmanager {

/// The operator's flags that apply to every Certificate.
struct Options {
  /// Where the Secrets of ClusterIssuers are.
  std::string clusterResourceNamespace = "kube-system";
  Duration propagationDelay = 2min;

  /// Where cert-manager keeps its Leases: in kube-system by default, or else in its own namespace. A Lease anywhere
  /// else is ignored, since any tenant could stop all renewals with one.
  [[nodiscard]] std::set<std::string> leaseNamespaces() const { return {"kube-system", clusterResourceNamespace}; }
};

} // namespace certkeeper::certmanager
