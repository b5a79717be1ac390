#include "kube/framing.hpp"

#include "base/text.hpp"
#include "encoding/json.hpp"
#include "support/catch.hpp"
#include "support/result_value.hpp"

#include <rapidcheck.h>

namespace certkeeper::kube {
namespace {

std::string drawText(const std::string& alphabet) {
  return *rc::gen::scale(0.2, rc::gen::container<std::string>(rc::gen::elementOf(alphabet)));
}

/// A random value, and the same with its subtrees under `skip` made null.
std::pair<Json, Json> drawJson(int depth) {
  const auto shape = *rc::gen::resize(100, rc::gen::inRange(0, depth > 0 ? 5 : 2));
  if (shape < 2) {
    const auto scalar = shape == 0 ? Json(drawText("{}[]\":\\,s")) : Json("skip");
    return {scalar, scalar};
  }
  auto whole = shape == 2 ? Json::array() : Json::object();
  auto pruned = whole;
  for (const std::string key : {"sk", "skip", "skip\"", "z\"skip"}) {
    const auto [value, kept] = drawJson(depth - 1);
    if (whole.is_array()) {
      whole.push_back(value);
      pruned.push_back(kept);
    } else {
      whole[key] = value;
      pruned[key] = key == "skip" && value.is_structured() ? Json() : kept;
    }
  }
  return {whole, pruned};
}

} // namespace

TEST_CASE("the filter drops the named subtrees and nothing else, byte by byte") {
  CHECK(rc::check([] {
    const auto [whole, pruned] = drawJson(3);
    SubtreeFilter filter(std::vector<std::string>{"skip"});
    std::string kept;
    for (const char c : dumpJson(whole, *rc::gen::element(-1, 1))) {
      kept += filter.feed({&c, 1});
    }
    RC_ASSERT(dumpJson(parseJson(kept).value()) == dumpJson(pruned));
  }));
}

} // namespace certkeeper::kube
