#pragma once

#include "planner.hpp"

#include <stdexcept>
#include <utility>

namespace certkeeper::model {

struct Move {
  enum class Kind : std::uint8_t {
    // Of a replica.
    Read,
    Plan,
    Write,
    WriteAndLoseReply,
    Crash,
    // Of the world.
    PassTime,
    Join,
    Delete,
    Wipe,
    Forbid,
    Request,
    SwapCa,
    SwapCaBack,
    BackUp,
    // The second half of a fault.
    Restore,
    Recreate,
    Permit,
  };

  Kind kind = Kind::PassTime;
  std::uint8_t replica = 0;
  ObjectSet objects = 0;
};

/// The promise does not hold. This ends the search.
struct Violation : std::runtime_error {
  Violation(Breach kind, const std::string& message) : std::runtime_error(message), breach(kind) {}

  Breach breach;
};

/// What can happen next, and what must hold.
class Model {
public:
  explicit Model(const Scenario& scenario) : scenario_(scenario), planner_(scenario) {}

  // moves.cpp
  [[nodiscard]] World start();
  /// Every move of the scenario, whether or not a given state allows it.
  [[nodiscard]] std::vector<Move> moves() const;
  /// Rules out most of the moves that are not possible, which saves copying the state for them.
  [[nodiscard]] bool mayApply(const World& world, Move move) const;
  /// Takes a move that `mayApply` allows. False if it is not possible after all, which leaves `world` spoilt.
  bool apply(World& world, Move move);

  // promise.cpp
  void checkSafety(World& world) const;
  /// With no more faults, pauses or crashes, the first pass mends what it can, and all comes to a sound rest.
  void checkLiveness(World& world);

private:
  // replica.cpp
  void act(World& world, Move move);
  void read(World& world, Replica& replica, Object object) const;
  const Decision& decide(World& world, Replica& replica);
  void write(World& world, Replica& replica, bool losesReply);
  void land(World& world, Replica& writer);
  /// Runs a whole pass without a break.
  const Decision& runPass(World& world, Replica& replica);
  /// Runs passes until nothing changes. True if every certificate is then sound, with no switch pending.
  bool runToRest(World& world);
  /// Tells the replicas' books that an object has a new version.
  void touch(World& world, Object object) const;

  // moves.cpp
  bool tick(World& world);
  void advance(World& world) const;

  // faults.cpp
  void addFaults(std::vector<Move>& moves) const;
  [[nodiscard]] bool costsFault(Move move) const;
  bool inflict(World& world, Move move) const;
  void join(World& world) const;
  void replace(World& world, ObjectSet objects, const Objects& with) const;
  void disturb(World& world, Object holder, bool replaced) const;

  // promise.cpp
  [[nodiscard]] ObjectSet urgentFor(const View& view, const Cluster& cluster, CaId signer) const;
  [[nodiscard]] ObjectSet notWaitedFor(const Cluster& cluster, const Replica& writer) const;
  void publish(Cluster& cluster, Certificate certificate, ObjectSet excusedIn) const;
  void hold(Cluster& cluster, const Replica& writer) const;
  void countWrite(Cluster& cluster, const Write& write) const;
  void checkRest(const World& world, const Replica& replica, const Decision& decision);
  void checkBound(const Cluster& cluster) const;
  void checkMended(World world, std::size_t replica);

  const Scenario& scenario_;
  Planner planner_;
};

/// The CAs from which some server may present a leaf.
[[nodiscard]] CaSet served(const Cluster& cluster);
void endPass(Replica& replica);

// describe.cpp
[[nodiscard]] std::string describe(Move move, const World& world);
[[nodiscard]] std::string describe(const Cluster& cluster);
[[nodiscard]] std::string describeObjects(ObjectSet objects);
[[nodiscard]] std::string describeCas(CaSet cas);

} // namespace certkeeper::model
