#include "kube/labels.hpp"

#include "support/catch.hpp"
#include "support/result_value.hpp"

namespace certkeeper::kube {

TEST_CASE("a label selector matches as the API server's does") {
  const Labels labels{{"team", "shop"}, {"example.com/tier", "web"}, {"blank", ""}};
  for (const auto* text : {"", "team", "team=shop", " team == shop ", "team!=pki", "zone!=a", "!zone", "blank=",
                           "team in(pki, shop),example.com/tier notin (db)", "zone notin (a)", "blank in ()"}) {
    CAPTURE(text);
    CHECK(parseLabelSelector(text).value().matches(labels));
  }
  for (const auto* text : {"zone", "zone=", "team=", "team=pki", "team!=shop", "!team", "team,zone", "team in ()",
                           "zone in (a)", "team notin (a,shop)"}) {
    CAPTURE(text);
    CHECK_FALSE(parseLabelSelector(text).value().matches(labels));
  }
}

TEST_CASE("a mistake in a label selector is refused, and never selects more") {
  for (const auto* text : {",", "a,", "=b", "a b", "a=b c", "a===b", "!a=b", "!", "a in", "a in b", "a in (b",
                           "a in b)", "a in (b) c", "a in ((b))", "a>1", "a/b/c", "a=-", "{}"}) {
    CAPTURE(text);
    CHECK(parseLabelSelector(text).has_error());
  }
  for (const auto* text : {R"({"matchLabels":{"a b":"c"}})", R"({"matchExpressions":[{"key":"a","operator":"In"}]})",
                           R"({"matchExpressions":[{"key":"a","operator":"Exists","values":["b"]}]})",
                           R"({"matchExpressions":[{"key":"a","operator":"Gt","values":["1"]}]})"}) {
    CAPTURE(text);
    CHECK(readLabelSelector(parseJson(text).value()).has_error());
  }
}

TEST_CASE("both forms of a label selector read alike") {
  const auto object = parseJson(R"({"matchLabels": {"a": "1"}, "matchExpressions": [
      {"key": "b", "operator": "In", "values": ["1", "2"]}, {"key": "c", "operator": "NotIn", "values": ["3"]},
      {"key": "d", "operator": "Exists"}, {"key": "e", "operator": "DoesNotExist"}]})");
  CHECK(readLabelSelector(object.value()).value() == parseLabelSelector("a=1,b in (1,2),c!=3,d,!e").value());
}

} // namespace certkeeper::kube
