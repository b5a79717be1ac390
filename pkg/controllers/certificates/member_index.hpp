#pragma once

#include "async/loop.hpp"
#include "rotation/plan.hpp"

#include <functional>

namespace certkeeper::controllers {

/// The certificates that share each CA, with what each has told the others. Both are named by their keys.
class MemberIndex {
public:
  using Wake = std::function<void(const std::string& certificate)>;

  MemberIndex(async::Loop& loop, Wake wake) : loop_(loop), wake_(std::move(wake)) {}

  /// The others wait for a member from the moment that it joins, so it must then be reconciled, and report.
  void join(const std::string& ca, const std::string& certificate);
  void leave(const std::string& ca, const std::string& certificate);

  /// For `Surroundings::members`. Null unless several certificates have joined.
  [[nodiscard]] std::shared_ptr<const rotation::Members> membersOf(const std::string& ca) const;
  /// Call this with each plan of a member.
  void report(const std::string& ca, const std::string& certificate, const rotation::Plan& plan);
  /// Call this for a member that cannot be reconciled. `holder` names the Secret that it leaves behind. If that is
  /// empty, nobody waits for it.
  void reportStuck(const std::string& ca, const std::string& certificate, const std::string& holder);

private:
  struct Times {
    MonotonicTime joinedAt{};
    /// The root that it is to switch to, and when it first reported that. A tenant can make its certificate start
    /// afresh, which must not start its bounded wait again.
    Interned nextRoot;
    MonotonicTime sawNextRootAt{};
  };

  struct Group {
    std::map<Interned, Times, std::less<>> joined;
    /// Those of them that hold the CA's bundle, or have not reported yet.
    std::shared_ptr<rotation::Members> members = std::make_shared<rotation::Members>();
    std::set<Interned, std::less<>> waiting;
    /// Set while there is news that the waiting have not been woken for.
    async::Timer lateWake;
  };

  void store(const std::string& ca, const std::string& certificate, std::optional<rotation::Member> member);
  void wakeWaitingLater(Group& group);
  void wakeWaiting(Group& group, const std::string& except) const;

  async::Loop& loop_;
  Wake wake_;
  /// The certificate of each CA that has only one. Most have, and need no `Group`.
  std::map<Interned, Interned, std::less<>> alone_;
  std::map<std::string, Group> groups_;
};

} // namespace certkeeper::controllers
