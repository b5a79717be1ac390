#include <sys/syscall.h>
#include <unistd.h>

/// Preloaded ahead of libfaketime, which would shift a deadline on the monotonic clock by the wall clock's offset.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int timerfd_settime(int timer, int flags, const void* wanted, void* before) {
  return static_cast<int>(syscall(SYS_timerfd_settime, timer, flags, wanted, before));
}
