#include "pki/verify.hpp"

#include "base/text.hpp"
#include "pki/facts.hpp"
#include "pki/openssl.hpp"

#include <algorithm>
#include <array>

namespace certkeeper::pki {
namespace {

using Kind = Fault::Kind;
using Finding = std::optional<Fault>;
using Names = std::vector<std::string>;

/// Go's bound on the search for a chain.
constexpr int maxSignatureChecks = 100;

std::string titleOf(const Certificate& certificate) {
  return quote(certificate.commonName().empty() ? certificate.subject() : certificate.commonName());
}

Fault faultOf(const Certificate& certificate, std::string_view predicate, Kind kind = Kind::Other) {
  return {kind, fmt::format("certificate {} {}", titleOf(certificate), predicate)};
}

/// What holds for every certificate of a chain, the root too.
Finding checkAlone(const Certificate& certificate, WallTime now) {
  const auto& facts = certificate.facts();
  for (const auto& refused : {facts.defect, facts.publicKey.refusal()}) {
    if (!refused.empty()) {
      return faultOf(certificate, fmt::format("has {}, which Go refuses", refused));
    }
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
  if (!facts.allowsServers) {
    return faultOf(certificate, "has an extended key usage without serverAuth");
  }
  return std::nullopt;
}

/// Go knows RSA-PSS only as TLS has it: SHA-256 or better throughout, and a salt as long as the hash.
bool hasUsualPssParameters(const Certificate& certificate) {
  const openssl::ErrorScope errors;
  const auto& der = certificate.facts().der;
  const auto* position = openssl::bytesOf(der);
  const openssl::RawCertificate raw(d2i_X509(nullptr, &position, static_cast<long>(der.size())));
  std::uint32_t flags = 0;
  return raw && X509_get_signature_info(raw.get(), nullptr, nullptr, nullptr, &flags) == 1 &&
         (flags & X509_SIG_INFO_TLS) != 0;
}

/// The signature on an anchor is never looked at.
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
  if (algorithm == NID_rsassaPss && !hasUsualPssParameters(certificate)) {
    return faultOf(certificate, "is signed with RSA-PSS parameters that Go refuses: it needs SHA-256 or better, and a "
                                "salt as long as the hash");
  }
  if (std::ranges::find(accepted, algorithm) != accepted.end()) {
    return std::nullopt;
  }
  return faultOf(certificate, fmt::format("is signed with {}, which Go refuses", OBJ_nid2ln(algorithm)));
}

Finding checkNames(const Certificate& authority, const Names& dnsNames, const Names& ipAddresses) {
  const auto& constraints = authority.facts().nameConstraints;
  Names refused;
  for (const auto& name : dnsNames) {
    if (!constraints.allowsDnsName(name)) {
      refused.push_back(name);
    }
  }
  for (const auto& address : ipAddresses) {
    if (!constraints.allowsIp(address)) {
      refused.push_back(address);
    }
  }
  if (refused.empty()) {
    return std::nullopt;
  }
  return faultOf(authority, "has name constraints that exclude " + quote(join(refused)));
}

/// Where in a chain an authority stands, and for whom.
struct Position {
  std::size_t intermediatesBelow = 0;
  bool isAnchor = false;
  const Names& dnsNames;
  const Names& ipAddresses;
};

Finding checkAuthority(const Certificate& authority, const Position& position, WallTime now) {
  const auto& facts = authority.facts();
  if (!facts.isCa) {
    return faultOf(authority, "is not a CA: it lacks the basic constraint CA:TRUE");
  }
  if (!facts.allowsCertificateSigning) {
    return faultOf(authority, "has a key usage without keyCertSign");
  }
  if (auto fault = checkAlone(authority, now)) {
    return fault;
  }
  if (facts.maxPathLength && position.intermediatesBelow > *facts.maxPathLength) {
    return faultOf(authority, fmt::format("has a path length of {}, and {} intermediate CAs below it",
                                          *facts.maxPathLength, position.intermediatesBelow));
  }
  if (auto fault = checkNames(authority, position.dnsNames, position.ipAddresses)) {
    return fault;
  }
  return position.isAnchor ? std::nullopt : checkSignatureAlgorithm(authority);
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

/// Tries every way from a leaf to a root.
class ChainSearch {
public:
  ChainSearch(const Certificates& presented, const Certificates& roots, WallTime now)
      : presented_(presented), roots_(roots), now_(now), chain_{presented.front()} {}

  Result<Verified, Fault> run() {
    extend();
    if (best_) {
      return *best_;
    }
    if (firstFault_) {
      return *firstFault_;
    }
    const auto& top = unanchored_.value_or(chain_.front());
    return faultOf(top, fmt::format("is signed by an unknown authority, {}", quote(top.issuer())),
                   Kind::UnknownAuthority);
  }

private:
  void extend() {
    for (const auto& root : roots_) {
      consider(root, true);
    }
    for (const auto& intermediate : presented_) {
      consider(intermediate, false);
    }
  }

  void consider(const Certificate& candidate, bool isAnchor) {
    if (chain_.back().facts().issuerDer != candidate.facts().subjectDer ||
        std::ranges::find(chain_, candidate) != chain_.end() || ++signatureChecks_ > maxSignatureChecks ||
        !chain_.back().issuedBy(candidate)) {
      return;
    }
    const auto& leaf = presented_.front();
    const Position position{chain_.size() - 1, isAnchor, leaf.dnsNames(), leaf.ipAddresses()};
    // A root that a server presents, and that nobody trusts, is unknown whatever else is wrong with it.
    if (!isAnchor && candidate.isSelfSigned()) {
      return;
    }
    if (auto fault = checkAuthority(candidate, position, now_)) {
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

  const Certificates& presented_;
  const Certificates& roots_;
  WallTime now_;
  Certificates chain_;
  int signatureChecks_ = 0;
  std::optional<Verified> best_;
  Finding firstFault_;
  std::optional<Certificate> unanchored_;
};

} // namespace

Result<Verified, Fault> verifyServer(const Certificates& presented, const Certificates& roots, std::string_view host,
                                     WallTime now) {
  if (presented.empty()) {
    return Fault{Kind::Other, "there is no certificate"};
  }
  const auto& leaf = presented.front();
  if (auto fault = checkAlone(leaf, now)) {
    return *fault;
  }
  if (!leaf.covers(host)) {
    return nameMismatch(leaf, host);
  }
  if (std::ranges::find(roots, leaf) != roots.end()) {
    return Verified{{leaf}, leaf.notAfter()};
  }
  if (auto fault = checkSignatureAlgorithm(leaf)) {
    return *fault;
  }
  return ChainSearch(presented, roots, now).run();
}

Result<void, Fault> checkSigner(const Certificates& chain, const Names& dnsNames, const Names& ipAddresses,
                                WallTime now) {
  if (chain.empty()) {
    return Fault{Kind::Other, "there is no certificate"};
  }
  for (std::size_t index = 0; index < chain.size(); ++index) {
    const Position position{index, index + 1 == chain.size(), dnsNames, ipAddresses};
    if (auto fault = checkAuthority(chain[index], position, now)) {
      return *fault;
    }
  }
  return {};
}

} // namespace certkeeper::pki
