#include "runtime/event_recorder.hpp"

#include "support/scripted_client.hpp"

namespace certkeeper::runtime {

struct RecorderFixture {
  void record(const std::string& note = "note") {
    recorder.record({{kube::resources::secret, "ns", "tls"}, "uid", Event::Type::Warning, "Held", "Rotate", note});
  }

  Task<> flush() {
    co_await recorder.flush(2s);
    flushed = true;
  }

  test::FakeLoop loop;
  test::ScriptedClient client{loop};
  EventRecorder recorder{loop, client, "pod"};
  bool flushed = false;
};

TEST_CASE_METHOD(RecorderFixture, "an Event fits what the API server demands") {
  record("\x1b" + std::string(2000, 'x'));
  auto call = client.answer("create");
  CHECK(call.path == "/apis/events.k8s.io/v1/namespaces/ns/events");
  CHECK(call.body["eventTime"] == "2030-01-01T00:00:00.000000Z");
  CHECK(call.body["regarding"]["uid"] == "uid");
  CHECK(stringAt(call.body, {"note"}).size() == 1024);
  CHECK(stringAt(call.body, {"note"}).starts_with("\\x1b"));
  CHECK_FALSE(call.body.contains("series"));

  recorder.record({{kube::resources::validatingWebhookConfiguration, "", "Odd:Name"}});
  call = client.answer("create");
  CHECK(kube::namespaceOf(call.body) == "default");
  CHECK(kube::isDnsSubdomain(kube::nameOf(call.body)));
}

TEST_CASE_METHOD(RecorderFixture, "repeats become a series that is updated once a minute") {
  record();
  const auto name = kube::nameOf(client.answer("create").body);
  record();
  CHECK(client.answer("patch").path.ends_with(name));
  record();
  record();
  loop.advance(59s);
  CHECK(client.pending("patch") == 0);
  loop.advance(1s);
  SECTION("updated") { CHECK(client.answer("patch").body["series"]["count"] == 4); }
  SECTION("made again if it has expired") {
    client.refuse("patch", test::notFound);
    CHECK(client.answer("create").body["series"]["count"] == 4);
  }
  loop.advance(10min);
  record();
  CHECK(kube::nameOf(client.answer("create").body) != name);
}

TEST_CASE_METHOD(RecorderFixture, "an Event is retried while that can help, and holds up no other") {
  record("first");
  record("second");
  client.refuse("create", test::unreachable);
  CHECK(client.answer("create").body["note"] == "second");
  loop.advance(1s);
  SECTION("it had landed") { client.refuse("create", test::alreadyExists); }
  SECTION("it is rejected") { client.refuse("create", test::forbidden); }
  SECTION("twelve tries") {
    for (int attempt = 2; attempt <= 12; ++attempt) {
      client.refuse("create", test::unreachable);
      loop.advance(10s);
    }
  }
  loop.advance(1h);
  CHECK(client.pending("create") + client.pending("patch") == 0);
}

TEST_CASE_METHOD(RecorderFixture, "unsent Events are bounded, and sent ones make room") {
  for (int number = 0; number < 1010; ++number) {
    record(std::to_string(number));
  }
  int sent = 0;
  for (; client.pending("create") > 0; ++sent) {
    client.answer("create");
    loop.advance(50ms);
  }
  CHECK(sent == 1000);
  record();
  CHECK(client.pending("create") == 1);
}

TEST_CASE_METHOD(RecorderFixture, "a flush sends without delay, and waits no longer than its limit") {
  record();
  record();
  client.answer("create");
  record();
  loop.spawn(flush());
  CHECK(client.pending("patch") == 1);
  CHECK_FALSE(flushed);
  SECTION("sent") { client.answer("patch"); }
  SECTION("no answer") { loop.advance(2s); }
  CHECK(flushed);
}

TEST_CASE_METHOD(RecorderFixture, "an Event that both exists and is missing is given up") {
  record();
  record();
  int rounds = 0;
  for (; rounds < 50 && client.pending("create") > 0; ++rounds) {
    client.refuse("create", test::alreadyExists);
    client.refuse("patch", test::notFound);
  }
  CHECK(rounds == 12);
}

} // namespace certkeeper::runtime
