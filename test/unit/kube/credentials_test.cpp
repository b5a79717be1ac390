#include "kube/credentials.hpp"

#include "support/catch.hpp"
#include "support/fake_loop.hpp"

#include <filesystem>
#include <fstream>
#include <unistd.h>

namespace certkeeper::kube {
namespace {

/// Credentials from a file, or from a script in that file, on a clock that the test moves.
struct Login {
  Login() { config.server.scheme = "http"; }
  ~Login() { std::filesystem::remove(file); }

  void save(const std::string& text) const { std::ofstream(file) << text; }

  void usePlugin(const std::string& script) {
    save(script);
    config.user.exec = ExecPlugin{.apiVersion = "v", .command = "sh", .arguments = {file}};
  }

  void open() {
    source = std::make_shared<CredentialSource>(loop, config);
    REQUIRE(source->reload().has_value());
  }

  Task<> ask(Duration timeout) {
    const auto answer = co_await source->current(timeout);
    answers.push_back(answer ? answer->authorization : answer.error().message);
  }

  std::string current(std::size_t callers = 1) {
    answers.clear();
    for (std::size_t i = 0; i < callers; ++i) {
      loop.spawn(ask(1h));
    }
    for (loop.advance(); answers.size() < callers; loop.advance(config.user.exec ? 1ms : 0ms)) {
      loop.context().run_one_for(5ms);
    }
    CHECK(answers == std::vector(callers, answers.front()));
    return answers.front();
  }

  test::FakeLoop loop;
  std::string file = std::filesystem::temp_directory_path() / fmt::format("certkeeper-login-{}", getpid());
  Config config;
  std::shared_ptr<CredentialSource> source;
  std::vector<std::string> answers;
};

/// Its token is its process id, so each run has another.
constexpr auto issuingScript =
    R"(echo "{kind: ExecCredential, apiVersion: v, status: {token: t$$, expirationTimestamp: '2030-01-01T01:00:00Z'}}")";

} // namespace

TEST_CASE_METHOD(Login, "a token file is read again after 50 s, or at once when refused") {
  save("\xEF\xBB\xBFone\r\n");
  config.user.token.file = file;
  open();
  save("two");
  loop.advance(49s);
  CHECK(current() == "Bearer one");
  loop.advance(1s);
  CHECK(current() == "Bearer two");

  save("three");
  source->reject({"Bearer one", nullptr});
  CHECK(current() == "Bearer two");
  source->reject({"Bearer two", nullptr});
  CHECK(current() == "Bearer three");

  save(GENERATE("", "two\nlines"));
  loop.advance(50s);
  CHECK(current() == "Bearer three");
}

TEST_CASE_METHOD(Login, "a plugin runs once for all callers, and again at expiry or when refused") {
  usePlugin(issuingScript);
  open();
  const auto first = current(3);
  CHECK(first.starts_with("Bearer t"));
  loop.advance(30min);
  CHECK(current() == first);
  source->reject({first, nullptr});
  const auto second = current();
  CHECK(second != first);
  loop.advance(30min);
  CHECK(current() != second);
}

TEST_CASE_METHOD(Login, "a plugin that hangs is killed at its limit") {
  usePlugin(GENERATE("sleep 1000", "exec >&-; sleep 1000"));
  open();
  loop.spawn(ask(5s));
  loop.spawn(ask(40s));
  loop.advance(29s);
  CHECK(answers == std::vector<std::string>{"the exec plugin \"sh\" has not answered yet"});
  loop.advance(2s);
  CHECK(answers.back() == "the exec plugin \"sh\" did not finish within 30s");
}

TEST_CASE_METHOD(Login, "a plugin's failure is named, and not remembered") {
  const auto [script, cause] = GENERATE(table<std::string, std::string>({
      {"exit 3", "exit status 3"},
      {"kill -9 $$", "signal 9"},
      {"exec yes", "limit of 1 MiB"},
      {"echo secret", "printed no ExecCredential"},
      {"echo '{kind: ExecCredential, apiVersion: w}'", "apiVersion \"w\""},
      {"echo '{kind: ExecCredential, apiVersion: v, status: {clientKeyData: secret}}'", "must print status.token"},
      {"echo '{kind: ExecCredential, apiVersion: v, status: {token: secret, expirationTimestamp: soon}}'", "RFC 3339"},
  }));
  usePlugin(script);
  open();
  CHECK_THAT(current(), Mentions(cause) && !Mentions("secret"));
  save(issuingScript);
  CHECK(current().starts_with("Bearer t"));
}

} // namespace certkeeper::kube
