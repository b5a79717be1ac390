#include "runtime/informer.hpp"

#include "runtime/watch_monitor.hpp"
#include "support/scripted_client.hpp"

namespace certkeeper::runtime {

using enum kube::WatchEvent::Type;

struct InformerFixture {
  static Json object(const std::string& name, const std::string& version, const std::string& data = "") {
    return {{"metadata", {{"name", name}, {"resourceVersion", version}}}, {"data", data}};
  }

  static Json page(const std::string& version, Json::array_t items, const std::string& next = "") {
    return {{"metadata", {{"resourceVersion", version}, {"continue", next}}}, {"items", std::move(items)}};
  }

  static std::optional<std::string> dataOf(const Json& found) {
    const auto data = stringAt(found, {"data"});
    return data == "ignored" ? std::nullopt : std::optional(data);
  }

  InformerFixture() {
    Query query(kube::resources::secret, "ns");
    query.monitor = &monitor;
    informer.emplace(
        loop, client, query, dataOf,
        [this](const std::string& key, const std::string* before, const std::string* after) {
          changes += fmt::format("{}:{}>{} ", key, before != nullptr ? *before : "", after != nullptr ? *after : "");
          if (destroyOnChange) {
            informer.reset();
          }
        },
        [this] { ++statusCalls; });
  }

  /// Lists `a` with the value 1 at version 10, and opens the watch.
  void sync() {
    client.answer("list", page("10", {object("a", "5", "1")}));
    client.answer("watch");
    changes.clear();
  }

  void expire() {
    client.breakWatch({410, "Expired", "too old resource version"});
    loop.advance(1s);
  }

  std::string contents() {
    std::string text;
    informer->forEach([&](const std::string& key, const std::string& value) {
      CHECK(*informer->get(key) == value);
      text += fmt::format("{}={} ", key, value);
    });
    return text;
  }

