#pragma once

#include "rotation/history.hpp"
#include "rotation/members.hpp"
#include "rotation/reason.hpp"

#include <memory>
#include <set>
#include <vector>

namespace certkeeper::rotation {

// All that the planner knows of the cluster, as plain facts: no keys, no PEM and no Kubernetes objects.

/// Our certificates are valid from this long before they are issued, since Go allows no clock skew.
inline constexpr Duration backdatedBy = 1h;

/// The most roots that we put in a bundle, besides those in use.
inline constexpr std::size_t maxTrusted = 128;

/// Who owns a Secret.
enum class Owner {
  /// The Secret does not exist.
  Nobody,
  /// It is a placeholder that we may fill.
  Blank,
  Us,
  User,
  /// It is a CA Secret that another certkeeper certificate owns.
  OtherCertificate,
  /// It cannot be read, or has a newer format.
  Unknown,
};

struct Root {
  Fingerprint id;
  WallTime notAfter{};
};

/// A CA whose key we have. It is a root, or an intermediate under one.
struct Signer {
  Fingerprint id;
  Root root;
  /// The period in which its whole chain is valid.
  WallTime notBefore{};
  WallTime notAfter{};
};

struct Leaf {
  Fingerprint id;
  /// These two are empty if the leaf's CA is not known.
  Fingerprint signer;
  Root root;
  /// The period in which its whole chain is valid.
  WallTime notBefore{};
  WallTime notAfter{};
  bool keyMatches = true;
  bool missesName = false;
  /// Set if its validity, its key algorithm or its profile is not the one in the spec.
  std::optional<Reason> offSpec;
  /// It has none of the names that the targets call, so replacing it can make no call fail.
  bool servesNoCall = false;
};

struct SecretFacts {
  Owner owner = Owner::Nobody;
  /// False while writes to it are refused or backed off.
  bool writable = true;
  /// Why its contents are of no use, in words that follow its name. This matters only if we may not replace them.
  std::string defect;
  /// The owner is `Unknown`, and stays so until a person acts.
  bool misconfigured = false;
  /// Set if we or another certificate own it.
  CaHistory history;
  /// The roots in its `ca.crt`, if we or another certificate own it.
  std::set<Fingerprint> bundle;
  /// We own it, and its bundle holds junk, or its state annotation is missing or describes other contents.
  bool needsRewrite = false;
  /// We own it, and its stored settings, or the values of its labels or annotations, are not those of our spec,
  /// which this process has not applied yet.
  bool otherSettings = false;
};

struct CaFacts : SecretFacts {
  std::optional<Signer> signer;
  std::optional<Signer> previous;
  bool holdsKey = false;
  bool holdsPreviousKey = false;
  /// How long before the CA expires its owner renews it.
  Duration ownersRenewBefore{};
  /// It is the TLS Secret of a certificate that is a CA, so only that certificate ever writes it.
  bool isTlsSecret = false;
  /// Set if our CA no longer matches the spec.
  std::optional<Reason> offSpec;
};

struct TlsFacts : SecretFacts {
  std::optional<Leaf> leaf;
  /// The CAs that the user's Secrets publish for the user's own leaf. Empty if neither Secret holds its root.
  std::vector<Root> published;
  /// Why a Go server cannot load the user's own leaf as it is stored, although we can read it.
  std::string unloadable;
  /// A CA whose key another tool left in this Secret.
  std::optional<Signer> strayCa;
  bool strayCaMaySign = true;
  /// Its last writer used another CA Secret, or other data keys, than our spec names.
  bool otherLayout = false;
  /// Its state annotation says that the CA Secret was not ours.
  bool externalSigner = false;
  /// Its state annotation names these servers as holding up a retirement.
  std::vector<std::string> heldBy;
  /// It has a truststore that cannot get a new root, for want of the password.
  bool truststoreIsStuck = false;
};

/// A CA in a target's bundle.
struct TrustedCa {
  enum class Maker { Stranger, Us, OtherCertificate };

