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
  using std::runtime_error::runtime_error;
};

/// The kind in which a call to the webhook may fail.
struct FailedCall : Violation {
  using Violation::Violation;
};

/// What can happen next, and what must hold.
class Model {
public:
  explicit Model(const Scenario& scenario) : scenario_(scenario), planner_(scenario) {}

  // moves.cpp
  [[nodiscard]] World start();
  /// Every move of the scenario, whether or not a given state allows it.
  [[nodiscard]] std::vector<Move> moves() const;
  /// False if the move is not possible, which leaves `world` spoilt.
  bool apply(World& world, Move move);

  // promise.cpp
  void checkSafety(World& world) const;
  /// With no more faults, pauses or crashes, the first pass mends what it can, and all comes to a sound rest.
  void checkLiveness(World world);

private:
  // replica.cpp
  bool act(World& world, Move move);
  void read(World& world, Replica& replica, Object object) const;
  const Decision& decide(World& world, Replica& replica);
  void write(World& world, Replica& replica, bool losesReply);
  void land(World& world, const Replica& writer);
  /// Runs a whole pass without a break.
  const Decision& runPass(World& world, Replica& replica);
  /// Tells the replicas' books that an object has a new version.
  void touch(World& world, Object object) const;

  // moves.cpp
  bool tick(World& world);
  void advance(World& world) const;
  bool inflict(World& world, Move move) const;
  void replace(World& world, ObjectSet objects, const Objects& with) const;

  // promise.cpp
  [[nodiscard]] bool isUrgent(const View& view, const Cluster& cluster, CaId signer) const;
  void publish(Cluster& cluster, ObjectSet excusedIn) const;
  void checkRest(const World& world, const Replica& replica, const Decision& decision);
  void checkMended(World world, std::size_t replica);

  const Scenario& scenario_;
  Planner planner_;
};

[[nodiscard]] inline bool has(ObjectSet set, Object object) { return (set & only(object)) != 0; }
[[nodiscard]] CaSet served(const Cluster& cluster);
void endPass(Replica& replica);

// describe.cpp
[[nodiscard]] std::string describe(Move move);
[[nodiscard]] std::string describe(const Cluster& cluster);
[[nodiscard]] std::string describeCas(CaSet cas);

} // namespace certkeeper::model
