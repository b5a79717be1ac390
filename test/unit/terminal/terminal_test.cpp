#include "cli/terminal/output.hpp"
#include "cli/terminal/table.hpp"
#include "encoding/yaml.hpp"
#include "support/catch.hpp"

#include <cstdlib>
#include <fcntl.h>
#include <unistd.h>

using namespace certkeeper;
using namespace certkeeper::terminal;

TEST_CASE("columns line up by what is shown, and no line ends in a space") {
  const std::vector<Row> rows{{"NAME", "STATE", "NOTE"}, {"bücher", {"OK", Color::Green}, ""}, {"a\x1b[2J", "x", "y"}};
  CHECK(renderTable(rows, Style()) == "NAME       STATE   NOTE\n"
                                      "bücher     OK\n"
                                      "a\\x1b[2J   x       y\n");
  CHECK_THAT(renderTable(rows, Style(true)), Mentions("bücher     \x1b[32mOK\x1b[0m\n"));
  CHECK(renderTable({}, Style()).empty());
}

TEST_CASE("colour is for terminals whose user wants it") {
  const int screen = posix_openpt(O_RDWR | O_NOCTTY);
  const int file = open("/dev/null", O_WRONLY);
  const auto isColored = [](int descriptor, const char* noColor, const char* term) {
    setenv("NO_COLOR", noColor, 1);
    setenv("TERM", term, 1);
    return Style::of(descriptor).paint("x", Color::Red) != "x";
  };
  CHECK(isColored(screen, "", "xterm"));
  CHECK_FALSE(isColored(screen, "1", "xterm"));
  CHECK_FALSE(isColored(screen, "", "dumb"));
  CHECK_FALSE(isColored(file, "", "xterm"));
  close(screen);
  close(file);
}

TEST_CASE("JSON and YAML say the same, with control characters spelled out") {
  const Json document{{"list", {"a\x1b]0;title\a", "\xC2\x9B", 1}}, {"none", Json::array()}};
  const Json expected{{"list", {"a\\x1b]0;title\\x07", "\\xc2\\x9b", 1}}, {"none", Json::array()}};
  CHECK(parseJson(renderDocument(document, *parseOutputFormat("json")))->dump() == expected.dump());
  const auto yaml = renderDocument(document, *parseOutputFormat("YAML"));
  CHECK(yaml.starts_with("list:\n"));
  CHECK(parseYaml(yaml)->dump() == expected.dump());
  CHECK_THAT(parseOutputFormat("wide").error().message, Mentions("table, json or yaml"));
}

TEST_CASE("a word stays one word in a shell") {
  CHECK(shellWord("crd/a.example.com") == "crd/a.example.com");
  CHECK(shellWord("").size() == 2);
  CHECK(shellWord("$(id) it's") == R"x('$(id) it'\''s')x");
}
