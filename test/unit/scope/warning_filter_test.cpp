#include "controllers/scope/warning_filter.hpp"

#include "support/catch.hpp"

namespace certkeeper::controllers {

TEST_CASE("an object's warning is repeated hourly, and a changed one is held back for 10 s") {
  WarningFilter filter;
  const auto admit = [&filter](const char* key, const char* message, Duration time) {
    return filter.admit(key, message, MonotonicTime(time));
  };
  CHECK(admit("shop/a", "refused", 0s));
  CHECK(admit("shop/b", "refused", 0s));
  CHECK_FALSE(admit("shop/a", "invalid", 9s));
  CHECK_FALSE(admit("shop/a", "refused", 59min));
  CHECK(admit("shop/a", "refused", 60min));
  CHECK(admit("shop/a", "invalid", 61min));
  filter.forget("shop/a");
  CHECK(admit("shop/a", "invalid", 61min));
}

} // namespace certkeeper::controllers
