#include "metrics/similar_lines.hpp"

#include "support/catch.hpp"

#include <rapidcheck.h>

namespace certkeeper::metrics {

TEST_CASE("lines come out as they went in") {
  CHECK(rc::check("whatever they have in common", [] {
    const auto line = rc::gen::container<std::string>(rc::gen::elementOf(std::string("ab{}, ")));
    SimilarLines lines;
    std::string pushed;
    std::string popped;
    for (const auto& each : *rc::gen::container<std::vector<std::string>>(rc::gen::scale(0.1, line))) {
      lines.push(each + '\n');
      pushed += each + '\n';
      if (*rc::gen::arbitrary<bool>()) {
        lines.popInto(popped);
      }
    }
    while (!lines.empty()) {
      lines.popInto(popped);
    }
    RC_ASSERT(popped == pushed);
  }));
}

TEST_CASE("a repeated name or label takes one byte") {
  SimilarLines lines;
  lines.push("ready{issuer=\"ca\",name=\"a\",namespace=\"hooks\"} 1\n");
  const auto first = lines.storedBytes();
  lines.push("ready{issuer=\"ca\",name=\"b\",namespace=\"hooks\"} 1\n");
  CHECK(lines.storedBytes() - first == 4 + std::string_view("name=\"b\",").size());
}

} // namespace certkeeper::metrics
