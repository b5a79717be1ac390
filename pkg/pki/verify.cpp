#include "pki/verify.hpp"

#include "base/text.hpp"
#include "pki/constraint_text.hpp"
#include "pki/facts.hpp"
#include "pki/go_rules.hpp"
#include "pki/openssl.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace certkeeper::pki {
namespace {

using Kind = Fault::Kind;
using Finding = std::optional<Fault>;
using Names = std::vector<std::string>;
/// A chain under construction, leaf first.
using Path = std::vector<const Certificate::Facts*>;

/// The extended key usages that every certificate of a chain must allow.
struct Roles {
  bool server = false;
  bool client = false;
};

Fault faultOf(const Certificate& certificate, std::string_view predicate, Kind kind = Kind::Other) {
  return {kind, fmt::format("certificate {} {}", certificate.facts().title(), predicate)};
}

/// These rules apply to every certificate of a chain, including the root.
Finding checkOnItsOwn(const Certificate& certificate, Roles roles, WallTime now) {
  const auto& facts = certificate.facts();
  if (!facts.defect.empty()) {
    return faultOf(certificate, whyGoRefusesToReceive(certificate));
  }
  if (!facts.unhandledExtension.empty()) {
    return faultOf(certificate,
                   fmt::format("has a critical {} extension that Go does not understand", facts.unhandledExtension));
  }
  if (now < facts.notBefore) {
    return faultOf(certificate, "is not valid before " + formatTime(facts.notBefore), Kind::NotYetValid);
  }
  if (now > facts.notAfter) {
    return faultOf(certificate, "expired at " + formatTime(facts.notAfter), Kind::Expired);
  }
  if (roles.server && !facts.allowsServers) {
    return faultOf(certificate, "has an extended key usage without serverAuth");
  }
  if (roles.client && !facts.allowsClients) {
    return faultOf(certificate, "has an extended key usage without clientAuth");
  }
  return std::nullopt;
}

/// Go accepts RSA-PSS only with the parameters that TLS uses: SHA-256 or better, and a salt as long as the hash.
bool hasTlsPssParameters(const Certificate& certificate) {
  const openssl::ErrorScope errors;
  const auto raw = openssl::parseWithKey(certificate.der());
  std::uint32_t flags = 0;
  return raw && X509_get_signature_info(raw.get(), nullptr, nullptr, nullptr, &flags) == 1 &&
         (flags & X509_SIG_INFO_TLS) != 0;
}

/// Go never checks an anchor's own signature, so this does not apply to anchors.
Finding checkSignatureAlgorithm(const Certificate& certificate) {
  constexpr std::array accepted{NID_sha256WithRSAEncryption,
                                NID_sha384WithRSAEncryption,
                                NID_sha512WithRSAEncryption,
                                NID_ecdsa_with_SHA256,
                                NID_ecdsa_with_SHA384,
                                NID_ecdsa_with_SHA512,
                                NID_rsassaPss,
                                NID_ED25519};
  const int algorithm = certificate.facts().signatureAlgorithm;
  if (algorithm == NID_rsassaPss && !hasTlsPssParameters(certificate)) {
    return faultOf(certificate, "is signed with RSA-PSS parameters that Go refuses: it needs SHA-256 or better, and a "
                                "salt as long as the hash");
  }
  if (std::ranges::find(accepted, algorithm) != accepted.end()) {
    return std::nullopt;
  }
  return faultOf(certificate, fmt::format("is signed with {}, which Go refuses", OBJ_nid2ln(algorithm)));
}

/// Name constraints apply to the names of intermediates too.
Finding checkNames(const Certificate& authority, const Path& below) {
  const auto& constraints = authority.facts().nameConstraints;
  if (!constraints) {
    return std::nullopt;
  }
  std::size_t comparisons = 0;
  for (const auto* facts : below) {
    comparisons += facts->names.size() * (constraints->permitted.size() + constraints->excluded.size());
    if (comparisons > maxConstraintComparisons) {
      return faultOf(authority, "has more name constraints than Go compares with so many names");
    }
    if (const auto cause = explainViolations(*constraints, facts->names); !cause.empty()) {
      return faultOf(authority, "has " + cause);
    }
  }
  return std::nullopt;
}

Finding checkAuthority(const Certificate& authority, const Path& below, bool isAnchor, Roles roles, WallTime now) {
  const auto& facts = authority.facts();
  if (facts.defect.empty() && (facts.isVersion3 ? !facts.isCa : !isAnchor)) {
    return faultOf(authority, "is not a CA: it lacks the basic constraint CA:TRUE");
  }
  if (!facts.allowsCertificateSigning) {
    return faultOf(authority, "has a key usage without keyCertSign");
  }
  if (auto fault = checkOnItsOwn(authority, roles, now)) {
    return fault;
  }
  if (const auto cause = facts.publicKey.whyCannotSign(); !cause.empty()) {
    return faultOf(authority, "has " + cause);
  }
  if (facts.maxPathLength && below.size() - 1 > *facts.maxPathLength) {
    return faultOf(authority, fmt::format("has a path length of {}, and {} intermediate CAs below it",
                                          *facts.maxPathLength, below.size() - 1));
  }
  if (auto fault = checkNames(authority, below)) {
    return fault;
  }
  if (isAnchor && !policiesAreValid(below)) {
    return faultOf(authority, "has a chain below it whose certificate policies do not meet its policy constraints");
  }
  return isAnchor ? std::nullopt : checkSignatureAlgorithm(authority);
}

/// Go's pools hold each certificate once.
Certificates withoutDuplicates(std::span<const Certificate> certificates) {
  std::set<std::string_view> seen;
  Certificates unique;
  std::ranges::copy_if(certificates, std::back_inserter(unique),
                       [&seen](const Certificate& each) { return seen.insert(each.fingerprint()).second; });
  return unique;
}

Fault nameMismatch(const Certificate& leaf, std::string_view host) {
  auto names = leaf.dnsNames();
  names.insert(names.end(), leaf.ipAddresses().begin(), leaf.ipAddresses().end());
  if (names.empty()) {
    return faultOf(leaf, fmt::format("has no subject alternative name, so it is not valid for {}", quote(host)),
                   Kind::NameMismatch);
  }
  return faultOf(leaf, fmt::format("is valid for {}, not for {}", quote(join(names)), quote(host)), Kind::NameMismatch);
}

/// Searches the paths from a leaf to a root, in Go's order.
class ChainSearch {
public:
  ChainSearch(const Certificates& presented, const Certificates& roots, Roles roles, WallTime now)
      : intermediates_(withoutDuplicates(std::span(presented).subspan(1))), roots_(withoutDuplicates(roots)),
        roles_(roles), now_(now), chain_{presented.front()} {}

