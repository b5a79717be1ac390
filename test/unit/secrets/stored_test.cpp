#include "secrets/stored.hpp"

#include "support/facts.hpp"

using namespace certkeeper;
using namespace certkeeper::rotation;
using namespace certkeeper::rotation::fixtures;

namespace {

/// Clusters hold text like this. Never change it: every release must read it.
constexpr std::string_view formatOneSample =
    R"({"authorities":{"aa":{"activeSince":"2030-01-04T00:00:00.000Z","addedAt":"2030-01-01T00:00:00.250Z",)"
    R"("forcedOut":true,"forcesSwitch":true,"leavesUntil":"2030-01-03T00:00:00.000Z","longestLeaf":"150d",)"
    R"("notAfter":"2031-01-01T00:00:00.000Z","retireBy":"2030-01-06T00:00:00.000Z","retired":true,)"
    R"("retiresOthersAfter":"0s","swept":true,"switchedAt":"2030-01-05T00:00:00.000Z"}},)"
    R"("certificate":"bb","externalCa":"hook-ca","heldBy":["pod-1"],"layout":"hook-ca/tls.crt",)"
    R"("renewBefore":"121d16h",)"
    R"("requests":{"ca-2bd806c97f0e00af":"2030-01-02T00:00:00.000Z"},"root":"aa","signer":"cc",)"
    R"("tlsSecret":"hook-tls","version":1})";

} // namespace

TEST_CASE("format 1 is read, field by field, and survives a round trip") {
  const CaRecord record{.addedAt = start + 250ms,
                        .notAfter = start + 365 * day,
                        .longestLeaf = 150 * day,
                        .leavesUntil = start + 2 * day,
                        .activeSince = start + 3 * day,
                        .switchedAt = start + 4 * day,
                        .retireBy = start + 5 * day,
                        .retired = true,
                        .forcedOut = true,
                        .retiresOthersAfter = 0s,
                        .forcesSwitch = true,
                        .swept = true};
  const CaHistory history{{{"aa", record}}, {{requestId(Request::Kind::Ca, "alice"), start + day}}};
  const State state{1, "bb", history, "hook-tls", 365 * day / 3, "cc", "aa", "hook-ca/tls.crt", "hook-ca", {"pod-1"}};
  CHECK(decodeState(formatOneSample) == state);
  CHECK(decodeState(encodeState(state)) == state);
  CHECK(encodeState({}) == R"({"version":1})");
}

TEST_CASE("a damaged state is no state") {
  for (const auto* text :
       {"", "null", "[]", "{}", R"({"version":0})", R"({"version":"1"})", R"({"version":1,"root":7})",
        R"({"version":1,"authorities":{"a":[]}})", R"({"version":1,"requests":{"a":"today"}})",
        R"({"version":1,"authorities":{"a":{"retired":1}}})", R"({"version":1,"heldBy":[1]})"}) {
    CAPTURE(text);
    CHECK_FALSE(decodeState(text));
  }
  for (std::size_t length = 0; length < formatOneSample.size(); ++length) {
    REQUIRE_FALSE(decodeState(formatOneSample.substr(0, length)));
  }
  CHECK_FALSE(decodeState(std::string(100'000, '[') + std::string(100'000, ']')));
}

TEST_CASE("an unknown field is skipped, and of a newer format only the version is read") {
  CHECK(decodeState(R"({"version":1,"later":{"a":1}})") == State());
  CHECK(decodeState(R"({"version":2,"authorities":"new shape"})") == State{.version = 2});
}

TEST_CASE("copies of a history merge to the same, in either order") {
  const CaHistory early{{{"a", {.addedAt = start, .longestLeaf = 2h, .retireBy = start + 1h}}}, {{"r", start}}};
  const CaHistory late{
      {{"a", {.addedAt = start + 1s, .switchedAt = start, .retireBy = start + 2h, .retired = true}}, {"b", {}}},
      {{"r", start + 1s}}};
  auto [one, other] = std::pair(early, late);
  one.merge(late);
  other.merge(early);
  CHECK(one == other);
  CHECK(*one.find("a") ==
        CaRecord{.addedAt = start, .longestLeaf = 2h, .switchedAt = start, .retireBy = start + 1h, .retired = true});
}

TEST_CASE("only the annotations that we read are kept") {
  const Json annotations{{rotateCaAnnotation, "1"}, {"certkeeper.dev/junk", "2"}, {"example.com/other", "3"}};
  CHECK(ourAnnotations({{"metadata", {{"annotations", annotations}}}}) == StringMap{{rotateCaAnnotation, "1"}});
}

TEST_CASE("annotations ask for rotations") {
  const auto requests = *requestsIn({{rotateLeafAnnotation, "force"}, {rotateCaAnnotation, " force\n"}});
  REQUIRE(requests.size() == 2);
  CHECK(requests[0].id != requests[1].id);
  CHECK(requests[1].id == requestId(Request::Kind::Ca, "force"));
  CHECK_FALSE((requests[1].force || requests[1].retireAfter));
  CHECK(requestsIn({{rotateCaAnnotation, " "}})->empty());
}

TEST_CASE("a token carries its options") {
  CHECK(tokenFor({}, "a") == "a");
  CHECK(tokenFor({.force = true, .retireAfter = 4s}, "a") == "a,retire-after=4s,force=true");
  const auto request = requestsIn({{rotateCaAnnotation, "a, force=true, b=c, retire-after=4s"}})->front();
  CHECK((request.force && request.retireAfter == 4s));
  CHECK_THAT(requestsIn({{rotateCaAnnotation, "a,retire-after=soon"}}).error().message,
             Mentions(rotateCaAnnotation) && Mentions("soon"));
  for (const std::string misspelt :
       {"retire_after=1s", "retireAfter=1s", "--retire-after=1s", "force", "Force=true", "b retire-after=1s"}) {
    CHECK_THAT(requestsIn({{rotateCaAnnotation, "a," + misspelt}}).error().message, Mentions(misspelt));
  }
  CHECK_FALSE(requestsIn({{rotateCaAnnotation, "2026, forced by audit,force=false"}})->front().force);
}
