#include "controllers/scope/settings.hpp"

#include "support/catch.hpp"

namespace certkeeper::controllers {

TEST_CASE("excluded namespaces are read as people list them") {
  const std::string text = GENERATE("a,b", " a, b,\r\n", "a\nb\n", "- a\n- b", R"(["a", 'b'])",
                                    "\xEF\xBB\xBF"
                                    "a b");
  CAPTURE(text);
  const auto edit = parseLiveSettings({{"excludedNamespaces", text}});
  CHECK(edit.mistake.empty());
  CHECK(edit.settings.excludedNamespaces == std::set<std::string, std::less<>>{"a", "b"});
}

TEST_CASE("a bad setting is refused by its key") {
  const auto [key, text] = GENERATE(table<std::string, std::string>({{"logLevel", "loud"},
                                                                     {"loglevel", "debug"},
                                                                     {"excludedNamespaces", "Team_A"},
                                                                     {"loadBalancerClasses", "a: b"},
                                                                     {"loadBalancerClasses", "[unclosed"},
                                                                     {"loadBalancerClasses", "just words"}}));
  Json data;
  data[key] = text;
  CHECK_THAT(parseLiveSettings(data).mistake, Mentions(key));
}

TEST_CASE("a mistake hides no excluded namespace") {
  const auto edit = parseLiveSettings({{"a", "b"}, {"excludedNamespaces", "Team_A, b"}});
  CHECK_THAT(edit.mistake, Mentions("is not a known setting"));
  CHECK(edit.settings.excludedNamespaces.contains("b"));
}

TEST_CASE("a mistake in one class hides no other") {
  const auto edit = parseLiveSettings({{"loadBalancerClasses", "a: typo\nb: arn:aws:iam::1:server-certificate/b"}});
  CHECK_THAT(edit.mistake, Mentions("typo"));
  CHECK(edit.settings.loadBalancerClasses.contains("b"));
}

TEST_CASE("ARNs of any partition are accepted, and other text is not") {
  CHECK(*parseArns(" arn:aws-cn:acm:cn-north-1:1:certificate/a , arn:aws:iam::1:server-certificate/b\n") ==
        "arn:aws-cn:acm:cn-north-1:1:certificate/a,arn:aws:iam::1:server-certificate/b");
  const std::string bad = GENERATE("", ",", "arn:aws:acm", "arn:::::", "arn::acm:r:1:c/a",
                                   "arn:aws:acm:r:1:", "arn:aws:acm:r:1:c a", "aws:acm:r:1:c:d");
  CAPTURE(bad);
  CHECK(parseArns(bad).has_error());
}

} // namespace certkeeper::controllers
