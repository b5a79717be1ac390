#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

/// One state of the search: the cluster, the replicas, and what only the checker knows.
namespace certkeeper::model {

using Tick = std::uint8_t;
/// CAs are numbered from 1 as they are made.
using CaId = std::uint8_t;
using CaSet = std::uint8_t;

inline constexpr CaId maxCas = 8;
inline constexpr CaSet allCas = 0xFF;
inline constexpr std::size_t maxTargets = 2;
inline constexpr std::size_t maxProcesses = 2;
inline constexpr Tick maxDelay = 2;

[[nodiscard]] constexpr CaSet only(CaId ca) { return ca == 0 ? 0 : static_cast<CaSet>(1U << (ca - 1U)); }

/// The owner makes the CA, unless that is the user's. The member shares it.
enum Certificate : std::uint8_t { Owner, Member };

[[nodiscard]] constexpr Certificate otherThan(Certificate one) { return one == Owner ? Member : Owner; }

/// In the order of live reads. All but the CA Secret are holders.
enum Object : std::uint8_t { FirstTarget, SecondTarget, TlsSecret, MemberSecret, CaSecret, NoObject };
using ObjectSet = std::uint8_t;

inline constexpr std::array holders{FirstTarget, SecondTarget, TlsSecret, MemberSecret};
inline constexpr std::array allObjects{FirstTarget, SecondTarget, TlsSecret, MemberSecret, CaSecret};

[[nodiscard]] constexpr ObjectSet only(Object object) { return static_cast<ObjectSet>(1U << object); }
[[nodiscard]] constexpr bool has(ObjectSet set, Object object) { return (set & only(object)) != 0; }
[[nodiscard]] constexpr bool isTarget(Object object) { return object < TlsSecret; }
[[nodiscard]] constexpr Object secretOf(Certificate one) { return one == Owner ? TlsSecret : MemberSecret; }

inline constexpr ObjectSet allTargets = only(FirstTarget) | only(SecondTarget);
inline constexpr ObjectSet bothSecrets = only(TlsSecret) | only(CaSecret);

enum class Keeper : std::uint8_t { Nobody, Owner, Member, User };

[[nodiscard]] constexpr Keeper asKeeper(Certificate one) { return one == Owner ? Keeper::Owner : Keeper::Member; }

struct Secret {
  /// As `Planner` numbers histories.
  std::uint32_t history = 0;
  Keeper keeper = Keeper::Nobody;
  /// In a TLS Secret, the signer of the leaf.
  CaId signer = 0;
  CaId previous = 0;
  Tick leafIssued = 0;
  Tick leafEnd = 0;
  CaSet bundle = 0;
  /// The token of a rotation request, for the CA or the leaf that this Secret holds.
  std::uint8_t request = 0;
  bool externalSigner = false;

  [[nodiscard]] bool exists() const { return keeper != Keeper::Nobody; }
};

/// A set of CAs, and how long each has been in it.
struct TimedCas {
  /// `heldFor[n]` has been in the set for n ticks or more, without a break.
  std::array<CaSet, 2 * maxDelay + 1> heldFor{};

  [[nodiscard]] CaSet bundle() const { return heldFor[0]; }
  [[nodiscard]] int ticksOf(CaId ca) const {
    int ticks = 0;
    for (const auto held : std::span(heldFor).subspan(1)) {
      ticks += (held & only(ca)) != 0 ? 1 : 0;
    }
    return ticks;
  }
  void hold(CaSet bundle) {
    for (auto& held : heldFor) {
      held &= bundle;
    }
    heldFor[0] = bundle;
  }
  /// Times beyond `limit` are not told apart.
  void age(int limit) {
    for (auto ticks = static_cast<std::size_t>(limit); ticks > 0; --ticks) {
      heldFor[ticks] = heldFor[ticks - 1];
    }
  }
};

struct Holder : TimedCas {
  bool exists = false;
};

struct Objects {
  std::array<Secret, 2> tls;
  /// A self-signed certificate has one Secret. This is then how a member reads it, with the successor as `signer`.
  Secret ca;
  std::array<Holder, maxTargets> targets;

  [[nodiscard]] Secret& secret(Object object) { return object == CaSecret ? ca : tls[object - TlsSecret]; }
  [[nodiscard]] const Secret& secret(Object object) const { return object == CaSecret ? ca : tls[object - TlsSecret]; }
  [[nodiscard]] bool exists(Object object) const {
    return isTarget(object) ? targets[object].exists : secret(object).exists();
  }
};

/// A `rotation::Member`, as `Planner` numbers them.
using Report = std::uint16_t;
inline constexpr Report unreported = 0;
/// The certificate does not sign with the CA.
inline constexpr Report takesNoPart = 1;
/// The process keeps no other certificate.
inline constexpr Report alone = 2;

/// All that a replica plans from, besides the other certificate's report.
struct View {
  Objects objects;
  std::uint32_t rememberedHistory = 0;
  /// The successor of a self-signed certificate whose Secret is absent, and its history.
  std::uint32_t unstoredHistory = 0;
  CaId unstored = 0;
  /// What `reconcile::ArrivalClock` times: the roots that have yet to sign, and those of them in the TLS Secret.
  TimedCas arrived;
  TimedCas inOwnBundle;
  /// The roots that had arrived when the member joined.
  CaSet arrivedBeforeJoin = 0;
  CaSet rememberedBundle = 0;
  bool rememberedExternalSigner = false;
  ObjectSet refused = 0;
  Certificate certificate = Owner;

