#include "cli/doctor/mounts.hpp"

#include "base/text.hpp"
#include "cli/status/stand_in.hpp"
#include "kube/listing.hpp"
#include "kube/pod.hpp"
#include "pki/bundle.hpp"
#include "pki/private_key.hpp"
#include "pki/verify.hpp"

#include <algorithm>

namespace certkeeper::doctor {
namespace {

std::string decoded(const Json& value) { return decodeBase64(stringAt(value)).value_or(""); }

pki::Certificates certificatesIn(const Json& value) {
  const auto certificates = pki::parseCertificates(decoded(value));
  return certificates ? *certificates : pki::Certificates();
}

/// The leaf may be anywhere in a file that is out of order.
bool isFor(const MountedSecret& secret, std::string_view serverName) {
  return std::ranges::any_of(secret.chain, [serverName](const auto& each) { return each.covers(serverName); });
}

std::string labelSelectorOf(const Json& service) {
  std::vector<std::string> terms;
  for (const auto& [key, value] : membersAt(service, {"spec", "selector"})) {
    terms.push_back(key + "=" + stringAt(value));
  }
  return join(terms, ",");
}

/// Returns the names of the Secrets that the Service's Pods mount, and notes in `mounts` why there may be none.
Task<std::set<std::string>> inspectPods(kube::Client& client, Json service, Mounts& mounts) {
  kube::Selection selection;
  selection.ns = kube::namespaceOf(service);
  selection.labelSelector = labelSelectorOf(service);
  selection.fieldSelector = kube::unfinishedPods;
  std::set<std::string> names;
  if (selection.labelSelector.empty()) {
    mounts.whyNoSecrets = "the Service has no selector";
    co_return names;
  }
  const auto pods = co_await kube::listAll(client, kube::resources::pod, selection);
  if (!pods || pods->empty()) {
    mounts.secretsUnread = !pods;
    mounts.whyNoSecrets = pods ? "the Service selects no Pod" : pods.error().message;
    co_return names;
  }
  for (const auto& pod : *pods) {
    names.merge(kube::secretsMountedBy(pod));
    if (std::ranges::any_of(itemsAt(pod, {"metadata", "ownerReferences"}),
                            [](const Json& reference) { return boolAt(reference, {"controller"}); })) {
      mounts.replaceablePods.insert(kube::nameOf(pod));
    }
  }
  co_return names;
}

/// Returns nothing if the Secret is absent, is unreadable or holds no server certificate.
Task<std::optional<MountedSecret>> readSecret(kube::Client& client, kube::ObjectRef ref, Mounts& mounts) {
  const auto secret = co_await client.get(ref);
  if (secret) {
    co_return asMountedSecret(*secret);
  }
  if (!secret.error().notFound()) {
    mounts.secretsUnread = true;
    mounts.whyNoSecrets = secret.error().message;
  }
  co_return std::nullopt;
}

} // namespace

std::optional<MountedSecret> asMountedSecret(const Json& secret) {
  const auto file = [&secret](const std::string& key) { return decoded(at(secret, {"data", key})); };
  MountedSecret mounted{.name = kube::nameOf(secret),
                        .chain = certificatesIn(at(secret, {"data", "tls.crt"})),
                        .owner = ownerOfSecret(secret),
                        .certificate = status::certificateNameOn(secret),
                        .caSecret = status::caSecretOf(secret)};
  const auto hasNames = [](const pki::Certificate& each) { return !each.dnsNames().empty(); };
  for (const auto& [key, value] : membersAt(secret, {"data"})) {
    if (auto chain = certificatesIn(value); mounted.chain.empty() && std::ranges::any_of(chain, hasNames)) {
      mounted.chain = std::move(chain);
      mounted.certificateKey = key;
    }
  }
  // The key of the certificate is preferred, since a Secret may hold its CA's key too.
  bool hasKey = false;
  for (const auto& [key, value] : membersAt(secret, {"data"})) {
    const auto parsed = pki::PrivateKey::parse(decoded(value));
    const auto isItsKey = [&parsed](const pki::Certificate& each) { return parsed->matches(each) && !each.isCa(); };
    if (parsed && (!hasKey || key == "tls.key" || std::ranges::any_of(mounted.chain, isItsKey))) {
      mounted.privateKeyKey = key;
      hasKey = true;
    }
  }
  if (!hasKey || mounted.chain.empty()) {
    return std::nullopt;
  }
  mounted.bundleKey = file("ca.crt").empty() && !file("ca").empty() ? "ca" : "ca.crt";
  if (const auto bundle = pki::parseBundle(file(mounted.bundleKey))) {
    mounted.authorities = bundle->readByGo;
  }
  mounted.defect = pki::whyGoCannotServe(file(mounted.certificateKey), file(mounted.privateKeyKey),
                                         mounted.certificateKey, mounted.privateKeyKey);
  return mounted;
}

std::vector<MountedSecret> servingSecrets(std::vector<MountedSecret> mounted, std::string_view serverName) {
  if (mounted.size() > 1) {
    std::erase_if(mounted, [&](const MountedSecret& secret) { return !isFor(secret, serverName); });
  }
  return mounted;
}

Task<Mounts> findMounts(kube::Client& client, Json service, std::string serverName, pki::Certificates presented) {
  Mounts mounts;
  const auto names = co_await inspectPods(client, service, mounts);
  for (const auto& name : names) {
    const kube::ObjectRef ref(kube::resources::secret, kube::namespaceOf(service), name);
    const auto secret = co_await readSecret(client, ref, mounts);
    if (secret) {
      mounts.secrets.push_back(*secret);
    }
  }
  mounts.secrets = servingSecrets(std::move(mounts.secrets), serverName);
  // A Secret that could not be read may be the one that is served.
  if (mounts.secretsUnread && !mounts.secrets.empty() && !isFor(mounts.secrets.front(), serverName)) {
    mounts.secrets.clear();
  }
  if (mounts.secrets.empty() && !presented.empty()) {
    const kube::ObjectRef ref(kube::resources::secret, kube::namespaceOf(service), kube::nameOf(service) + "-tls");
    const auto secret = co_await readSecret(client, ref, mounts);
    if (secret && secret->chain.front() == presented.front()) {
      mounts.secrets.push_back(*secret);
    }
  }
  mounts.secretsUnread = mounts.secretsUnread && mounts.secrets.empty();
  if (mounts.whyNoSecrets.empty()) {
    mounts.whyNoSecrets = "the Service's Pods mount no Secret with a certificate for " + serverName;
  }
  co_return mounts;
}

} // namespace certkeeper::doctor
