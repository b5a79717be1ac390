#include "base/text.hpp"
#include "rotation/ca_state.hpp"
#include "secrets/observer.hpp"

#include <algorithm>

namespace certkeeper::secrets {
namespace {

/// Roughly what etcd stores for one webhook besides its bundle.
constexpr std::size_t bytesPerWebhook = 400;

std::string describeMismatch(const Spec& spec, const TargetView& view) {
  if (view.configs->empty()) {
    return fmt::format("{} calls no webhook or Service, so it takes no CA bundle: add a webhook to it, or {}",
                       view.name.text(),
                       spec.dialect == rotation::Dialect::Flags ? "remove it from " + spec.setting("inject", "inject")
                                                                : "remove its inject-ca-from annotation");
  }
  if (!spec.isForServers()) {
    return fmt::format("{} calls a server, but the certificate is for clients alone: add server to {}",
                       view.name.text(), spec.setting("usage", "usages", "spec.usages"));
  }
  std::set<std::string> hosts;
  for (const auto& config : *view.configs) {
    hosts.insert(config.destination.serverName());
  }
  auto names = spec.dnsNames;
  names.insert(names.end(), spec.ips.begin(), spec.ips.end());
  return fmt::format("{} calls {}, but the certificate is for {}: correct its clientConfig, or add that name with {}",
                     view.name.text(), shorten(join({hosts.begin(), hosts.end()}), 400), shorten(join(names), 400),
                     spec.setting("dns-name", "dnsNames", "spec.dnsNames"));
}

} // namespace

rotation::Gate gateOf(const Spec& spec, const targets::Name& target) {
  if (target.holdsUpSwitchOf(spec.ns)) {
    return rotation::Gate::Required;
  }
  return spec.targetsOptIn ? rotation::Gate::None : rotation::Gate::Bounded;
}

rotation::BundleField Observer::observeField(const TargetView& view, const targets::ClientConfig& config,
                                             rotation::Target& target) {
  if (config.bundle.size() > view.maxBundleBytes) {
    target.defect = fmt::format("the CA bundle of {} has over {} KiB of data that certkeeper did not put there: remove "
                                "what is not needed from it",
                                target.name, maxForeignBytes / 1024);
    return {};
  }
  const auto& bundle = cache_.bundle(config.bundle);
  if (!bundle) {
    target.defect =
        fmt::format("the CA bundle of {} {}: remove what is not needed from it", target.name, bundle.error().message);
    return {};
  }
  rotation::BundleField field{.needsRewrite = bundle->needsRewrite || config.skipsVerification};
  for (const auto& certificate : bundle->certificates) {
    const auto& id = certificate.fingerprint();
    if (std::ranges::count(field.cas, id, &rotation::TrustedCa::id) > 0) {
      field.needsRewrite = true;
      continue;
    }
    using enum rotation::TrustedCa::Maker;
    const auto maker =
        certificate.owner().empty() ? Stranger : (certificate.owner() == caOwner() ? Us : OtherCertificate);
    auto& ca = field.cas.emplace_back(rotation::TrustedCa{id, certificate.notBefore(), certificate.notAfter(), maker});
    if (among(bundle->readByGo, certificate)) {
      ca.heldFor = view.heldFor(config, id);
    }
  }
  return field;
}

void Observer::observeTarget(const TargetView& view) {
  const bool anyName = !view.name.kind->callsServer;
  rotation::Target target{.name = view.name.text(),
                          .writable = view.writable,
                          .gate = view.gate.value_or(gateOf(spec_, view.name)),
                          .shared = anyName || view.certificates > 1,
                          .ownsField = view.ownsField,
                          .borrowed = view.borrowed};
  hasReaders_ |= anyName && !target.foreign();
  auto& indices = result_.configsOf.emplace_back();
  if (view.configs == nullptr) {
    target.defect = fmt::format("{} {}", target.name, view.unreadable);
    result_.facts.targets.push_back(std::move(target));
    return;
  }
  std::set<std::string_view> bundles;
  for (std::size_t index = 0; index < view.configs->size(); ++index) {
    const auto& config = (*view.configs)[index];
    const bool served = !anyName && spec_.serves(config.destination.serverName());
    if (served || anyName || spec_.injectsEveryWebhook) {
      indices.push_back(index);
      bundles.insert(config.bundle);
      target.fields.push_back(observeField(view, config, target));
      if (served) {
        calledHosts_.emplace(config.destination.serverName(), result_.facts.targets.size());
      }
    }
  }
  if (indices.empty()) {
    target.defect = describeMismatch(spec_, view);
  }
  target.misconfigured = !target.defect.empty();
  if (target.misconfigured) {
    target.fields.clear();
    bundles.clear();
  }
  for (const auto bundle : bundles) {
    const auto& cas = certificatesIn(bundle);
    offer(cas);
    if (!target.foreign()) {
      inTargets_.insert(inTargets_.end(), cas.begin(), cas.end());
    }
  }
  warnIfNearlyFull(view, target, indices);
  result_.facts.targets.push_back(std::move(target));
}

void Observer::warnIfNearlyFull(const TargetView& view, const rotation::Target& target,
                                const std::vector<std::size_t>& ours) {
  if (target.fields.empty() || target.fields.front().cas.empty()) {
    return;
  }
  const auto cas = target.fields.front().cas.size();
  auto bytes = ours.size() * (*view.configs)[ours.front()].bundle.size() / cas;
  for (const auto& config : *view.configs) {
    bytes += config.bundle.size() + bytesPerWebhook;
  }
  if (bytes > view.name.kind->maxBytes) {
    warn(rotation::Notice::Phase::Trust, "TargetTooLarge",
         fmt::format("{} holds {} CAs{}. With one more it may be too large for the API server to store, which would "
                     "block a CA rotation: {}split it into smaller objects",
                     target.name, cas, ours.size() > 1 ? fmt::format(" in each of {} webhooks", ours.size()) : "",
                     cas > 1 ? spec_.retireSoonerOr() : ""));
  }
}

void Observer::observeCaller(const TargetView& view) {
  rotation::Target caller{.name = view.name.text()};
  std::string server;
  for (const auto& config : *view.configs) {
    if (spec_.serves(config.destination.serverName()) && !config.skipsVerification) {
      caller.fields.push_back(observeField(view, config, caller));
      server = config.destination.text();
    }
  }
  const auto& leaf = result_.facts.tls.leaf;
  if (leaf && !caller.fields.empty()) {
    const bool works = rotation::trusts(caller, leaf->root.id);
    warn(rotation::Notice::Phase::Trust, "TargetNotAnnotated",
         fmt::format("{} calls {} {}: add {}/{} to its annotation {}", caller.name, server,
                     works ? "but is not annotated for this certificate, so it will not get the next CA and will delay "
                             "a CA rotation"
                           : "and does not trust the leaf, so its calls fail if that server uses this certificate",
                     spec_.ns, snapshot_.surroundings.resource, targets::injectAnnotation));
    // On a first install, the annotation often comes a moment after the certificate.
    result_.notices.back().quiet = !works;
  }
  result_.facts.callers.push_back(std::move(caller));
}

} // namespace certkeeper::secrets
