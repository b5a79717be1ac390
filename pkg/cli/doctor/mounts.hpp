#pragma once

#include "kube/client.hpp"
#include "pki/certificate.hpp"

#include <optional>
#include <set>
#include <string>
#include <vector>

namespace certkeeper::doctor {

/// A Secret with a server's certificate in it. Its key is not kept.
struct MountedSecret {
  std::string name;
  pki::Certificates chain;
  /// From its `ca.crt`, as Go would read that.
  pki::Certificates authorities;
  /// It has certkeeper's label.
  bool managed = false;
};

/// The Secrets in a Pod's volumes, projected ones too.
[[nodiscard]] std::set<std::string> secretsMountedBy(const Json& pod);

/// Nothing unless the Secret has a private key, and a certificate under `tls.crt` or one with names under another key.
[[nodiscard]] std::optional<MountedSecret> asMountedSecret(const Json& secret);

/// Those that are for `serverName`. If none is, a lone one is taken to be meant for it.
[[nodiscard]] std::vector<MountedSecret> servingSecrets(std::vector<MountedSecret> mounted,
                                                        std::string_view serverName);

/// The Secrets that a Service's Pods serve from: at least one, or why none was found.
Task<Result<std::vector<MountedSecret>>> findServingSecrets(kube::Client& client, Json service, std::string serverName);

} // namespace certkeeper::doctor
