#include "controllers/single/sidecar.hpp"

#include "controllers/certificate/objects.hpp"
#include "pki/bundle.hpp"
#include "runtime/manager.hpp"

#include <algorithm>

namespace certkeeper::controllers {
namespace {

rotation::ServingPair pairIn(std::string_view certificateText, std::string_view keyText) {
  const auto certificates = pki::parseCertificates(certificateText);
  const auto key = pki::PrivateKey::parse(keyText);
  for (const auto& certificate : certificates&& key ? *certificates : pki::Certificates()) {
    if (key->matches(certificate)) {
      return {pki::orderChain(*certificates, certificate), *key};
    }
  }
  return {};
}

rotation::ServingPair pairOnDisk(const std::string& dir) {
  const auto files = dir.empty() ? Result<delivery::Files>() : delivery::readFiles(dir);
  return files ? pairIn(files->cert, files->key) : rotation::ServingPair();
}

Task<Result<std::string>> liveFingerprint(kube::Client* client, kube::ObjectRef ref, rotation::SecretKeys keys) {
  const auto object = co_await client->get(ref);
  if (!object && !object.error().notFound()) {
    co_return fail("cannot read {}: {}", ref.text(), object.error().message);
  }
  const auto data = object ? readSecret(*object).content.data : rotation::StringMap();
  const auto pair = pairIn(rotation::valueAt(data, keys.certificate), rotation::valueAt(data, keys.key));
  co_return pair.key ? pair.chain.front().fingerprint() : "";
}

/// The files work, and under another CA than the stored leaf's.
bool servesUnderOtherRoot(const rotation::ServingPair& delivered, const rotation::Observation& observation) {
  const auto anchors = [&delivered](const auto& entry) { return rotation::anchors(entry.second, delivered.chain); };
  const auto stored = observation.roots.find(observation.facts.tls.leaf->root.id);
  return (stored == observation.roots.end() || !anchors(*stored)) && std::ranges::any_of(observation.roots, anchors);
}

} // namespace

Sidecar::Sidecar(runtime::Manager& manager, const rotation::Spec& spec, delivery::Options options,
                 delivery::Courier::OnProblem onProblem)
    : delivered_(pairOnDisk(options.certDir)), wanted_(!options.certDir.empty() || !options.restart.empty()),
      courier_(manager.loop(), manager.client(), std::move(options),
               std::bind_front(liveFingerprint, &manager.client(), secretRef(spec, spec.tlsSecret), spec.keys),
               std::move(onProblem)) {}

std::optional<WallTime> Sidecar::deliveredUntil() const {
  return delivered_.key ? std::optional(delivered_.chain.front().notAfter()) : std::nullopt;
}

void Sidecar::review(const rotation::Observation& observation, const rotation::Plan& plan) {
  if (!wanted_ || !plan.usable) {
    return;
  }
  withholding_ = plan.leafPropagating && servesUnderOtherRoot(delivered_, observation);
  if (!withholding_) {
    delivered_ = observation.leaf;
  }
  courier_.offer({.files = {pki::encodeBundle(delivered_.chain), delivered_.key->pem(), observation.pem(plan.bundle)},
                  .fingerprint = delivered_.chain.front().fingerprint()});
}

} // namespace certkeeper::controllers
