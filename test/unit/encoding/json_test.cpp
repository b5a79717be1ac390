#include "encoding/json.hpp"

#include "support/catch.hpp"
#include "support/result_value.hpp"

namespace certkeeper {

TEST_CASE("a field of another shape reads as empty") {
  const auto value =
      parseJson(R"({"s":"x","i":-3,"f":1.5,"big":18446744073709551615,"b":true,"l":["a",1,"b"]})").value();
  CHECK(stringAt(value, {"s"}) == "x");
  CHECK(integerAt(value, {"i"}) == -3);
  CHECK(boolAt(value, {"b"}));
  CHECK(stringsAt(value, {"l"}) == std::vector<std::string>{"a", "b"});

  CHECK(at(value, {"s", "deeper"}).is_null());
  CHECK(at(value, {"l", "0"}).is_null());
  CHECK(stringAt(value, {"i"}).empty());
  CHECK_FALSE(integerAt(value, {"f"}));
  CHECK_FALSE(integerAt(value, {"big"}));
  CHECK_FALSE(boolAt(value, {"s"}));
  CHECK(itemsAt(value, {"s"}).empty());
  CHECK(membersAt(value, {"l"}).empty());
  CHECK(stringAt(Json(7, {"metadata", "name"})).empty());
}

TEST_CASE("JSON may nest to the limit and no further") {
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  CHECK(parseJson(nested(maxJsonDepth)).has_value());
  CHECK_THAT(parseJson(nested(maxJsonDepth + 1)).error().message, Mentions("256 levels"));
  CHECK(parseJson(R"("\")" + nested(1000) + '"').has_value());
}

TEST_CASE("JSON may have so many values and no more") {
  const auto zeros = [](std::size_t count) { return dumpJson(std::vector<int>(count)); };
  CHECK(parseJson(zeros(maxJsonValues)).has_value());
  CHECK_THAT(parseJson(zeros(maxJsonValues + 1)).error().message, Mentions("1000000 values"));
}

TEST_CASE("bad JSON is refused without being quoted") {
  CHECK(parseJson(R"({"key":"secret)").error().message == "invalid JSON at byte 15");
  CHECK(parseJson("1e999").has_error());
}

TEST_CASE("JSON is parsed as nlohmann/json parses it") {
  const std::string text = GENERATE(
      R"({"a":[1,-2,0.1,1e300,18446744073709551615,true,null,{},[]],"a\"\u00fc":{"b":"x\ny\ud83d\udd11","b":[[]]}})",
      " 7 ", "-0.5", R"("")", "[1,]", "{} x", "{}{}", "", R"("\ud800")", "\"\xFF\"", "\"\n\"", "01", "nul", "/**/1");
  const auto expected = Json::parse(text, nullptr, false);
  const auto parsed = parseJson(text);
  CHECK((parsed ? dumpJson(*parsed) : "refused") == (expected.is_discarded() ? "refused" : dumpJson(expected)));
}

TEST_CASE("a long string with escapes is parsed whole") {
  std::string text;
  for (int line = 0; line < 5000; ++line) {
    text += fmt::format("\"{}\"\n", line);
  }
  const Json value{{text, text}};
  CHECK(*parseJson(dumpJson(value)) == value);
}

TEST_CASE("bytes that are no UTF-8 can be written") { CHECK(dumpJson("a\xFF") == "\"a\xEF\xBF\xBD\""); }

} // namespace certkeeper
