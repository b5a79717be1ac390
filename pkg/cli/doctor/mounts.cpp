#include "cli/doctor/mounts.hpp"

#include "base/text.hpp"
#include "kube/listing.hpp"
#include "pki/bundle.hpp"
#include "pki/private_key.hpp"

#include <algorithm>

namespace certkeeper::doctor {
namespace {

std::string decoded(const Json& value) { return decodeBase64(stringAt(value)).value_or(""); }

pki::Certificates certificatesIn(const Json& value) {
  const auto certificates = pki::parseCertificates(decoded(value));
  return certificates ? *certificates : pki::Certificates();
}

std::string labelSelectorOf(const Json& service) {
  std::vector<std::string> terms;
  for (const auto& [key, value] : membersAt(service, {"spec", "selector"})) {
    terms.push_back(key + "=" + stringAt(value));
  }
  return join(terms, ",");
}

Task<Result<std::set<std::string>>> mountedSecretNames(kube::Client& client, Json service) {
  kube::Selection selection;
  selection.ns = kube::namespaceOf(service);
  selection.labelSelector = labelSelectorOf(service);
  selection.fieldSelector = "status.phase!=Succeeded,status.phase!=Failed";
  if (selection.labelSelector.empty()) {
    co_return fail("the Service has no selector");
  }
  const auto pods = co_await kube::listAll(client, kube::resources::pod, selection);
  if (!pods) {
    co_return fail("{}", pods.error().message);
  }
  if (pods->empty()) {
    co_return fail("the Service selects no Pod");
  }
  std::set<std::string> names;
  for (const auto& pod : *pods) {
    names.merge(secretsMountedBy(pod));
  }
  co_return names;
}

} // namespace

std::set<std::string> secretsMountedBy(const Json& pod) {
  std::set<std::string> names;
  for (const auto& volume : itemsAt(pod, {"spec", "volumes"})) {
    names.insert(stringAt(volume, {"secret", "secretName"}));
    for (const auto& source : itemsAt(volume, {"projected", "sources"})) {
      names.insert(stringAt(source, {"secret", "name"}));
    }
  }
  std::erase_if(names, [](const std::string& name) { return !kube::isDnsSubdomain(name); });
  return names;
}

std::optional<MountedSecret> asMountedSecret(const Json& secret) {
  MountedSecret mounted{.name = kube::nameOf(secret), .chain = certificatesIn(at(secret, {"data", "tls.crt"}))};
  mounted.managed = stringAt(secret, {"metadata", "labels", "certkeeper.dev/managed"}) == "true";
  bool hasKey = false;
  for (const auto& [key, value] : membersAt(secret, {"data"})) {
    hasKey = hasKey || pki::PrivateKey::parse(decoded(value)).has_value();
    if (auto chain = certificatesIn(value); mounted.chain.empty() && !chain.empty() && !chain[0].dnsNames().empty()) {
      mounted.chain = std::move(chain);
    }
  }
  if (const auto bundle = pki::parseBundle(decoded(at(secret, {"data", "ca.crt"})))) {
    mounted.authorities = bundle->readByGo;
  }
  return hasKey && !mounted.chain.empty() ? std::optional(mounted) : std::nullopt;
}

std::vector<MountedSecret> servingSecrets(std::vector<MountedSecret> mounted, std::string_view serverName) {
  if (mounted.size() > 1) {
    std::erase_if(mounted, [&](const MountedSecret& secret) { return !secret.chain.front().covers(serverName); });
  }
  return mounted;
}

Task<Result<std::vector<MountedSecret>>> findServingSecrets(kube::Client& client, Json service,
                                                            std::string serverName) {
  const auto names = co_await mountedSecretNames(client, service);
  if (!names) {
    co_return names.error();
  }
  std::vector<MountedSecret> mounted;
  std::string unread;
  for (const auto& name : *names) {
    const kube::ObjectRef ref(kube::resources::secret, kube::namespaceOf(service), name);
    const auto secret = co_await client.get(ref);
    if (!secret) {
      unread = secret.error().message;
    } else if (auto found = asMountedSecret(*secret)) {
      mounted.push_back(std::move(*found));
    }
  }
  auto serving = servingSecrets(std::move(mounted), serverName);
  // A Secret that could not be read may be the one that is served.
  if (!unread.empty() && (serving.empty() || !serving.front().chain.front().covers(serverName))) {
    co_return fail("{}", unread);
  }
  if (serving.empty()) {
    co_return fail("its Pods mount no Secret with a certificate for {}", serverName);
  }
  co_return serving;
}

} // namespace certkeeper::doctor
