#pragma once

#include "async/loop.hpp"
#include "targets/name.hpp"

#include <map>

namespace certkeeper::reconcile {

/// Lets the workers of one process take turns at a target that several certificates share, so that their writes do not
/// conflict. It only saves requests: a lock expires, and every write is still guarded by the target's version.
class TargetLocks {
public:
  explicit TargetLocks(async::Loop& loop) : loop_(loop), released_(loop) {}

  /// `holder` is any address that stands for the caller.
  Task<> lock(targets::Name name, const void* holder);
  void unlock(const targets::Name& name, const void* holder);

private:
  struct Lock {
    const void* holder = nullptr;
    MonotonicTime expiresAt;
  };

  async::Loop& loop_;
  async::Condition released_;
  std::map<targets::Name, Lock> locks_;
};

} // namespace certkeeper::reconcile
