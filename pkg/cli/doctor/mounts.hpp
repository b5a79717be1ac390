#pragma once

#include "cli/doctor/owner.hpp"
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
  /// The CAs under `bundleKey`, as Go would read them.
  pki::Certificates authorities;
  std::optional<SecretOwner> owner;
  /// Why a Go server cannot serve its files, as `pki::whyGoCannotServe` words it. Otherwise empty.
  std::string defect;
  std::string certificateKey = "tls.crt";
  std::string privateKeyKey = "tls.key";
  std::string bundleKey = "ca.crt";
  /// The Certificate that it was written for, if any, and its CA Secret if certkeeper wrote it.
  std::string certificate;
  std::optional<kube::ObjectRef> caSecret;
};

struct Mounts {
  /// The Secrets that a Service's Pods serve from.
  std::vector<MountedSecret> secrets;
  std::string whyNoSecrets;
  /// Some Pod or Secret could not be read, so an empty `secrets` proves nothing.
  bool secretsUnread = false;
  /// The Pods that a controller creates again after they are deleted.
  std::set<std::string> replaceablePods;
};

/// Returns nothing unless the Secret has a private key and a certificate: `tls.crt`, or any with DNS names.
[[nodiscard]] std::optional<MountedSecret> asMountedSecret(const Json& secret);

/// Keeps the Secrets with a certificate for `serverName`. A Pod's only Secret is kept whatever its names.
[[nodiscard]] std::vector<MountedSecret> servingSecrets(std::vector<MountedSecret> mounted,
                                                        std::string_view serverName);

/// If the Pods lead to no Secret, the Secret `SERVICE-tls` is taken when it holds the `presented` leaf.
Task<Mounts> findMounts(kube::Client& client, Json service, std::string serverName, pki::Certificates presented);

} // namespace certkeeper::doctor