  [[nodiscard]] const Secret& tls() const { return objects.tls[certificate]; }
};

enum class Issues : std::uint8_t { Nothing, Ca, Leaf };

struct Write {
  /// Of a target, only `bundle`.
  Secret contents;
  Object object = NoObject;
  Issues issues = Issues::Nothing;
  /// The holders that need not trust this leaf yet: rules 1 and 4 let it out early, or a fault came too late to stop
  /// it.
  ObjectSet excusedIn = 0;
  bool needsLiveTargets = false;
};

/// The reconciles of one certificate in one process.
struct Replica {
  /// Between passes it keeps its memory, and how long it has seen each CA in each holder.
  View view;
  Write pending;
  /// What it last told the other certificate of its process.
  Report report = unreported;
  /// What this pass has read, and which of that it read in the order of rule 5.
  ObjectSet read = 0;
  ObjectSet readInOrder = 0;
  /// What has changed since it was read.
  ObjectSet outdated = 0;
  /// Holders that were replaced, and targets that have changed more than once.
  ObjectSet skipped = 0;
  /// Holders that a fault has hit since this pass read them.
  ObjectSet overtaken = 0;
  /// Holders that a fault has hit since the reads behind `report`.
  ObjectSet misreported = 0;
  /// It made the last move and is inside a pass, so any other move pauses it.
  bool running = false;
  std::array<std::uint8_t, 3> unused{};
};

/// How many of each may still happen.
struct Budget {
  static constexpr std::uint8_t unlimited = 255;

  std::uint8_t faults = 0;
  std::uint8_t crashes = 0;
  /// A pass is interrupted, for any length of time.
  std::uint8_t pauses = 0;
  /// A tick passes although the replicas have not caught up with their work.
  std::uint8_t stalls = 0;
};

struct Cluster {
  Objects objects;
  Objects backup;
  Budget budget;
  /// The `ca.crt` that each certificate's Pods have. It outlasts the Secret.
  std::array<Holder, 2> mounted;
  std::array<Tick, maxCas> caMadeAt{};
  /// A server of each certificate may present a leaf from each CA until this tick.
  std::array<std::array<Tick, maxCas>, 2> servedUntil{};
  /// For each holder, the CAs whose calls may fail for a reason that docs/guarantees.md names.
  std::array<CaSet, holders.size()> excused{};
  /// For each certificate, the CAs that are in neither its own Secret nor the CA's through no fault of ours.
  std::array<CaSet, 2> forgotten{};
  /// Holders that nobody uses before their first bundle.
  ObjectSet unwritten = 0;
  /// Holders that a fault has hit, until they have had the newest CA for the delay.
  ObjectSet recovering = 0;
  ObjectSet damaged = 0;
  ObjectSet backedUp = 0;
  ObjectSet unwritable = 0;
  Tick now = 0;
  CaId casMade = 0;
  std::uint8_t requestsMade = 0;
  /// Writes to the member's Secret that are not renewals, if the scenario counts them.
  std::uint8_t memberWrites = 0;
  bool memberExists = false;

  [[nodiscard]] Holder& holder(Object object) {
    return isTarget(object) ? objects.targets[object] : mounted[object - TlsSecret];
  }
  [[nodiscard]] const Holder& holder(Object object) const {
    return isTarget(object) ? objects.targets[object] : mounted[object - TlsSecret];
  }
};

struct World {
  Cluster cluster;
  /// Process by process, with one for each certificate.
  std::array<Replica, 2 * maxProcesses> slots;
  std::uint8_t processes = 0;
  std::uint8_t certificates = 0;

  [[nodiscard]] std::span<Replica> replicas() { return {slots.data(), std::size_t{processes} * certificates}; }
  [[nodiscard]] std::span<const Replica> replicas() const {
    return {slots.data(), std::size_t{processes} * certificates};
  }
  [[nodiscard]] std::size_t indexOf(const Replica& replica) const {
    return static_cast<std::size_t>(&replica - slots.data());
  }
  /// The other certificate's replica in the same process.
  [[nodiscard]] Replica& siblingOf(const Replica& replica) { return slots[indexOf(replica) ^ 1U]; }
  [[nodiscard]] bool hasStarted(const Replica& replica) const {
    return replica.view.certificate == Owner || cluster.memberExists;
  }
};

[[nodiscard]] constexpr std::uint64_t mix(std::uint64_t value) {
  value = (value ^ (value >> 30U)) * 0xBF58476D1CE4E5B9U;
  value = (value ^ (value >> 27U)) * 0x94D049BB133111EBU;
  return value ^ (value >> 31U);
}

/// Each word is mixed apart from the others, so that the processor can work on several at once.
template <class T>
[[nodiscard]] std::uint64_t hashOf(const T& value, std::uint64_t seed = 1) {
  static_assert(std::has_unique_object_representations_v<T>, "fill the padding with an `unused` member");
  std::array<std::uint64_t, (sizeof(T) + 7) / 8> words{};
  std::memcpy(words.data(), &value, sizeof(T));
  std::uint64_t sum = mix(seed);
  std::uint64_t position = 0;
  for (const auto word : words) {
    position += 0x9E3779B97F4A7C15U;
    sum += mix(word ^ position);
  }
  return mix(sum);
}

/// The processes are alike, so swapping them gives the same state.
[[nodiscard]] inline std::uint64_t identity(const World& world) {
  std::uint64_t sum = 0;
  std::uint64_t process = 1;
  for (const auto& replica : world.replicas()) {
    process = hashOf(replica, process);
    if (replica.view.certificate + 1 == world.certificates) {
      sum += process;
      process = 1;
    }
  }
  return hashOf(world.cluster, sum);
}

} // namespace certkeeper::model
