#include "base/interned.hpp"

#include "support/catch.hpp"

#include <map>
#include <optional>

namespace certkeeper {

TEST_CASE("equal strings are stored once, until the last copy goes") {
  const auto before = Interned::count();
  std::optional<Interned> first(std::string("shop/interned"));
  {
    const Interned second("shop/interned");
    auto third = second;
    CHECK(first->view().data() == third.view().data());
    third = "shop/another";
    first.reset();
    CHECK(Interned::count() == before + 2);
    CHECK(second == "shop/interned");
  }
  CHECK(Interned::count() == before);
}

TEST_CASE("interned strings sort as their text does, and are found by it") {
  const std::string withNull("a\0b", 3);
  const std::map<Interned, int, std::less<>> numbers{{"b", 3}, {withNull, 2}, {"", 0}, {"a", 1}};
  for (int expected = 0; const auto& [key, number] : numbers) {
    CHECK(number == expected++);
  }
  CHECK(numbers.find(withNull)->second == 2);
  CHECK(numbers.begin()->first.empty());
}

} // namespace certkeeper
