#include "secrets/contents.hpp"

#include "pki/bundle.hpp"
#include "pki/issue.hpp"
#include "pki/names.hpp"
#include "pki/verify.hpp"

#include <algorithm>

namespace certkeeper::secrets {
namespace {

/// Servers send their intermediates, but no root.
std::string intermediatesOf(pki::Certificates chain) {
  if (!chain.back().owner().empty() || chain.back().isSelfSigned()) {
    chain.pop_back();
  }
  return pki::encodeBundle(chain);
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

Result<pki::Certificate> issue(const Spec& spec, const Observation& observation, const rotation::NewLeaf& leaf,
                               const pki::PrivateKey& key, WallTime now) {
  const auto& [chain, signerKey] = observation.signers.at(leaf.signer.id);
  auto dnsNames = spec.dnsNames;
  auto ips = spec.ips;
  if (leaf.keepsNames) {
    const auto& old = observation.leaf.chain.front();
    auto allDnsNames = withOldNames(dnsNames, old.dnsNames(), pki::normalizeDnsName);
    auto allIps = withOldNames(ips, old.ipAddresses(), pki::normalizeIp);
    // The signer may have constraints that the old one had not.
    if (pki::checkSigner(chain, allDnsNames, allIps, now)) {
      dnsNames = std::move(allDnsNames);
      ips = std::move(allIps);
    }
  }
  return pki::issueLeaf(key, chain.front(), signerKey, dnsNames, ips, now, leaf.notAfter);
}

} // namespace

Result<SecretChange> caContents(const Spec& spec, const Observation& observation, rotation::WriteCa write,
                                const std::optional<pki::PrivateKey>& newKey, WallTime now) {
  const auto& facts = observation.facts;
  SecretChange change;
  State state{.tlsSecret = spec.tlsSecret, .renewBefore = spec.caRenewBefore};
  const auto store = [&change](const char* certificateName, const char* keyName, const SigningPair& pair) {
    change.data[certificateName] = pki::encodeBundle(pair.chain);
    change.data[keyName] = pair.key.pem();
  };
  std::string bundle;
  if (write.signer == rotation::WriteCa::SignerFrom::New) {
    const auto notAfter = write.history.find(rotation::Fingerprint(rotation::WriteCa::newCa))->notAfter;
    const auto made = pki::issueCa(*newKey, spec.ns + '/' + spec.caSecret, now, notAfter);
    if (!made) {
      return made.error();
    }
    write.bind(made->fingerprint());
    store(certificateKey, privateKeyKey, {{*made}, *newKey});
    state.certificate = made->fingerprint();
    change.issued = *made;
    bundle = made->pem() + observation.pem({write.bundle.begin() + 1, write.bundle.end()});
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
  change.data[bundleKey] = std::move(bundle);
  // Until the TLS Secret is ours, `status` has no other way to learn them.
  change.annotations[specAnnotation] = facts.tls.owner == rotation::Owner::User ? spec.settings : "";
  state.history = std::move(write.history);
  change.annotations[stateAnnotation] = encodeState(state);
  return change;
}

Result<SecretChange> tlsContents(const Spec& spec, const Observation& observation, const rotation::WriteTls& write,
                                 const std::optional<pki::PrivateKey>& newKey, WallTime now) {
  SecretChange change;
  State state{.history = write.history,
              .layout = layoutOf(spec),
              .externalCa = write.externalSigner ? spec.caSecret : "",
              .heldBy = write.heldBy};
  if (write.leaf) {
    const auto& signer = write.leaf->signer;
    const auto made = issue(spec, observation, *write.leaf, *newKey, now);
    if (!made) {
      return made.error();
    }
    change.data[spec.keys.certificate] = made->pem() + intermediatesOf(observation.signers.at(signer.id).chain);
    change.data[spec.keys.key] = newKey->pem();
    change.issued = *made;
    std::tie(state.certificate, state.signer, state.root) = std::tie(made->fingerprint(), signer.id, signer.root.id);
    change.annotations[specAnnotation] = spec.settings;
  } else {
    const auto& leaf = *observation.facts.tls.leaf;
    std::tie(state.certificate, state.signer, state.root) = std::tie(leaf.id, leaf.signer, leaf.root.id);
  }
  change.data[spec.keys.bundle] = observation.pem(write.bundle);
  if (write.removesStrayCaKey) {
    change.data[strayCaKeyKey].reset();
  }
  change.annotations[stateAnnotation] = encodeState(state);
  return change;
}

} // namespace certkeeper::secrets
