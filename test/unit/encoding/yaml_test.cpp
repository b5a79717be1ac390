#include "encoding/yaml.hpp"

#include "support/catch.hpp"
#include "support/result_value.hpp"

#include <rapidcheck.h>

namespace certkeeper {
namespace {

std::string repeat(const std::string& text, std::size_t times) {
  std::string repeated;
  while (times-- > 0) {
    repeated += text;
  }
  return repeated;
}

std::string aliasBomb(const std::string& seed, int levels) {
  auto text = "k0: &a0 " + seed + '\n';
  for (int level = 1; level <= levels; ++level) {
    text += fmt::format("k{0}: &a{0} [{1}]\n", level, repeat(fmt::format("*a{},", level - 1), 9));
  }
  return text;
}

} // namespace

TEST_CASE("YAML is typed as kubectl types it") {
  using namespace std::string_literals;
  const auto [yaml, json] = GENERATE(table<std::string, std::string>({
      {"", "null"},
      {"```yaml\na:\n-\u00A0b:\u00A0c\u00A0d\n\u00A0 e: 1\n```\n", "{\"a\":[{\"b\":\"c\u00A0d\",\"e\":1}]}"},
      {"[1, -2, 0640, 0x1F, 1_000, 1.5, 1e3, yes, Off, ~]", "[1,-2,416,31,1000,1.5,1000.0,true,false,null]"},
      {"['1', \"no\", !!str 2, 1.2.3, 2001-01-01, 12e, nan, -]",
       R"(["1","no","2","1.2.3","2001-01-01","12e","nan","-"])"},
      {"on: 1\n443:\nb: !!binary aGk=", R"({"443":null,"b":"hi","on":1})"},
      {"a: &x {b: 1, c: 1}\nd: {c: 2, <<: [*x, {b: 3, e: 3}]}", R"({"a":{"b":1,"c":1},"d":{"b":1,"c":2,"e":3}})"},
      {"\xEF\xBB\xBF---\r\na: |\r\n  x\r\n  y\r\n---\r\n# nothing\r\n", R"({"a":"x\ny\n"})"},
      {"\xFF\xFE-\0 \0\xE9\0\x3D\xD8\x11\xDD"s, "[\"\xC3\xA9\xF0\x9F\x94\x91\"]"},
      {"\xFE\xFF\0-\0 \x20\xAC"s, "[\"\xE2\x82\xAC\"]"},
      {"\t{\n\t\"a\":\"\\ud83d\\udd11\\/\"}", "{\"a\":\"\xF0\x9F\x94\x91/\"}"},
  }));
  CAPTURE(yaml);
  CHECK(dumpJson(parseYaml(yaml).value()) == json);
}

TEST_CASE("empty documents are left out") {
  CHECK(parseYamlDocuments("---\na: 1\n---\n---\nb: 2\n").value().size() == 2);
}

TEST_CASE("bad YAML, and YAML past a limit, is refused with the cause") {
  const auto [yaml, cause] = GENERATE(table<std::string, std::string>({
      {"a: 1\nb: \"open\nc: 2\n", "quoted scalar from line 2"},
      {"a:\n\tb: 1", "line 2: YAML is indented with spaces"},
      {"a: 1\nb: caf\xE9 x", "line 2: invalid trailing UTF-8 octet; save the file as UTF-8"},
      {"a: {{ .Values.a }}", "template"},
      {"a: &x [*x]", "alias \"x\""},
      {"a: &x 1\n---\nb: *x", "alias \"x\""},
      {"<<: 1", "mapping"},
      {"a: 1\n---\nb: 2", "2 YAML documents"},
      {repeat("[", 100'000), "limit of 100 levels"},
      {repeat("- ", 100'000), "limit of 100 levels"},
      {"a: &a " + repeat("[", 60) + repeat("]", 60) + "\nb: " + repeat("[", 60) + "*a", "limit of 100 levels"},
      {aliasBomb("x", 9), "limit of 500000 values"},
      {aliasBomb(repeat("x", 100'000), 3), "or 16 MiB"},
      {std::string(maxYamlBytes + 1, ' '), "limit of 8 MiB"},
  }));
  CAPTURE(cause);
  const auto parsed = parseYaml(yaml);
  REQUIRE(parsed.has_error());
  CHECK_THAT(parsed.error().message, Mentions(cause));
}

TEST_CASE("YAML is printed in kubectl's layout") {
  const std::string yaml = "a:\n- b: 1\n  c:\n  - \"\"\n  - \"true\"\n  - \"0640\"\n- - system:masters\n  - null\n"
                           "d:\n  e: {}\n  f: []\n\"y\": \"\\e[0m\\n\"\n";
  CHECK(dumpYaml(parseYaml(yaml).value()) == yaml);
}

TEST_CASE("any string survives being printed as YAML") {
  const std::vector<std::string> parts{
      "a", " ",    ":", "#", "-", "\n", "\"", "\\",   "ud83d", "'",        "no",
      "1", "null", "~", "*", "[", ",",  "\t", "\x7F", "=",     "\xC2\x85", "\xF0\x9F\x94\x91"};
  CHECK(rc::check([&parts] {
    std::string text;
    for (int count = *rc::gen::inRange(0, 6); count > 0; --count) {
      text += *rc::gen::elementOf(parts);
    }
    auto value = Json::object();
    value[text].push_back(text);
    RC_ASSERT(dumpJson(parseYaml(dumpYaml(value)).value()) == dumpJson(value));
  }));
}

TEST_CASE("a file that is endless, missing or a folder is named") {
  CHECK(readFile("/dev/zero", 8192).error().message == "the file /dev/zero is over the limit of 8 KiB");
  CHECK(readFile("/dev/null/x").error().message == "cannot read /dev/null/x: Not a directory");
  CHECK(readFile("/").error().message == "cannot read /: Is a directory");
}

} // namespace certkeeper