  test::FakeLoop loop;
  test::ScriptedClient client{loop};
  metrics::Registry registry;
  WatchMonitor monitor{loop, registry};
  std::string changes;
  int statusCalls = 0;
  bool destroyOnChange = false;
  std::optional<Informer<std::string>> informer;
};

TEST_CASE_METHOD(InformerFixture, "pages shrink when one times out, and grow while they are quick") {
  for (const int limit : {250, 31, 3}) {
    loop.advance(40s);
    CHECK(client.refuse("list", test::unreachable).body["limit"] == limit);
  }
  CHECK(client.answer("list", page("10", {object("a", "5", "1")}, "more")).body["limit"] == 1);
  CHECK(client.answer("list", page("10", {object("b", "6", "2")})).body["limit"] == 2);
  CHECK(contents() == "a=1 b=2 ");
  CHECK_FALSE(informer->lastError());
}

TEST_CASE_METHOD(InformerFixture,
                 "an unusable object is skipped, and keeps its last usable value until it is deleted") {
  sync();
  client.send(Modified, object("a", "11"), "too large");
  client.endWatch();
  CHECK(client.answer("watch").body["from"] == "11");
  expire();
  auto items = Json::array_t{object("a", "11"), object("b", "12"), object("c", "13", "3")};
  items[0]["defect"] = items[1]["defect"] = "too large";
  client.answer("list", page("20", items));
  CHECK(contents() == "a=1 c=3 ");
  client.answer("watch");
  client.send(Deleted, object("a", "21"), "too large");
  CHECK(changes == "c:>3 a:1> ");
}

TEST_CASE_METHOD(InformerFixture, "the monitor reports a watch that stays lost, and its recovery") {
  int recoveries = 0;
  monitor.onRecovery([&recoveries] { ++recoveries; });
  sync();
  expire();
  client.refuse("list", test::forbidden);
  loop.advance(28s);
  CHECK_FALSE(monitor.stale());
  loop.advance(1s);
  CHECK(monitor.stale());
  CHECK_THAT(test::metricsText(registry), Mentions("certkeeper_failing_watches 1\n"));
  SECTION("it works again") {
    sync();
    CHECK(recoveries == 1);
  }
  SECTION("it is destroyed") { informer.reset(); }
  CHECK_FALSE(monitor.stale());
}

TEST_CASE_METHOD(InformerFixture, "one namespace of several does not make the caches stale") {
  const auto one = monitor.add("pods");
  const auto other = monitor.add("pods");
  one->failingSince = loop.monotonic();
  loop.advance(1h);
  CHECK_FALSE(monitor.stale());
  other->failingSince = one->failingSince;
  CHECK(monitor.stale());
}

TEST_CASE_METHOD(InformerFixture, "a paged list shows only when whole, and the watch starts from it") {
  CHECK(client.answer("list", page("10", {object("a", "5", "1")}, "more")).body["limit"] == 250);
  CHECK(contents().empty());
  CHECK_FALSE(informer->synced());
  CHECK(client.answer("list", page("10", {object("b", "6", "2"), object("c", "7", "ignored")})).body["continue"] ==
        "more");
  CHECK(informer->synced());
  CHECK(statusCalls == 1);
  CHECK(client.answer("watch").body["from"] == "10");
  client.send(Modified, object("a", "11", "3"));
  client.send(Deleted, object("b", "12", "2"));
  client.send(Added, object("d", "13", "4"));
  client.send(Modified, object("d", "14", "ignored"));
  CHECK(changes == "a:>1 b:>2 a:1>3 b:2> d:>4 d:4> ");
  CHECK(contents() == "a=3 ");
}

TEST_CASE_METHOD(InformerFixture, "a watch that ends resumes at once from its last version") {
  sync();
  client.send(Bookmark, object("", "20"));
  SECTION("by the server") { client.endWatch(); }
  SECTION("by the network") { client.breakWatch(test::unreachable); }
  CHECK(client.answer("watch").body["from"] == "20");
  CHECK(statusCalls == 1);
}

TEST_CASE_METHOD(InformerFixture, "a relist reports what was missed, and nothing else") {
  sync();
  client.send(Added, object("b", "11", "2"));
  client.send(Added, object("c", "12", "3"));
  changes.clear();
  SECTION("410 in the stream") { client.breakWatch({410, "Expired", "too old"}); }
  SECTION("410 as the status") {
    client.endWatch();
    client.refuse("watch", {410, "Expired", "too old"});
  }
  SECTION("a watch that ends at once") {
    client.endWatch();
    client.answer("watch");
    client.endWatch();
  }
  SECTION("an event that makes no sense") { client.send(Added, 7); }
  CHECK(client.pending("list") == 0);
  loop.advance(1s);
  client.answer("list", page("30", {object("b", "11", "2"), object("c", "25", "4")}));
  CHECK(changes == "a:1> c:3>4 ");
  CHECK(statusCalls == 1);
}

TEST_CASE_METHOD(InformerFixture, "a list that fails leaves the cache as it was") {
  sync();
  expire();
  client.answer("list", page("30", {object("half", "20", "2")}, "more"));
  SECTION("its token has expired") { client.refuse("list", {410, "Expired", "too old"}); }
  SECTION("it is no list") { client.answer("list", Json::object()); }
  CHECK(contents() == "a=1 ");
  loop.advance(1s);
  CHECK(client.answer("list", page("40", {})).body["continue"].dump() == R"("")");
  CHECK(changes == "a:1> ");
}

TEST_CASE_METHOD(InformerFixture, "retries are quick at first and never 30 s apart, and each error is reported once") {
  loop.chance = 0.999;
  client.refuse("list", test::unreachable);
  loop.advance(200ms);
  for (int attempt = 0; attempt < 40; ++attempt) {
    client.refuse("list", test::forbidden);
    loop.advance(30s);
  }
  CHECK(statusCalls == 2);
  CHECK(informer->lastError()->forbidden());
  client.answer("list", page("10", {}));
  CHECK(statusCalls == 3);
  CHECK_FALSE(informer->lastError());
}

TEST_CASE_METHOD(InformerFixture, "however long an outage lasts, the next try is within 4 s") {
  loop.chance = 0.999;
  for (int attempt = 0; attempt < 40; ++attempt) {
    client.refuse("list", attempt % 2 == 0 ? test::unreachable : kube::ApiError(503, "", ""));
    loop.advance(4s);
  }
  client.refuse("list", test::forbidden);
  loop.advance(200ms);
  CHECK(client.pending("list") == 1);
}

TEST_CASE_METHOD(InformerFixture, "watches that each bring an event and end at once are paced") {
  client.answer("list", page("10", {}));
  int watches = 0;
  for (int tenths = 0; tenths < 100; ++tenths, loop.advance(100ms)) {
    while (watches < 100 && client.pending("watch") > 0) {
      client.answer("watch");
      client.send(Bookmark, object("", std::to_string(11 + watches++)));
      client.endWatch();
    }
  }
  CHECK(watches == 15);
}

TEST_CASE_METHOD(InformerFixture, "a list that repeats its continue token has failed") {
  client.answer("list", page("10", {}, "again"));
  client.answer("list", page("10", {}, "again"));
  CHECK(client.pending("list") == 0);
  CHECK(informer->lastError().has_value());
}

TEST_CASE_METHOD(InformerFixture, "a list does not clear the refusal of a watch") {
  for (int attempt = 0; attempt < 3; ++attempt) {
    client.answer("list", page("10", {}));
    client.refuse("watch", test::forbidden);
    loop.advance(1s);
  }
  CHECK(statusCalls == 2);
  sync();
  CHECK_FALSE(informer->lastError());
}

TEST_CASE_METHOD(InformerFixture, "a watch resumes after a 429 without a relist") {
  client.answer("list", page("10", {}));
  client.refuse("watch", {429, "TooManyRequests", "busy"});
  loop.advance(1s);
  CHECK(client.answer("watch").body["from"] == "10");
}

TEST_CASE_METHOD(InformerFixture, "an informer may be destroyed at any point") {
  SECTION("listing") {
    REQUIRE(client.pending("list") == 1);
    informer.reset();
    client.answer("list", page("10", {object("a", "5", "1")}));
  }
  SECTION("opening the watch") {
    client.answer("list", page("10", {}));
    informer.reset();
    client.answer("watch");
  }
  SECTION("pausing") { client.refuse("list", test::forbidden); }
  SECTION("watching") { sync(); }
  SECTION("in its handler") {
    destroyOnChange = true;
    client.answer("list", page("10", {object("a", "5", "1"), object("b", "6", "2")}));
    CHECK(std::exchange(changes, "") == "a:>1 ");
    CHECK(statusCalls == 0);
  }
  informer.reset();
  loop.advance(1h);
  CHECK(changes.empty());
  CHECK_FALSE(client.watching());
  CHECK(client.pending("list") + client.pending("watch") == 0);
}

TEST_CASE_METHOD(InformerFixture, "what is put outlasts older events, and yields to newer ones") {
  sync();
  informer->put(object("a", "13", "3"));
  informer->put(object("a", "12", "2"));
  client.send(Deleted, object("a", "11"));
  client.send(Added, object("a", "12", "2"));
  CHECK(contents() == "a=3 ");
  client.send(Modified, object("a", "13", "3"));
  client.send(Deleted, object("a", "14"));
  informer->put(object("a", "13", "3"));
  CHECK(changes == "a:1>3 a:3> ");
}

TEST_CASE_METHOD(InformerFixture, "what is put and never selected goes with a later bookmark") {
  sync();
  informer->put(object("b", "15", "2"));
  client.send(Bookmark, object("", "14"));
  CHECK(contents() == "a=1 b=2 ");
  client.send(Bookmark, object("", "15"));
  CHECK(changes == "b:>2 b:2> ");
}

TEST_CASE_METHOD(InformerFixture, "a list overrules what was put before it began, even from a restored etcd") {
  sync();
  informer->put(object("a", "900", "lost"));
  expire();
  informer->put(object("b", "11", "2"));
  client.answer("list", page("4", {object("a", "3", "0")}));
  CHECK(contents() == "a=0 b=2 ");
}

TEST_CASE_METHOD(InformerFixture, "putAbsent hides only the version that the caller had seen") {
  sync();
  const auto believed = informer->get("a");
  SECTION("gone") {
    informer->putAbsent("a", believed);
    CHECK(contents().empty());
    client.send(Deleted, object("a", "11"));
    client.send(Added, object("a", "12", "2"));
  }
  SECTION("made again before the reply came") {
    client.send(Deleted, object("a", "11"));
    client.send(Added, object("a", "12", "2"));
    informer->putAbsent("a", believed);
  }
  CHECK(changes == "a:1> a:>2 ");
}

TEST_CASE_METHOD(InformerFixture, "if versions are not numbers, the watch wins") {
  client.answer("list", page("x", {object("a", "w", "1")}));
  client.answer("watch");
  informer->put(object("a", "z", "3"));
  informer->putAbsent("a", informer->get("a"));
  client.send(Modified, object("a", "y", "2"));
  CHECK(changes == "a:>1 a:1> a:>2 ");
}

} // namespace certkeeper::runtime