  Fingerprint id;
  WallTime notBefore{};
  WallTime notAfter{};
  Maker maker = Maker::Stranger;
  /// How long we have seen it there without a break. Empty if it is in a shape that the API server skips.
  std::optional<Duration> heldFor;
};

/// One `caBundle` of a target. A webhook configuration has one for each webhook that calls our server.
struct BundleField {
  std::vector<TrustedCa> cas;
  bool needsRewrite = false;
};

/// How long a holder of the bundle can delay a switch. That depends on who asked for it.
enum class Gate {
  /// It is cluster-scoped or in our namespace, and is waited for as long as rule 4 allows.
  Required,
  /// The CA's owner named it in another namespace. It is waited for during two propagation delays.
  Bounded,
  /// It opted in from another namespace, and is not waited for.
  None,
};

/// A target that exists, or that cannot be read.
struct Target {
  /// Whether it is in another namespace.
  [[nodiscard]] bool foreign() const { return gate != Gate::Required; }

  std::string name;
  /// Empty if it cannot be read, or if nothing in it calls our server.
  std::vector<BundleField> fields;
  /// Why its calls cannot be made to work.
  std::string defect;
  /// The defect stays until a person acts.
  bool misconfigured = false;
  bool writable = true;
  Gate gate = Gate::Required;
  /// It calls a name that our stored leaf lacks.
  bool callsMissingName = false;
  /// Other certificates may put their CAs in it, and those of a user look like any stranger's.
  bool shared = false;
  /// Our field manager owns the bundle, and that would block another manager's server-side apply.
  bool ownsField = false;
  /// It is somebody else's trust store, which did not ask for our CA. No retirement of ours clears its CAs.
  bool borrowed = false;
};

/// A rotation that an annotation asks for.
struct Request {
  enum class Kind { Leaf, Ca };

  Kind kind = Kind::Leaf;
  /// It is made from the kind and the annotation's value.
  std::string id;
  bool force = false;
  std::optional<Duration> retireAfter;
};

/// What probes have seen of the servers.
struct Servers {
  /// Probing is on, but has no result yet.
  bool unknown = false;
  /// For each root, the servers that present a leaf from it.
  std::map<Fingerprint, std::vector<std::string>> dependents;
};

/// What one process carries from a plan to the next. The rules hold without it. With it, a running process also
/// survives the loss of both Secrets and the bundle at once, and does not fight the other replicas of a rolling
/// upgrade.
struct ProcessMemory {
  CaHistory history;
  bool externalSigner = false;
  /// We have seen a leaf with our validity and algorithm, so one that differs now is from a newer replica.
  bool sawLeafMatchingSpec = false;
  /// The same for the CA Secret's name and the TLS Secret's data keys.
  bool sawOwnLayout = false;
  std::optional<WallTime> otherLayoutSince;
  /// We have seen or written our own settings, labels and annotations in each Secret, and do not insist on them again.
  bool appliedCaSettings = false;
  bool appliedTlsSettings = false;
  /// How often we have taken a retired root out of a target, by root and target.
  std::map<std::pair<Fingerprint, std::string>, int> removals;
  /// The targets from which we have removed unknown CAs for being too many. If they come back, somebody needs them.
  std::set<std::string> thinnedTargets;
  /// The TLS Secret was the user's when we last saw it.
  bool usersLeaf = false;
  std::optional<WallTime> usersLeafGoneAt;

  bool operator==(const ProcessMemory&) const = default;
};

/// How long this process has known of a root that has yet to sign our leaf.
struct Arrival {
  Duration seenFor{};
  /// How long it has been in the TLS Secret's bundle without a break, if it is there.
  Duration heldFor{};
};

struct Observed {
  CaFacts ca;
  TlsFacts tls;
  std::vector<Target> targets;
  /// The objects that call our server and are not targets. We never write them.
  std::vector<Target> callers;
  /// The roots that we can put in a bundle: we have their certificate, and the API server can parse it.
  std::set<Fingerprint> available;
  std::vector<Request> requests;
  Servers servers;
  /// When the leaf in the server's files expires, if we write such files.
  std::optional<WallTime> deliveredUntil;
  ProcessMemory memory;
  /// A root that is not listed counts as having arrived when it was made.
  std::map<Fingerprint, Arrival> arrivals;
  /// The certificates that share our CA, if this process keeps several. We are the one named `self`.
  std::shared_ptr<const Members> members;
  std::string self;
  /// The time of the plan, on the clock that `members` use.
  MonotonicTime monotonicNow{};
  /// The certificate that is about to create the CA Secret if that is missing. Empty if there is none.
  std::string caExpectedFrom;
};

} // namespace certkeeper::rotation
