#include "controllers/single/sidecar.hpp"

#include "pki/bundle.hpp"
#include "reconcile/objects.hpp"
#include "runtime/manager.hpp"
#include "secrets/derived_record.hpp"

#include <algorithm>

namespace certkeeper::controllers {
namespace {

secrets::ServingPair pairIn(std::string_view certificateText, std::string_view keyText) {
  const auto certificates = pki::parseCertificates(certificateText);
  const auto key = pki::PrivateKey::parse(keyText);
  for (const auto& certificate : certificates&& key ? *certificates : pki::Certificates()) {
    if (key->matches(certificate)) {
      return {pki::orderChain(*certificates, certificate), *key};
    }
  }
  return {};
}

secrets::ServingPair pairOnDisk(const std::string& dir) {
  const auto files = dir.empty() ? Result<delivery::Files>() : delivery::readFiles(dir);
  return files ? pairIn(files->cert, files->key) : secrets::ServingPair();
}

Task<Result<std::string>> liveFingerprint(kube::Client* client, kube::ObjectRef ref, rotation::SecretKeys keys) {
  const auto object = co_await client->get(ref);
  if (!object && !object.error().notFound()) {
    co_return fail("cannot read {}: {}", ref.text(), object.error().message);
  }
  const auto data = object ? reconcile::readSecret(*object).content.data : secrets::StringMap();
  const auto pair = pairIn(secrets::valueAt(data, keys.certificate), secrets::valueAt(data, keys.key));
  co_return pair.key ? pair.chain.front().fingerprint() : "";
}

/// Whether the files hold a working leaf from another CA than the stored leaf's.
bool servesUnderOtherRoot(const secrets::ServingPair& delivered, const secrets::Observation& observation) {
  const auto anchors = observation.anchorsOf(delivered.chain);
  return !anchors.empty() &&
         std::ranges::count(anchors, observation.facts.tls.leaf->root.id, &pki::Certificate::fingerprint) == 0;
}

/// The other formats, as the TLS Secret holds them.
std::map<std::string, std::string> formatsIn(const secrets::Observation& observation) {
  std::map<std::string, std::string> files;
  const auto& stored = observation.derived.stored;
  const auto record = stored ? secrets::recordIn(*stored) : std::nullopt;
  for (const auto* key : secrets::derivedKeys) {
    if (record && record->data.contains(key) && stored->data.contains(key)) {
      files.emplace(key, stored->data.at(key));
    }
  }
  return files;
}

} // namespace

Sidecar::Sidecar(runtime::Manager& manager, const secrets::Spec& spec, delivery::Options options,
                 delivery::Deliverer::OnProblem onProblem)
    : delivered_(pairOnDisk(options.certDir)), wanted_(!options.certDir.empty() || !options.restart.empty()),
      deliverer_(
          manager.loop(), manager.client(), std::move(options),
          std::bind_front(liveFingerprint, &manager.client(), reconcile::secretRef(spec, spec.tlsSecret), spec.keys),
          std::move(onProblem)) {}

std::optional<WallTime> Sidecar::deliveredUntil() const {
  return delivered_.key ? std::optional(delivered_.chain.front().notAfter()) : std::nullopt;
}

void Sidecar::review(const secrets::Observation& observation, const rotation::Plan& plan) {
  if (!wanted_ || !plan.usable) {
    return;
  }
  withholding_ = plan.leafPropagating && servesUnderOtherRoot(delivered_, observation);
  if (!withholding_) {
    delivered_ = observation.leaf;
  }
  deliverer_.offer({.files = {pki::encodeBundle(delivered_.chain), delivered_.key->pem(), observation.pem(plan.bundle),
                              formatsIn(observation)},
                    .fingerprint = delivered_.chain.front().fingerprint()});
}

} // namespace certkeeper::controllers
