#include "base/text.hpp"
#include "pki/issue.hpp"
#include "pki/verify.hpp"
#include "secrets/difference.hpp"
#include "secrets/observer.hpp"

#include <algorithm>
#include <ranges>

namespace certkeeper::secrets {
namespace {

bool includes(const std::vector<std::string>& all, const std::vector<std::string>& wanted) {
  return std::ranges::all_of(
      wanted, [&all](const std::string& name) { return std::ranges::count(all, name) > 0; }, lowerCase);
}

std::string whyUnloadable(const SecretData& secret, const rotation::SecretKeys& keys) {
  if (const auto withheld = secret.withheldKeys.find(keys.key); withheld != secret.withheldKeys.end()) {
    const auto& itsOwn = withheld->second.certificate;
    return valueAt(secret.data, itsOwn) == valueAt(secret.data, keys.certificate)
               ? ""
               : fmt::format("has a {} that is the key of its {}; store it with its {} as a pair", keys.key,
                             quote(itsOwn), keys.certificate);
  }
  return pki::whyGoCannotServe(valueAt(secret.data, keys.certificate), valueAt(secret.data, keys.key), keys.certificate,
                               keys.key);
}

rotation::Reason reasonFor(Difference::Kind kind) {
  switch (kind) {
  case Difference::Kind::Key: return rotation::Reason::AlgorithmChanged;
  case Difference::Kind::Validity: return rotation::Reason::ValidityChanged;
  default: return rotation::Reason::ProfileChanged;
  }
}

} // namespace

rotation::Leaf Observer::leafFacts(const pki::Certificates& chain) {
  const auto& certificate = chain.front();
  const auto [notBefore, notAfter] = validityOf(chain);
  const auto covers = [&certificate](const std::string& host) { return certificate.covers(host); };
  const bool servesReaders =
      hasReaders_ && (std::ranges::any_of(spec_.dnsNames, covers) || std::ranges::any_of(spec_.ips, covers));
  const bool servesApiServer = std::ranges::any_of(calledHosts_, covers, [](const auto& call) { return call.first; });
  return {.id = certificate.fingerprint(),
          // The planner treats every leaf as backdated, so that it tolerates a replica whose clock is ahead.
          .notBefore = notBefore - (pki::backdate - spec_.backdatedBy()),
          .notAfter = notAfter,
          .keyMatches = result_.leaf.key.has_value(),
          .missesName =
              !includes(certificate.dnsNames(), spec_.dnsNames) || !includes(certificate.ipAddresses(), spec_.ips),
          .servesNoCall = !calledHosts_.empty() && !servesApiServer && !servesReaders};
}

void Observer::observeOurLeaf(const SecretData& secret, const pki::Certificate& certificate,
                              const std::optional<State>& state) {
  const auto& stored = *cache_.bundle(valueAt(secret.data, spec_.keys.certificate));
  const auto keyText = valueAt(secret.data, spec_.keys.key);
  // The full check parses the key again, so it is skipped for the plain shape that we write.
  const auto label = result_.leaf.key ? result_.leaf.key->pemLabel(spec_.extras->keyEncoding) : "";
  const bool plain = stored.certificates.size() == 1 && !stored.needsRewrite &&
                     keyText.starts_with(fmt::format("-----BEGIN {}-----\nM", label));
  if (stored.readByGo.empty() || stored.readByGo.front() != certificate ||
      (result_.leaf.key && !plain && !whyUnloadable(secret, spec_.keys).empty())) {
    return;
  }
  result_.leaf.chain = stored.readByGo;
  auto leaf = leafFacts(stored.readByGo);
  // The state annotation saves a signature check, unless it is about another leaf, or an intermediate may have been
  // lost.
  if (state && state->certificate == leaf.id && state->signer == state->root && result_.roots.contains(state->root)) {
    leaf.signer = state->signer;
    leaf.root = rootOf(result_.roots.at(state->root));
  } else if (certificate.isSelfSigned()) {
    offer({certificate});
    leaf.signer = leaf.id;
    leaf.root = rootOf(certificate);
  } else {
    pki::Certificates anchors;
    for (const auto& [id, root] : result_.roots) {
      if (!state || state->certificate != leaf.id || id == state->root) {
        anchors.push_back(root);
      }
    }
    auto chain = pki::orderChain(stored.readByGo + anchors, certificate);
    if (cutAtAnchor(chain, anchors) && chain.size() > 1) {
      leaf.signer = chain[1].fingerprint();
      leaf.root = rootOf(chain.back());
    }
  }
  for (const auto& [host, target] : calledHosts_) {
    result_.facts.targets[target].callsMissingName |= leaf.missesName && !certificate.covers(host);
  }
  const auto signer = result_.signers.find(leaf.signer);
  auto signerEnd = spec_.selfSigned ? std::optional(WallTime::max()) : std::nullopt;
  if (signer != result_.signers.end()) {
    signerEnd = validityOf(signer->second.chain).second;
  }
  if (const auto difference = compareWithSpec(spec_, secret, certificate, signerEnd)) {
    leaf.offSpec = reasonFor(difference->kind);
  }
  result_.facts.tls.leaf = std::move(leaf);
}

/// The next CA may be in the user's bundle ahead of its first leaf, so we publish as much of the bundle as we can.
std::vector<rotation::Root> Observer::rootsToPublish(pki::Certificates bundle, const pki::Certificate& anchor) {
  std::erase_if(bundle, [this](const pki::Certificate& ca) { return !ca.goCanParse() || ca.notAfter() <= now_; });
  std::ranges::sort(bundle, std::greater(), [&anchor](const pki::Certificate& ca) {
    return std::tuple(ca == anchor, ca.notBefore(), ca.fingerprint());
  });
  bundle.erase(std::ranges::unique(bundle).begin(), bundle.end());
  if (bundle.size() > rotation::maxTrusted && spec_.adopt == rotation::Adoption::None) {
    warn(rotation::Notice::Phase::Trust, "TooManyCas",
         fmt::format("secret {}/{} has {} CAs in its {}, but certkeeper injects only {}, the leaf's CA and the newest "
                     "ones: remove the CAs that do not sign for this server",
                     spec_.ns, spec_.tlsSecret, bundle.size(), spec_.keys.bundle, rotation::maxTrusted));
  }
  std::vector<rotation::Root> roots;
  std::ranges::transform(bundle | std::views::take(rotation::maxTrusted), std::back_inserter(roots), rootOf);
  return roots;
}

pki::Certificates Observer::findRoot(const SecretData& secret, const pki::Certificate& certificate,
                                     std::vector<rotation::Root>& published) {
  const auto& bundle = certificatesIn(valueAt(secret.data, spec_.keys.bundle));
  if (auto chain = pki::orderChain(result_.leaf.chain + bundle, certificate); cutAtAnchor(chain, bundle)) {
    published = rootsToPublish(bundle, chain.back());
    return chain;
  }
  if (auto chain = pki::orderChain(result_.leaf.chain + inCaSecret_, certificate); chain.back().isSelfSigned()) {
    published.push_back(rootOf(chain.back()));
    return chain;
  }
  auto chain = pki::orderChain(result_.leaf.chain + inTargets_, certificate);
  return cutAtAnchor(chain, inTargets_) ? chain : pki::Certificates();
}

std::string Observer::whyCannotServe(const pki::Certificates& anchored) {
  const auto& chain = result_.leaf.chain;
  // If the CA is unknown, the end of the chain stands in for it, so that everything else can still be checked.
  const pki::Certificates anchor{anchored.empty() ? chain.back() : anchored.back()};
  const bool isClient = spec_.profile().extendedUsages.contains(pki::ExtendedUsage::ClientAuth);
  if (const auto verified = isClient ? pki::verifyClient(chain, anchor, now_) : pki::Verified(); !verified) {
    return verified.error().message;
  }
  if (!spec_.isForServers() || (spec_.dnsNames.empty() && spec_.ips.empty())) {
    return {};
  }
  const auto whyNot = [&](const std::string& host) {
    const auto verified = pki::verifyServer(chain, anchor, host, now_);
    return verified ? std::string() : verified.error().message;
  };
  // Issuers seldom give all four names of a Service, and only those that are called matter.
  if (calledHosts_.empty()) {
    auto names = spec_.dnsNames;
    names.insert(names.end(), spec_.ips.begin(), spec_.ips.end());
    const auto any = std::ranges::find_if(names, [&chain](const std::string& host) {
      return chain.front().covers(host) || std::ranges::count(chain.front().dnsNames(), host) > 0;
    });
    return whyNot(any == names.end() ? names.front() : *any);
  }
  std::vector<std::pair<std::size_t, std::string>> refused;
  for (const auto& [host, target] : calledHosts_) {
    if (auto cause = whyNot(host); !cause.empty()) {
      refused.emplace_back(target, std::move(cause));
    }
  }
  if (refused.size() == calledHosts_.size()) {
    return refused.front().second;
  }
  for (const auto& [index, cause] : refused) {
    auto& target = result_.facts.targets[index];
    // An adopted leaf is about to be replaced.
    if (spec_.adopt == rotation::Adoption::None && target.defect.empty()) {
      target.defect = fmt::format(
          "secret {}/{} cannot serve {}: {}. Have it issued with that name, or let certkeeper take it over with {}",
          spec_.ns, spec_.tlsSecret, target.name, cause, spec_.adoptSetting());
      target.misconfigured = true;
    }
  }
  return {};
}

void Observer::observeUsersLeaf(const SecretData& secret, const pki::Certificate& certificate) {
  auto& facts = result_.facts.tls;
  result_.leaf.chain = pki::orderChain(certificatesIn(valueAt(secret.data, spec_.keys.certificate)), certificate);
  std::vector<rotation::Root> published;
  const auto anchored = findRoot(secret, certificate, published);
  facts.leaf = leafFacts(anchored.empty() ? result_.leaf.chain : anchored);
  if (!anchored.empty()) {
    offer({anchored.back()});
    facts.leaf->root = rootOf(anchored.back());
    // An intermediate that is only in the bundle belongs in what is served.
    if (anchored.size() > result_.leaf.chain.size() + 1) {
      result_.leaf.chain.assign(anchored.begin(), anchored.end() - 1);
    }
  }
  if (facts.defect.empty()) {
    facts.defect = whyCannotServe(anchored);
  }
  if (facts.defect.empty()) {
    facts.published = std::move(published);
    // We read the files tolerantly, but a Pod that mounts the Secret gets their raw bytes.
    facts.unloadable = whyUnloadable(secret, spec_.keys);
  }
}

} // namespace certkeeper::secrets
