#include "delivery/options.hpp"

#include "delivery/reload.hpp"
#include "support/catch.hpp"

#include <csignal>

namespace certkeeper::delivery {

TEST_CASE("a signal is a name or a number") {
  for (const auto* text : {"HUP", "sighup", " SIGHUP\n", "1"}) {
    CHECK(*parseSignal(text) == SIGHUP);
  }
  for (const auto* text : {"", "0", "-1", "65", "SIG", "HUPP", "1.0"}) {
    CHECK_THAT(parseSignal(text).error().message, Mentions("is not a signal"));
  }
}

TEST_CASE("a file mode is octal, and one that YAML made decimal is caught") {
  for (const auto* text : {"0640", "640", "0o640"}) {
    CHECK(*parseFileMode(text) == 0640);
  }
  for (const auto* text : {"", "rw-", "0", "4640", "0777", "0666", "256", "288", "384", "416", "420"}) {
    CAPTURE(text);
    CHECK(parseFileMode(text).has_error());
  }
}

TEST_CASE("a workload is spelled as for kubectl") {
  const auto [text, expected] = GENERATE(table<std::string, std::string>({
      {"deploy/web", "deployment ns/web"},
      {"Deployment.apps/web", "deployment ns/web"},
      {"statefulsets.v1.apps/a.b", "statefulset ns/a.b"},
      {"ds/web", "daemonset ns/web"},
      {"web", "is not KIND/NAME"},
      {"deployment/", "is not KIND/NAME"},
      {"deployment/other/web", "is not KIND/NAME"},
      {"pod/web", "cannot be restarted"},
      {"deployment.example.com/web", "cannot be restarted"},
  }));
  const auto parsed = parseWorkload(text, "ns");
  CHECK_THAT(parsed ? parsed->text() : parsed.error().message, Mentions(expected));
}

TEST_CASE("a reload URL is HTTP") {
  CHECK(*parseReloadUrl(" http://localhost:9/-/reload\n") == "http://localhost:9/-/reload");
  CHECK(parseReloadUrl("socks5://localhost").has_error());
  CHECK(parseReloadUrl("localhost:9/reload").has_error());
}

TEST_CASE("a pid is one positive number") {
  for (const auto* text : {"42", " 42\r\n", "42\n/var/lib/data\n"}) {
    CHECK(*parsePid(text) == 42);
  }
  for (const auto* text : {"", "0", "-1", "4 2", "42x", "4294967295"}) {
    CAPTURE(text);
    CHECK(parsePid(text).has_error());
  }
}

TEST_CASE("a reload needs all its flags") {
  CHECK(validate({.certDir = "d", .reloadSignal = 1, .reloadPidFile = "p"}).has_value());
  CHECK_THAT(validate({.certDir = "d", .reloadSignal = 1}).error().message, Mentions("needs --reload-pid-file"));
  CHECK_THAT(validate({.certDir = "d", .reloadPidFile = "p"}).error().message, Mentions("needs --reload-signal"));
  CHECK_THAT(validate({.reloadUrl = "u"}).error().message, Mentions("--reload-url needs --cert-dir"));
}

} // namespace certkeeper::delivery
