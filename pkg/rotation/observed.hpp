#pragma once

#include "rotation/history.hpp"
#include "rotation/reason.hpp"

#include <set>
#include <vector>

/// All that the planner knows, as plain facts: no keys, no PEM and no cluster objects.
namespace certkeeper::rotation {

/// Whose a Secret is.
enum class Owner {
  /// It does not exist.
  Nobody,
  /// A placeholder that is free to fill.
  Blank,
  Us,
  User,
  /// A CA Secret that another certkeeper certificate keeps.
  OtherCertificate,
  /// It cannot be read, or has a newer format.
  Unknown,
};

struct Root {
  Fingerprint id;
  WallTime notAfter{};
};

/// A CA whose key is at hand.
struct Signer {
  Fingerprint id;
  Root root;
  /// When its whole chain is valid.
  WallTime notBefore{};
  WallTime notAfter{};
};

struct Leaf {
  Fingerprint id;
  /// Empty where they are not known.
  Fingerprint signer;
  Root root;
  /// When its whole chain is valid.
  WallTime notBefore{};
  WallTime notAfter{};
  bool keyMatches = true;
  bool missesName = false;
  /// Its validity or algorithm is not the spec's.
  std::optional<Reason> offSpec;
};

struct SecretFacts {
  Owner owner = Owner::Nobody;
  /// False while writes to it are refused or held back.
  bool writable = true;
  /// Why what it holds is of no use, in words that follow its name. It matters only if we may not replace it.
  std::string defect;
  /// Of an unknown owner: only a person can change that.
  bool misconfigured = false;

  /// Of a Secret that is ours, or another certificate's.
  CaHistory history;
  /// The rest is of a Secret that is ours.
  std::set<Fingerprint> bundle;
  /// Its bundle holds junk, or its records are missing or describe other contents.
  bool needsRewrite = false;
};

struct CaFacts : SecretFacts {
  std::optional<Signer> signer;
  std::optional<Signer> previous;
  bool holdsKey = false;
  bool holdsPreviousKey = false;
  /// The renewal window of the other certificate that keeps it.
  Duration ownersRenewBefore{};
};

struct TlsFacts : SecretFacts {
  std::optional<Leaf> leaf;
  /// Of another's leaf: the CAs that its Secrets publish for it. Empty if its root is unknown, or only in a target.
  std::vector<Root> published;
  /// A CA whose key another tool left in this Secret.
  std::optional<Signer> strayCa;
  bool strayCaMaySign = true;
  /// As recorded: it was last written with another CA Secret, or under other keys, than the spec's.
  bool otherLayout = false;
  /// As recorded: the signer was not ours.
  bool externalSigner = false;
  /// As recorded: the servers that hold up a retirement.
  std::vector<std::string> heldBy;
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

/// One bundle of a target. A webhook configuration has one for each of our webhooks.
struct BundleField {
  std::vector<TrustedCa> cas;
  bool needsRewrite = false;
};

/// A target that exists, or may exist.
struct Target {
  std::string name;
  std::vector<BundleField> fields;
  /// Why its calls cannot be made to work. It has no slots if it cannot be read, or if nothing in it points at us.
  std::string defect;
  /// Only a person can mend the defect.
  bool misconfigured = false;
  bool writable = true;
  /// It is in another namespace, so it holds nothing up.
  bool foreign = false;
  /// It calls a name that our stored leaf lacks.
  bool callsMissingName = false;
};

/// A rotation asked for by annotation.
struct Request {
  enum class Kind { Leaf, Ca };

  Kind kind = Kind::Leaf;
  /// Stands for the kind and the token.
  std::string id;
  bool force = false;
  std::optional<Duration> retireAfter;
};

/// What probes have seen of the servers.
struct Servers {
  /// Probing is on, but has no result yet.
  bool unknown = false;
  /// The names of the servers whose leaf needs each root.
  std::map<Fingerprint, std::vector<std::string>> dependents;
};

/// What one process carries from a plan to the next. The rules hold without it; with it, a running process also
/// outlives the loss of both Secrets and the bundle at once.
struct ProcessMemory {
  CaHistory history;
  bool externalSigner = false;
  /// A leaf of this spec's validity and algorithm has been seen. One that differs since is a newer replica's.
  bool sawLeafMatchingSpec = false;
  /// The same for the CA Secret's name and the TLS Secret's keys.
  bool sawOwnLayout = false;
  std::optional<WallTime> otherLayoutSince;
  /// How often we have taken a retired root out of a target, by root and target.
  std::map<std::pair<Fingerprint, std::string>, int> removals;
  /// The TLS Secret was last seen as the user's; and since when it has been gone.
  bool usersLeaf = false;
  std::optional<WallTime> usersLeafGoneAt;

  bool operator==(const ProcessMemory&) const = default;
};

struct Observed {
  CaFacts ca;
  TlsFacts tls;
  std::vector<Target> targets;
  /// The roots whose certificate is at hand, so that they can be put in a bundle.
  std::set<Fingerprint> available;
  std::vector<Request> requests;
  Servers servers;
  /// The end of the leaf that is in the server's files, if we write any.
  std::optional<WallTime> deliveredUntil;
  ProcessMemory memory;
};

} // namespace certkeeper::rotation
