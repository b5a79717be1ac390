#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>

/// One state of the search: the cluster, two replicas, and what only the checker knows.
namespace certkeeper::model {

using Tick = std::uint8_t;
/// CAs are numbered from 1 as they are made.
using CaId = std::uint8_t;
using CaSet = std::uint8_t;

inline constexpr CaId maxCas = 8;
inline constexpr std::size_t maxTargets = 2;
inline constexpr Tick maxDelay = 2;

[[nodiscard]] constexpr CaSet only(CaId ca) { return ca == 0 ? 0 : static_cast<CaSet>(1U << (ca - 1U)); }

/// In the order of live reads.
enum Object : std::uint8_t { FirstTarget, SecondTarget, TlsSecret, CaSecret, NoObject };
using ObjectSet = std::uint8_t;

[[nodiscard]] constexpr ObjectSet only(Object object) { return static_cast<ObjectSet>(1U << object); }
inline constexpr ObjectSet bothSecrets = only(TlsSecret) | only(CaSecret);

enum class Holder : std::uint8_t { Nobody, Us, User };

struct Secret {
  /// As `Planner` numbers histories.
  std::uint32_t history = 0;
  Holder holder = Holder::Nobody;
  /// In the TLS Secret, the signer of the leaf.
  CaId signer = 0;
  CaId previous = 0;
  Tick leafIssued = 0;
  Tick leafEnd = 0;
  CaSet bundle = 0;
  /// The token of a rotation request, for the CA or the leaf that this Secret holds.
  std::uint8_t request = 0;
  bool externalSigner = false;
};

struct Target {
  /// `heldFor[n]` has been in the bundle for n ticks or more, without a break.
  std::array<CaSet, maxDelay + 1> heldFor{};
  bool exists = false;

  [[nodiscard]] CaSet bundle() const { return heldFor[0]; }
  void hold(CaSet bundle) {
    for (auto& held : heldFor) {
      held &= bundle;
    }
    heldFor[0] = bundle;
  }
  void age(Tick delay) {
    for (Tick ticks = delay; ticks > 0; --ticks) {
      heldFor[ticks] = heldFor[ticks - 1];
    }
  }
};

struct Objects {
  Secret tls;
  Secret ca;
  std::array<Target, maxTargets> targets;

  [[nodiscard]] Secret& secret(Object object) { return object == TlsSecret ? tls : ca; }
};

/// All that a replica plans from.
struct View {
  Objects objects;
  std::uint32_t rememberedHistory = 0;
  CaSet rememberedBundle = 0;
  bool rememberedExternalSigner = false;
  ObjectSet refused = 0;
  std::uint8_t unused = 0;
};

struct Write {
  /// Of a target, only `bundle`.
  Secret contents;
  Object object = NoObject;
  /// It brings a new CA or leaf.
  bool issues = false;
  /// Rules 1 and 4 let this leaf out early: nothing else would be there to serve.
  bool urgent = false;
  bool needsLiveTargets = false;
};

struct Replica {
  /// Between passes it keeps its memory, and how long it has seen each CA in each target.
  View view;
  Write pending;
  /// What this pass has read, and which of that it read in the order of rule 5.
  ObjectSet read = 0;
  ObjectSet readInOrder = 0;
  /// What has changed since it was read.
  ObjectSet outdated = 0;
  /// Targets that have changed more than once, or were replaced.
  ObjectSet skipped = 0;
  /// Targets that a fault has hit since this pass read them.
  ObjectSet overtaken = 0;
  /// It made the last move and is inside a pass, so any other move pauses it.
  bool running = false;
  std::array<std::uint8_t, 2> unused{};
};

/// How many of each may still happen.
struct Budget {
  static constexpr std::uint8_t unlimited = 255;

  std::uint8_t faults = 0;
  std::uint8_t crashes = 0;
  /// A pass is interrupted, for any length of time.
  std::uint8_t pauses = 0;
  /// A tick passes although no replica has caught up with its work.
  std::uint8_t stalls = 0;
};

struct Cluster {
  Objects objects;
  Objects backup;
  Budget budget;
  std::array<Tick, maxCas> caMadeAt{};
  /// A server may present a leaf from each CA until this tick.
  std::array<Tick, maxCas> servedUntil{};
  /// For each target, the CAs whose calls may fail for a reason that docs/guarantees.md names.
  std::array<CaSet, maxTargets> excused{};
  /// CAs that faults have taken out of every Secret of ours.
  CaSet forgotten = 0;
  ObjectSet damaged = 0;
  ObjectSet backedUp = 0;
  ObjectSet unwritable = 0;
  Tick now = 0;
  CaId casMade = 0;
  std::uint8_t requestsMade = 0;
  std::array<std::uint8_t, 3> unused{};
};

struct World {
  Cluster cluster;
  std::array<Replica, 2> replicas;
};

[[nodiscard]] constexpr std::uint64_t mix(std::uint64_t value) {
  value = (value ^ (value >> 30U)) * 0xBF58476D1CE4E5B9U;
  value = (value ^ (value >> 27U)) * 0x94D049BB133111EBU;
  return value ^ (value >> 31U);
}

template <class T>
[[nodiscard]] std::uint64_t hashOf(const T& value, std::uint64_t seed = 1) {
  static_assert(std::has_unique_object_representations_v<T>, "fill the padding with an `unused` member");
  std::array<std::uint64_t, (sizeof(T) + 7) / 8> words{};
  std::memcpy(words.data(), &value, sizeof(T));
  for (const auto word : words) {
    seed = mix(seed ^ word) + 0x9E3779B97F4A7C15U;
  }
  return seed;
}

/// The replicas are alike, so swapping them gives the same state.
[[nodiscard]] inline std::uint64_t identity(const World& world) {
  return hashOf(world.cluster, hashOf(world.replicas[0]) + hashOf(world.replicas[1]));
}

/// A rule is switched off by what the planner is given, or by how its steps are carried out.
enum class Disabled { Nothing = 0, TrustFirst = 1, RetireLast = 2, LeaveUnknownCas = 3, FreshReads = 5 };

struct Scenario {
  std::string name;
  Budget budget;
  /// Until this tick the replicas work undisturbed. At 0 the search starts from an empty cluster.
  Tick from = 0;
  Tick horizon = 0;
  /// The propagation delay, and how late an API server may be. All lifetimes are multiples of it.
  Tick delay = 1;
  std::size_t targets = 1;
  /// If not 0, servers reload within this time. Otherwise they may never.
  Tick retireAfter = 0;
  bool usersCa = false;
  /// The only fault is a request for a rotation.
  bool requestsOnly = false;
  Disabled disabled = Disabled::Nothing;

  [[nodiscard]] int renewBefore() const { return 2 * delay; }
  [[nodiscard]] int tlsValidity() const { return 4 * delay; }
  [[nodiscard]] int caRenewBefore() const { return 4 * delay; }
  [[nodiscard]] int caValidity() const { return (usersCa ? 64 : 8) * delay; }
  [[nodiscard]] ObjectSet allTargets() const { return static_cast<ObjectSet>((1U << targets) - 1); }
};

} // namespace certkeeper::model
