#include "secrets/observe.hpp"

#include "base/text.hpp"
#include "secrets/observer.hpp"

#include <algorithm>

namespace certkeeper::secrets {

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
    // Go skips a root that it cannot parse, so writing such a root to a target would never make it trusted.
    if (root.goCanParse()) {
      result_.facts.available.insert(root.fingerprint());
    }
  }
}

void Observer::warn(rotation::Notice::Phase phase, std::string code, std::string message) {
  result_.notices.push_back({rotation::Notice::Severity::Warning, phase, std::move(code), std::move(message)});
}

void Observer::observeRequests(const StringMap& annotations, const std::string& object) {
  // The annotations are read one by one, so that a mistake in one does not hold up the other.
  for (const auto* key : {rotateLeafAnnotation, rotateCaAnnotation}) {
    const auto requests = requestsIn({{key, std::string(valueAt(annotations, key))}});
    if (requests) {
      result_.facts.requests.insert(result_.facts.requests.end(), requests->begin(), requests->end());
    } else {
      warn(rotation::Notice::Phase::Ca, "BadRequest",
           fmt::format("ignoring the rotation request on {}: {}", object, requests.error().message));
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
  result_.facts.members = snapshot_.surroundings.members;
  result_.facts.self = snapshot_.surroundings.self;
  result_.facts.caExpectedFrom = snapshot_.surroundings.caExpectedFrom;
  offer(certificatesIn(snapshot_.rememberedBundle));
  for (const auto& target : snapshot_.targets) {
    observeTarget(target);
  }
  if (spec_.selfSigned) {
    observeTls();
    observeSelfSigned();
  } else {
    observeCa();
    observeTls();
    observeCaConstraints();
  }
  observeKeptKey();
  observeFormats();
  for (const auto& caller : snapshot_.callers) {
    observeCaller(caller);
  }
  // A request on a shared CA Secret is for the certificate that owns it.
  const bool caIsOthers =
      result_.facts.ca.owner == rotation::Owner::OtherCertificate || spec_.caIsForeign() || spec_.selfSigned;
  for (const auto& [view, name] : {std::tie(snapshot_.ca, spec_.caSecret), std::tie(snapshot_.tls, spec_.tlsSecret)}) {
    if (view.secret != nullptr && (&view != &snapshot_.ca || !caIsOthers)) {
      observeRequests(view.secret->annotations, fmt::format("secret {}/{}", spec_.ns, name));
    }
  }
  observeRequests(snapshot_.surroundings.annotations,
                  spec_.dialect == rotation::Dialect::CertManager ? "the Certificate" : "the ServingCertificate");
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
