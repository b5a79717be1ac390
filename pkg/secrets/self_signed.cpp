#include "secrets/self_signed.hpp"

#include "secrets/difference.hpp"
#include "secrets/observer.hpp"
#include "secrets/withheld_keys.hpp"

namespace certkeeper::secrets {

SecretChange stagedContents(const Spec& spec, Observation observation, rotation::WriteCa write,
                            const issuer::Pair& successor) {
  const auto& made = successor.chain.front();
  write.bind(made.fingerprint());
  write.history.records.at(made.fingerprint()).notAfter = made.notAfter();
  observation.roots.emplace(made.fingerprint(), made);

  SecretChange change;
  if (const auto& tls = observation.facts.tls; tls.leaf && tls.leaf->keyMatches) {
    const rotation::WriteTls keep{.history = write.history, .bundle = write.bundle, .heldBy = tls.heldBy};
    change = tlsContents(spec, observation, keep, std::nullopt);
  } else {
    change.data[spec.keys.bundle] = observation.pem(write.bundle);
    change.annotations[stateAnnotation] = encodeState({.history = write.history, .layout = layoutOf(spec)});
  }
  change.data[nextCertificateKey] = made.pem();
  change.data[nextPrivateKeyKey] = successor.key.pem();
  return change;
}

SecretData asNewSecret(const SecretChange& change) {
  SecretData secret{.managed = true,
                    .annotations = change.annotations,
                    .state = decodeState(valueAt(change.annotations, stateAnnotation))};
  for (const auto& [key, value] : change.data) {
    secret.data.emplace(key, value.value_or(""));
  }
  return secret;
}

std::optional<rotation::Signer> Observer::successorIn(const SecretData& secret) {
  if (!secret.data.contains(nextCertificateKey)) {
    return std::nullopt;
  }
  const auto& certificates = certificatesIn(valueAt(secret.data, nextCertificateKey));
  const auto key = keyIn(secret, nextPrivateKeyKey, cache_);
  if (certificates.size() != 1 || !key || !key->matches(certificates.front()) || !certificates.front().isSelfSigned()) {
    return std::nullopt;
  }
  // cert-manager leaves a successor in place when it renews the certificate itself.
  const auto& stored = certificatesIn(valueAt(secret.data, certificateKey));
  if (!stored.empty() && stored.front().notBefore() > certificates.front().notBefore()) {
    return std::nullopt;
  }
  return addSigner(certificates.front(), *key, {}, {});
}

void Observer::observeSelfSigned() {
  const auto& [ca, tls] = std::tie(result_.facts.ca, result_.facts.tls);
  const auto* secret = snapshot_.ca.secret;
  static_cast<rotation::SecretFacts&>(ca) = {.owner = tls.owner, .writable = tls.writable};
  if (tls.owner == rotation::Owner::Unknown) {
    // The one Secret is reported once, as the TLS Secret.
    ca.owner = rotation::Owner::Nobody;
    return;
  }
  if (secret == nullptr || tls.owner == rotation::Owner::Blank) {
    return;
  }
  ca.owner = rotation::Owner::Us;
  ca.history = tls.history;
  if (tls.owner == rotation::Owner::Nobody) {
    ca.history = secret->state.value_or(State()).history;
  }
  ca.signer = successorIn(*secret);
  // The spec may have changed again, or changed back, since the successor was made.
  if (ca.signer && !successorMatches(spec_, result_.signers.at(ca.signer->id).chain.front())) {
    ca.signer.reset();
  }
  tls.needsRewrite |= !ca.signer && secret->data.contains(nextCertificateKey);
  if (!ca.signer && tls.leaf && tls.leaf->keyMatches && tls.leaf->root.id == tls.leaf->id) {
    ca.signer = addSigner(result_.leaf.chain.front(), *result_.leaf.key, {}, {});
  }
}

} // namespace certkeeper::secrets
