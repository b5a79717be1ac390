#include "secrets/observe.hpp"

#include "base/text.hpp"
#include "secrets/observer.hpp"

#include <algorithm>

namespace certkeeper::secrets {
namespace {

/// Every pass parses every bundle, so another namespace may add only this much to ours.
constexpr std::size_t maxForeignBytes = std::size_t{64} * 1024;

std::string describeMismatch(const Spec& spec, const TargetView& view) {
  if (view.configs->empty()) {
    return fmt::format("{} calls no webhook or Service, so it takes no CA bundle: give it one, or leave it out",
                       view.name.text());
  }
  std::set<std::string> hosts;
  for (const auto& config : *view.configs) {
    hosts.insert(config.destination.serverName());
  }
  auto names = spec.dnsNames;
  names.insert(names.end(), spec.ips.begin(), spec.ips.end());
  return fmt::format("{} calls {}, but the certificate is for {}: correct the one or the other", view.name.text(),
                     shorten(join({hosts.begin(), hosts.end()}), 400), shorten(join(names), 400));
}

} // namespace

pki::Certificates operator+(pki::Certificates left, const pki::Certificates& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

bool among(const pki::Certificates& certificates, const pki::Certificate& wanted) {
  return std::ranges::find(certificates, wanted) != certificates.end();
}

bool cutAtAnchor(pki::Certificates& chain, const pki::Certificates& anchors) {
  const auto last =
      std::find_if(chain.rbegin(), chain.rend(), [&anchors](const auto& each) { return among(anchors, each); });
  if (last == chain.rend()) {
    return false;
  }
  chain.erase(last.base(), chain.end());
  return true;
}

pki::Certificates Observation::anchorsOf(const pki::Certificates& chain) const {
  pki::Certificates all;
  for (const auto& [id, root] : roots) {
    all.push_back(root);
  }
  return pki::anchorsOf(chain, all);
}

std::pair<WallTime, WallTime> validityOf(const pki::Certificates& chain) {
  return {std::ranges::max(chain, {}, &pki::Certificate::notBefore).notBefore(),
          std::ranges::min(chain, {}, &pki::Certificate::notAfter).notAfter()};
}

const pki::Certificates& Observer::certificatesIn(std::string_view text) {
  static const pki::Certificates none;
  const auto& bundle = cache_.bundle(text);
  return bundle ? bundle->certificates : none;
}

void Observer::offer(const pki::Certificates& roots) {
  for (const auto& root : roots) {
    result_.roots.emplace(root.fingerprint(), root);
    result_.facts.available.insert(root.fingerprint());
  }
}

rotation::BundleField Observer::observeField(const TargetView& view, const targets::ClientConfig& config,
                                             rotation::Target& target) {
  const auto* tls = snapshot_.tls.secret;
  const auto limit = maxForeignBytes + (tls == nullptr ? 0 : valueAt(tls->data, spec_.keys.bundle).size());
  if (spec_.targetsOptIn && target.foreign && config.bundle.size() > limit) {
    target.defect =
        fmt::format("the CA bundle of {} is over {} KiB larger than ours: remove what is not needed from it",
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
    offer({certificate});
    if (!target.foreign) {
      inTargets_.push_back(certificate);
    }
  }
  return field;
}

void Observer::observeTarget(const TargetView& view) {
  rotation::Target target{
      .name = view.name.text(), .writable = view.writable, .foreign = !view.name.holdsUpSwitchOf(spec_.ns)};
  auto& indices = result_.configsOf.emplace_back();
  if (view.configs == nullptr) {
    target.defect = fmt::format("{} {}", target.name, view.unreadable);
  } else {
    for (std::size_t index = 0; index < view.configs->size(); ++index) {
      const auto& config = (*view.configs)[index];
      const bool anyName = !view.name.kind->callsServer;
      if (anyName || spec_.serves(config.destination.serverName())) {
        indices.push_back(index);
        target.fields.push_back(observeField(view, config, target));
        if (!anyName) {
          calledHosts_.emplace_back(config.destination.serverName(), result_.facts.targets.size());
        }
      }
    }
    if (indices.empty()) {
      target.defect = describeMismatch(spec_, view);
    }
    target.misconfigured = !target.defect.empty();
    if (target.misconfigured) {
      target.fields.clear();
    }
  }
  result_.facts.targets.push_back(std::move(target));
}

void Observer::observeRequests(const StringMap& annotations, const std::string& object) {
  // One by one, so that a mistake in one does not hold up the other.
  for (const auto* key : {rotateLeafAnnotation, rotateCaAnnotation}) {
    const auto requests = requestsIn({{key, std::string(valueAt(annotations, key))}});
    if (requests) {
      result_.facts.requests.insert(result_.facts.requests.end(), requests->begin(), requests->end());
    } else {
      result_.notices.push_back(
          {rotation::Notice::Severity::Warning, rotation::Notice::Phase::Ca, "BadRequest",
           fmt::format("ignoring the rotation that {} asks for: {}", object, requests.error().message)});
    }
  }
}

void Observer::observeServers() {
  auto& [unknown, dependents] = result_.facts.servers;
  unknown = !snapshot_.surroundings.servers;
  if (unknown) {
    return;
  }
  const auto& signer = result_.facts.ca.signer;
  for (const auto& server : *snapshot_.surroundings.servers) {
    if (signer && !pki::anchorsOf(server.chain, {result_.roots.at(signer->root.id)}).empty()) {
      continue;
    }
    const bool stillHolds = server.chain.empty() && std::ranges::count(result_.facts.tls.heldBy, server.name) > 0;
    const auto anchors = result_.anchorsOf(server.chain);
    for (const auto& [id, root] : result_.roots) {
      if (stillHolds || among(anchors, root)) {
        dependents[id].push_back(server.name);
      }
    }
  }
}

Observation Observer::observe() && {
  result_.facts.memory = snapshot_.memory;
  result_.facts.deliveredUntil = snapshot_.surroundings.deliveredUntil;
  offer(certificatesIn(snapshot_.rememberedBundle));
  for (const auto& target : snapshot_.targets) {
    observeTarget(target);
  }
  observeCa();
  observeTls();
  for (const auto& [view, name] : {std::tie(snapshot_.ca, spec_.caSecret), std::tie(snapshot_.tls, spec_.tlsSecret)}) {
    // A request on a shared CA Secret is for the certificate that keeps it.
    if (view.secret != nullptr &&
        (&view != &snapshot_.ca || result_.facts.ca.owner != rotation::Owner::OtherCertificate)) {
      observeRequests(view.secret->annotations, fmt::format("secret {}/{}", spec_.ns, name));
    }
  }
  observeRequests(snapshot_.surroundings.annotations, "the ServingCertificate");
  observeServers();
  return std::move(result_);
}

std::string Observation::pem(const rotation::Bundle& bundle) const {
  std::string text;
  for (const auto& id : bundle) {
    text += roots.at(id).pem();
  }
  return text;
}

Observation observe(const Spec& spec, const Snapshot& snapshot, WallTime now, ParseCache& cache) {
  return Observer(spec, snapshot, now, cache).observe();
}

Observation observe(const Spec& spec, const Snapshot& snapshot, WallTime now) {
  ParseCache cache;
  return observe(spec, snapshot, now, cache);
}

} // namespace certkeeper::secrets
