#pragma once

#include "issuer/request.hpp"
#include "rotation/plan.hpp"
#include "secrets/derived.hpp"
#include "secrets/parse_cache.hpp"
#include "secrets/stored.hpp"

#include <functional>
#include <limits>

/// Turns what is in the cluster into the planner's facts, and keeps the certificates and keys behind them.
namespace certkeeper::secrets {

struct SecretView {
  /// Null if it does not exist.
  const SecretData* secret = nullptr;
  /// Why it cannot be read, in words that follow its name.
  std::string unreadable;
  bool writable = true;
};

/// Every reconcile parses every bundle, so another namespace may add only this much to what certificates put there.
inline constexpr std::size_t maxForeignBytes = std::size_t{64} * 1024;

/// How long a target can delay a switch, unless its controller knows better who asked for it.
[[nodiscard]] rotation::Gate gateOf(const Spec& spec, const targets::Name& target);

struct TargetView {
  targets::Name name;
  /// Null if it cannot be read.
  const std::vector<targets::ClientConfig>* configs = nullptr;
  std::string unreadable;
  bool writable = true;
  /// How long a CA that is in an endpoint's bundle has been there.
  std::function<Duration(const targets::ClientConfig&, const rotation::Fingerprint&)> heldFor;
  /// How many certificates its annotation asks for.
  std::size_t certificates = 0;
  bool borrowed = false;
  bool ownsField = false;
  std::optional<rotation::Gate> gate;
  /// A larger bundle is not parsed.
  std::size_t maxBundleBytes = std::numeric_limits<std::size_t>::max();
};

/// What a probe saw a server present.
struct ServerView {
  std::string name;
  /// Empty if this process has never reached it.
  pki::Certificates chain;
};

/// What a controller knows of a certificate besides its Secrets and targets.
struct Surroundings {
  /// The name and the annotations of its ServingCertificate, if it has one.
  std::string resource;
  StringMap annotations;
  /// Empty if probing is on and has no result yet.
  std::optional<std::vector<ServerView>> servers = std::vector<ServerView>();
  std::optional<WallTime> deliveredUntil;
  /// The certificates that share the CA, and our name among them.
  std::shared_ptr<const rotation::Members> members;
  std::string self;
  /// The certificate that is about to create the CA Secret if that is missing. Empty if there is none.
  std::string caExpectedFrom;
};

/// The input of `observe`. It points into objects that must outlive that call.
struct Snapshot {
  SecretView ca;
  SecretView tls;
  /// Those that do not exist are left out.
  std::vector<TargetView> targets;
  /// The objects that call our server and are not targets.
  std::vector<TargetView> callers;
  Surroundings surroundings;
  /// False for a mere reader, such as `status`, whose settings need not be the controller's.
  bool comparesSettings = false;
  rotation::ProcessMemory memory;
  /// The PEM of the roots in `memory`.
  std::string_view rememberedBundle;
  /// The Secrets that hold the keystores' passwords, by name. A mere reader leaves them out.
  std::map<std::string, SecretView> passwords;
};

/// A leaf with its intermediates, as a server presents it.
struct ServingPair {
  pki::Certificates chain;
  std::optional<pki::PrivateKey> key;
};

struct Observation {
  rotation::Observed facts;
  std::map<rotation::Fingerprint, pki::Certificate> roots;
  std::map<rotation::Fingerprint, issuer::Pair> signers;
  ServingPair leaf;
  /// The stored key, if the spec keeps it for the next leaf.
  std::optional<pki::PrivateKey> keptKey;
  DerivedFacts derived;
  /// `State::pair` of each Secret, for a write that keeps the pair.
  std::string caPair;
  std::string tlsPair;
  /// The state annotation of a CA Secret that another certificate owns.
  std::optional<State> ownersState;
  /// For each slot of each target, the index of its endpoint.
  std::vector<std::vector<std::size_t>> configsOf;
  /// Warnings that do not affect the plan.
  std::vector<rotation::Notice> notices;

  [[nodiscard]] std::string pem(const rotation::Bundle& bundle) const;
  /// Those of `roots` to which a client can build a path from this presented chain.
  [[nodiscard]] pki::Certificates anchorsOf(const pki::Certificates& chain) const;
};

[[nodiscard]] Observation observe(const Spec& spec, const Snapshot& snapshot, WallTime now, ParseCache& cache);
[[nodiscard]] Observation observe(const Spec& spec, const Snapshot& snapshot, WallTime now);

} // namespace certkeeper::secrets
