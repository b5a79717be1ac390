#include "async/cpu_limit.hpp"

#include "support/catch.hpp"

namespace certkeeper::async {

TEST_CASE("the CPU quota, rounded up, limits the threads") {
  CHECK(threadsWithin(16, "5000 100000\n") == 1);
  CHECK(threadsWithin(16, "100000 100000\n") == 1);
  CHECK(threadsWithin(16, "100001 100000\n") == 2);
  CHECK(threadsWithin(16, "150000 50000\n") == 3);
}

TEST_CASE("there are 1 to 8 threads, and no more than cores") {
  CHECK(threadsWithin(2, "400000 100000\n") == 2);
  CHECK(threadsWithin(64, "3200000 100000\n") == 8);
  CHECK(threadsWithin(64, "max 100000\n") == 8);
  CHECK(threadsWithin(0, "") == 1);
  CHECK(threadsWithin(4, "0 100000\n") == 1);
}

TEST_CASE("a cpu.max without a readable quota limits nothing") {
  for (const auto* text : {"max 100000\n", "", "100000", "100000 0", "-1 100000", "100000 x", "1 2 3"}) {
    CAPTURE(text);
    CHECK(threadsWithin(4, text) == 4);
  }
}

} // namespace certkeeper::async
