#include "base/packed.hpp"

#include "base/time.hpp"
#include "support/catch.hpp"

#include <rapidcheck.h>

#include <map>
#include <set>

namespace certkeeper {
namespace {

struct PackedSample {
  enum class Colour { Red, Green };

  std::vector<std::string> texts;
  std::map<std::pair<std::string, int>, std::set<std::uint64_t>> nested;
  std::int64_t number = 0;
  bool flag = true;
  Colour colour = Colour::Red;
  std::optional<WallTime> time;
  std::optional<std::string> setByDefault = "default";
  std::shared_ptr<const int> shared;

  bool operator==(const PackedSample&) const = default;
};

} // namespace

TEST_CASE("what is packed unpacks as it was") {
  CHECK(rc::check([](const std::vector<std::string>& texts, const decltype(PackedSample::nested)& nested,
                     std::int64_t number, bool flag) {
    PackedSample sample{texts, nested, number, flag};
    if (flag) {
      sample.colour = PackedSample::Colour::Green;
      sample.time = WallTime(Duration(number));
      sample.setByDefault.reset();
      sample.shared = std::make_shared<const int>(1);
    }
    RC_ASSERT(Packed(sample).unpack() == sample);
  }));
}

TEST_CASE("a digest, and text that nearly is one, keep their exact spelling") {
  const std::string text =
      GENERATE("00ff00ff00ff00ff", "00FF00FF00FF00FF", "00ff00ff00ff00ff0", "00ff00ff00ff00fg", "00ff");
  CHECK(Packed(text).unpack() == text);
  const std::pair repeated(std::vector<std::string>{text, "other", text, "", "other"}, MonotonicTime::min());
  CHECK(Packed(repeated).unpack() == repeated);
}

} // namespace certkeeper
