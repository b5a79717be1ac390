#include "controllers/certificates/fair_semaphore.hpp"

#include "support/catch.hpp"

namespace certkeeper::controllers {

TEST_CASE("a turn passes to the next in line, and to an urgent key first") {
  FairSemaphore turns(1);
  CHECK(turns.take("shop/a", false));
  CHECK(turns.take("shop/a", false));
  CHECK_FALSE(turns.take("shop/b", false));
  CHECK_FALSE(turns.take("shop/b", false));
  CHECK_FALSE(turns.take("shop/c", true));
  CHECK_FALSE(turns.release("shop/b"));

  CHECK(turns.release("shop/a") == "shop/c");
  CHECK_FALSE(turns.take("shop/a", false));
  CHECK(turns.take("shop/c", true));
  CHECK(turns.release("shop/c") == "shop/b");
  CHECK(turns.release("shop/b") == "shop/a");
  CHECK_FALSE(turns.release("shop/a"));
  CHECK(turns.take("shop/d", false));
}

TEST_CASE("one namespace's urgent keys do not starve another's") {
  FairSemaphore turns(1);
  CHECK(turns.take("busy/a", true));
  for (const auto* key : {"busy/b", "busy/c", "busy/d"}) {
    CHECK_FALSE(turns.take(key, true));
  }
  CHECK_FALSE(turns.take("quiet/a", false));

  CHECK(turns.release("busy/a") == "busy/b");
  CHECK(turns.release("busy/b") == "quiet/a");
  CHECK(turns.release("quiet/a") == "busy/c");
}

} // namespace certkeeper::controllers

TEST_CASE("workers keep every key thread busy, and some stay free") {
  CHECK(certkeeper::controllers::workersForKeys(8, 1) == 2);
  CHECK(certkeeper::controllers::workersForKeys(8, 2) == 4);
  CHECK(certkeeper::controllers::workersForKeys(8, 8) == 6);
  CHECK(certkeeper::controllers::workersForKeys(1, 8) == 1);
}