  Result<Verified, Fault> run() {
    extend();
    if (best_) {
      return *best_;
    }
    if (firstFault_) {
      return *firstFault_;
    }
    if (signatureChecks_ > maxSignatureChecks) {
      return faultOf(chain_.front(),
                     fmt::format("has so many possible issuers of one name that Go gives up after {} signature checks",
                                 maxSignatureChecks),
                     Kind::UnknownAuthority);
    }
    const auto& top = unanchored_.value_or(chain_.front());
    return faultOf(top, fmt::format("is signed by an unknown authority, {}", quote(top.issuer())),
                   Kind::UnknownAuthority);
  }

private:
  void extend() {
    for (const auto& root : likelyIssuers(chain_.back(), roots_)) {
      consider(root, true);
    }
    for (const auto& intermediate : likelyIssuers(chain_.back(), intermediates_)) {
      consider(intermediate, false);
    }
  }

  /// Go takes two certificates for the same if they have the same subject, key and names.
  [[nodiscard]] bool isInChain(const Certificate::Facts& candidate) const {
    return std::ranges::any_of(chain_, [&candidate](const Certificate& each) {
      return each.publicKeyId() == candidate.publicKeyId && each.facts().subjectDer == candidate.subjectDer &&
             each.facts().names == candidate.names;
    });
  }

