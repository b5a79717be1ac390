#include "secrets/contents.hpp"

#include "pki/bundle.hpp"
#include "pki/names.hpp"
#include "pki/verify.hpp"
#include "secrets/withheld_keys.hpp"

#include <algorithm>

namespace certkeeper::secrets {
namespace {

/// Servers send their intermediates, but no root.
pki::Certificates withoutRoot(pki::Certificates chain) {
  if (chain.size() > 1 && (!chain.back().owner().empty() || chain.back().isSelfSigned())) {
    chain.pop_back();
  }
  return chain;
}

/// What the TLS Secret needs besides its leaf and its bundle.
SecretChange derivedChange(const Spec& spec, const Observation& observation, const rotation::Bundle& bundle,
                           const std::optional<issuer::Pair>& issued) {
  if (!derivesAnything(spec) && !observation.derived.stored) {
    return {};
  }
  pki::Certificates roots;
  roots.reserve(bundle.size());
  for (const auto& id : bundle) {
    roots.push_back(observation.roots.at(id));
  }
  const auto pair = issued ? issuer::Pair{withoutRoot(issued->chain), issued->key}
                           : issuer::Pair{observation.leaf.chain, *observation.leaf.key};
  return deriveContents(spec, observation.derived, pair, roots);
}

/// A digest is made only for a pair that is written whole. An old one does no harm, since it matches nothing else.
std::string pairDigestAfter(const SecretChange& change, const rotation::SecretKeys& keys, const std::string& before) {
  const auto certificate = change.data.find(keys.certificate);
  return certificate == change.data.end() ? before : pairDigest(*certificate->second, *change.data.at(keys.key));
}

std::vector<std::string> withOldNames(std::vector<std::string> names, const std::vector<std::string>& old,
                                      Result<std::string> (*normalize)(std::string_view)) {
  for (const auto& name : old) {
    const auto normal = normalize(name);
    if (normal && names.size() < 2 * maxNames && std::ranges::count(names, *normal) == 0) {
      names.push_back(*normal);
    }
  }
  return names;
}

issuer::Request requestFor(const Spec& spec, const Observation& observation, const rotation::NewLeaf& leaf,
                           WallTime now) {
  auto request = leafRequest(spec, observation, observation.signers.at(leaf.signer.id), now, leaf.notAfter);
  // Anyone who can write the TLS Secret controls the old leaf's names, so another namespace's CA must not copy them.
  if (leaf.keepsNames && !spec.extras->certManager && !spec.caIsForeign()) {
    const auto& old = observation.leaf.chain.front();
    auto wider = request.profile;
    wider.names.dnsNames = withOldNames(spec.dnsNames, old.dnsNames(), pki::normalizeDnsName);
    wider.names.ipAddresses = withOldNames(spec.ips, old.ipAddresses(), pki::normalizeIp);
    // The signer may have name constraints that the old leaf's signer had not.
    if (pki::checkSigner(request.signer->chain, wider, now)) {
      request.profile = std::move(wider);
    }
  }
  return request;
}

} // namespace

issuer::Request leafRequest(const Spec& spec, const Observation& observation, std::optional<issuer::Pair> signer,
                            WallTime now, WallTime notAfter) {
  return {.signer = std::move(signer),
          .profile = spec.profile(),
          .now = now,
          .notAfter = notAfter,
          .keptKey = observation.keptKey};
}

std::optional<issuer::Request> signingRequest(const Spec& spec, const Observation& observation,
                                              const rotation::Step& step, WallTime now) {
  if (const auto* ca = std::get_if<rotation::WriteCa>(&step);
      ca != nullptr && ca->signer == rotation::WriteCa::SignerFrom::New) {
    const auto notAfter = ca->history.find(rotation::Fingerprint(rotation::WriteCa::newCa))->notAfter;
    if (spec.selfSigned) {
      return leafRequest(spec, observation, std::nullopt, now, notAfter);
    }
    return issuer::Request{.caSecret = spec.ns + '/' + spec.caSecret,
                           .profile = {.nameConstraints = spec.extras->caNameConstraints},
                           .now = now,
                           .notAfter = notAfter};
  }
  const auto* tls = std::get_if<rotation::WriteTls>(&step);
  const bool signs = tls != nullptr && tls->leaf && !spec.selfSigned;
  return signs ? std::optional(requestFor(spec, observation, *tls->leaf, now)) : std::nullopt;
}

SecretChange caContents(const Spec& spec, const Observation& observation, rotation::WriteCa write,
                        const std::optional<issuer::Pair>& issued) {
  const auto& facts = observation.facts;
  SecretChange change;
  if (write.onlyHistory) {
    auto owners = *observation.ownersState;
    owners.history = std::move(write.history);
    change.annotations[stateAnnotation] = encodeState(owners);
    return change;
  }
  State state{.tlsSecret = spec.tlsSecret, .renewBefore = spec.caRenewBefore};
  const auto store = [&change](const char* certificateName, const char* keyName, const issuer::Pair& pair) {
    change.data[certificateName] = pki::encodeBundle(pair.chain);
    change.data[keyName] = pair.key.pem();
  };
  std::string bundle;
  if (write.signer == rotation::WriteCa::SignerFrom::New) {
    const auto& made = issued->chain.front();
    write.bind(made.fingerprint());
    write.history.records.at(made.fingerprint()).notAfter = made.notAfter();
    store(certificateKey, privateKeyKey, *issued);
    state.certificate = made.fingerprint();
    bundle = made.pem() + observation.pem({write.bundle.begin() + 1, write.bundle.end()});
  } else {
    state.certificate =
        (write.signer == rotation::WriteCa::SignerFrom::Stored ? facts.ca.signer : facts.tls.strayCa)->id;
    if (write.reason == rotation::Reason::Adopted) {
      store(certificateKey, privateKeyKey, observation.signers.at(state.certificate));
    } else if (facts.ca.ownersRenewBefore > 0ms) {
      state.renewBefore = std::min(state.renewBefore, facts.ca.ownersRenewBefore);
    }
    bundle = observation.pem(write.bundle);
  }
  if (write.previous == rotation::WriteCa::PreviousFrom::StoredSigner) {
    store(previousCertificateKey, previousPrivateKeyKey, observation.signers.at(facts.ca.signer->id));
  } else if (write.previous == rotation::WriteCa::PreviousFrom::None) {
    change.data[previousCertificateKey].reset();
    change.data[previousPrivateKeyKey].reset();
  }
  state.pair = pairDigestAfter(change, {}, observation.caPair);
  change.data[bundleKey] = std::move(bundle);
  // Until the TLS Secret is ours, `status` has no other way to learn the settings.
  change.annotations[specAnnotation] = facts.tls.owner == rotation::Owner::User ? spec.settings : "";
  state.history = std::move(write.history);
  change.annotations[stateAnnotation] = encodeState(state);
  return change;
}

SecretChange tlsContents(const Spec& spec, const Observation& observation, const rotation::WriteTls& write,
                         const std::optional<issuer::Pair>& issued) {
  const auto& [stored, newest] = std::tie(observation.facts.tls.leaf, observation.facts.ca.signer);
  auto bundle = write.bundle;
  if (spec.selfSigned) {
    // Of several self-signed certificates with one subject and no key identifier, OpenSSL tries only the first.
    const auto& served = write.leaf ? write.leaf->signer.id : stored->id;
    std::ranges::stable_partition(bundle, [&served](const rotation::Fingerprint& root) { return root == served; });
  }
  auto change = derivedChange(spec, observation, bundle, issued);
  const bool successorWaits = spec.selfSigned && !write.leaf && newest && newest->id != stored->id;
  if (spec.adopt == rotation::Adoption::InPlace && !successorWaits) {
    change.data[nextCertificateKey].reset();
    change.data[nextPrivateKeyKey].reset();
  }
  State state{.history = write.history,
              .layout = layoutOf(spec),
              .externalCa = write.externalSigner ? storedCaName(spec) : "",
              .heldBy = write.heldBy};
  if (write.leaf) {
    const auto& signer = write.leaf->signer;
    change.data[spec.keys.certificate] = pki::encodeBundle(withoutRoot(issued->chain));
    change.data[spec.keys.key] = issued->key.pem(spec.extras->keyEncoding);
    std::tie(state.certificate, state.signer, state.root) =
        std::tie(issued->chain.front().fingerprint(), signer.id, signer.root.id);
  } else {
    const auto& leaf = *observation.facts.tls.leaf;
    std::tie(state.certificate, state.signer, state.root) = std::tie(leaf.id, leaf.signer, leaf.root.id);
  }
  state.pair = pairDigestAfter(change, spec.keys, observation.tlsPair);
  change.data[spec.keys.bundle] = observation.pem(bundle);
  if (write.leaf || write.storesSettings) {
    change.annotations[specAnnotation] = spec.settings;
  }
  if (write.removesStrayCaKey) {
    change.data[strayCaKeyKey].reset();
  }
  change.annotations[stateAnnotation] = encodeState(state);
  return change;
}

bool needsWithheldKey(const Spec& spec, const Observation& observation) {
  if (observation.keptKey && observation.keptKey->isWithheld()) {
    return true;
  }
  const auto& key = observation.leaf.key;
  const auto& stored = observation.derived.stored;
  return key && key->isWithheld() && stored &&
         (spec.extras->formats != Formats() ||
          stored->withheldKeys.at(spec.keys.key).pemLabel != key->pemLabel(spec.extras->keyEncoding));
}

} // namespace certkeeper::secrets
