#pragma once

#include "pki/bundle.hpp"
#include "pki/issue.hpp"
#include "secrets/observe.hpp"

namespace certkeeper::secrets {

static_assert(rotation::backdatedBy == pki::backdate);

/// The work of one `observe`: the targets first, then the CA Secret, then the TLS Secret, whose CA may be in either.
class Observer {
public:
  Observer(const Spec& spec, const Snapshot& snapshot, WallTime now, ParseCache& cache)
      : spec_(spec), snapshot_(snapshot), now_(now), cache_(cache) {}

  [[nodiscard]] Observation observe() &&;

private:
  // observe.cpp
  const pki::Certificates& certificatesIn(std::string_view text);
  void offer(const pki::Certificates& roots);
  void warn(rotation::Notice::Phase phase, std::string code, std::string message);
  [[nodiscard]] std::string caOwner() const { return spec_.caKey(); }
  void observeRequests(const StringMap& annotations, const std::string& object);
  void observeServers();

  // observe_targets.cpp
  rotation::BundleField observeField(const TargetView& view, const targets::ClientConfig& config,
                                     rotation::Target& target);
  void observeTarget(const TargetView& view);
  void warnIfNearlyFull(const TargetView& view, const rotation::Target& target, const std::vector<std::size_t>& ours);
  void observeCaller(const TargetView& view);

  // observe_secrets.cpp
  /// Reads what both Secrets have in common. Returns null if the Secret is absent, blank or not for us to use.
  const SecretData* open(const SecretView& view, const rotation::SecretKeys& keys, rotation::SecretFacts& facts,
                         std::optional<State>& state);
  void readRecords(std::string_view bundle, const std::optional<State>& state, const pki::Certificates& held,
                   rotation::SecretFacts& facts);
  rotation::Signer addSigner(const pki::Certificate& certificate, const pki::PrivateKey& key,
                             std::string_view chainText, std::string_view bundleText);
  [[nodiscard]] std::string whyCannotSign(const rotation::Signer& signer) const;
  void compareSettings(const SecretData& secret, rotation::SecretFacts& facts) const;
  void warnIfLabelIsLost(const SecretData& secret, const pki::Certificate& subject, bool madeByUs);
  [[nodiscard]] rotation::Owner ownerOfCa(const SecretData& secret, const std::optional<State>& state,
                                          const std::optional<pki::Certificate>& subject) const;
  void observeCa();
  void observePreviousCa(const SecretData& secret);
  void observeTls();
  [[nodiscard]] bool isFromOurCa(const pki::Certificate& leaf) const;
  [[nodiscard]] bool isOurLeaf(const pki::Certificate& leaf, const std::optional<State>& state) const;
  void observeStrayCa(const SecretData& secret);

  // self_signed.cpp
  [[nodiscard]] std::optional<rotation::Signer> successorIn(const SecretData& secret);
  /// Fills in the CA's facts from the TLS Secret, which has been observed.
  void observeSelfSigned();

  // observe_leaf.cpp
  rotation::Leaf leafFacts(const pki::Certificates& chain);
  void observeOurLeaf(const SecretData& secret, const pki::Certificate& certificate, const std::optional<State>& state);
  void observeUsersLeaf(const SecretData& secret, const pki::Certificate& certificate);
  /// Returns the chain from the leaf to a root in either Secret or in a target, or nothing if there is none.
  pki::Certificates findRoot(const SecretData& secret, const pki::Certificate& certificate,
                             std::vector<rotation::Root>& published);
  [[nodiscard]] std::vector<rotation::Root> rootsToPublish(pki::Certificates bundle, const pki::Certificate& anchor);
  /// If the leaf serves some hosts and not others, this returns nothing, and sets a defect on the targets that fail.
  [[nodiscard]] std::string whyCannotServe(const pki::Certificates& anchored);

  // observe_extras.cpp
  void observeFormats();
  /// Reports a password that cannot be read.
  std::optional<std::string> readPassword(const Password& source, std::string_view format);
  void observeKeptKey();
  void observeCaConstraints();
  /// Empty if the CA's name constraints allow all our names.
  [[nodiscard]] std::string whyNamesAreRefused(const pki::Certificate& ca) const;

  const Spec& spec_;
  const Snapshot& snapshot_;
  WallTime now_;
  ParseCache& cache_;
  Observation result_;
  pki::Certificates inCaSecret_;
  pki::Certificates inTargets_;
  /// The names that the API server verifies, each with the index of a target that calls it.
  std::set<std::pair<std::string, std::size_t>> calledHosts_;
  /// Some target is a ConfigMap, whose readers may call any of our names.
  bool hasReaders_ = false;
};

[[nodiscard]] inline rotation::Root rootOf(const pki::Certificate& certificate) {
  return {certificate.fingerprint(), certificate.notAfter()};
}
[[nodiscard]] pki::Certificates operator+(pki::Certificates left, const pki::Certificates& right);
[[nodiscard]] bool among(const pki::Certificates& certificates, const pki::Certificate& wanted);
/// Cuts `chain` after its last member that is one of `anchors`, if there is one.
bool cutAtAnchor(pki::Certificates& chain, const pki::Certificates& anchors);
/// When all of the chain is valid.
[[nodiscard]] std::pair<WallTime, WallTime> validityOf(const pki::Certificates& chain);

} // namespace certkeeper::secrets