  void consider(const Certificate& candidate, bool isAnchor) {
    if (++signatureChecks_ > maxSignatureChecks || isInChain(candidate.facts())) {
      return;
    }
    // A key that cannot be used is reported as the cause, although its signature is not checked.
    if (candidate.facts().publicKey.whyCannotSign().empty() && !chain_.back().issuedBy(candidate)) {
      return;
    }
    // An untrusted root that the server sends is reported as an unknown authority, whatever its other faults.
    if (!isAnchor && candidate.isSelfSigned()) {
      return;
    }
    Path below;
    std::ranges::transform(chain_, std::back_inserter(below), [](const Certificate& each) { return &each.facts(); });
    if (auto fault = checkAuthority(candidate, below, isAnchor, roles_, now_)) {
      firstFault_ = firstFault_ ? firstFault_ : fault;
      return;
    }
    chain_.push_back(candidate);
    if (isAnchor) {
      keepIfBest();
    } else {
      unanchored_ = candidate;
      extend();
    }
    chain_.pop_back();
  }

  void keepIfBest() {
    const auto expiry = std::ranges::min(chain_, {}, &Certificate::notAfter).notAfter();
    if (!best_ || expiry > best_->expiry) {
      best_ = Verified{chain_, expiry};
    }
  }

  Certificates intermediates_;
  Certificates roots_;
  Roles roles_;
  WallTime now_;
  Certificates chain_;
  int signatureChecks_ = 0;
  std::optional<Verified> best_;
  Finding firstFault_;
  std::optional<Certificate> unanchored_;
};

/// A client has no `host`.
Result<Verified, Fault> verifyPeer(const Certificates& presented, const Certificates& roots,
                                   std::optional<std::string_view> host, WallTime now) {
  const Roles roles{.server = host.has_value(), .client = !host};
  if (presented.empty()) {
    return Fault{Kind::Other, "there is no certificate"};
  }
  if (auto cause = whyGoRefusesToReceive(presented); !cause.empty()) {
    return Fault{Kind::Other, std::move(cause)};
  }
  const auto& leaf = presented.front();
  if (auto fault = checkOnItsOwn(leaf, roles, now)) {
    return *fault;
  }
  if (host && !leaf.covers(*host)) {
    return nameMismatch(leaf, *host);
  }
  if (std::ranges::find(roots, leaf) != roots.end()) {
    return Verified{{leaf}, leaf.notAfter()};
  }
  if (auto fault = checkSignatureAlgorithm(leaf)) {
    return *fault;
  }
  return ChainSearch(presented, roots, roles, now).run();
}

} // namespace

Result<Verified, Fault> verifyServer(const Certificates& presented, const Certificates& roots, std::string_view host,
                                     WallTime now) {
  return verifyPeer(presented, roots, host, now);
}

Result<Verified, Fault> verifyClient(const Certificates& presented, const Certificates& roots, WallTime now) {
  return verifyPeer(presented, roots, std::nullopt, now);
}

Result<void, Fault> checkSigner(const Certificates& chain, const Names& dnsNames, const Names& ipAddresses,
                                WallTime now) {
  return checkSigner(chain, serverProfile(dnsNames, ipAddresses, KeyAlgorithm::EcdsaP256), now);
}

Result<void, Fault> checkSigner(const Certificates& chain, const Profile& profile, WallTime now) {
  if (chain.empty()) {
    return Fault{Kind::Other, "there is no certificate"};
  }
  Certificate::Facts leaf;
  leaf.names = profile.names;
  const Roles roles{.server = profile.extendedUsages.contains(ExtendedUsage::ServerAuth),
                    .client = profile.extendedUsages.contains(ExtendedUsage::ClientAuth)};
  Path below{&leaf};
  for (const auto& authority : chain) {
    const bool isAnchor = below.size() == chain.size();
    if (auto fault = checkAuthority(authority, below, isAnchor, roles, now)) {
      return *fault;
    }
    // Servers send every CA but a root.
    if (const auto cause = isAnchor && authority.isSelfSigned() ? "" : whyGoRefusesToReceive(authority);
        !cause.empty()) {
      return faultOf(authority, cause);
    }
    below.push_back(&authority.facts());
  }
  return {};
}

} // namespace certkeeper::pki
