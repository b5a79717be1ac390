#pragma once

#include "kube/client.hpp"
#include "support/catch.hpp"
#include "support/fake_loop.hpp"

#include <algorithm>
#include <deque>

namespace certkeeper::test {

/// A client whose every call waits until the test answers it, so that a test can order replies and events at will.
class ScriptedClient : public kube::Client {
public:
  using JsonReply = kube::Reply<Json>;
  using EventReply = kube::Reply<std::optional<kube::WatchEvent>>;

  struct Call {
    std::string verb;
    std::string path;
    /// For a list or a watch, its parameters.
    Json body;
    kube::CallOptions options;
    std::optional<JsonReply> reply;
  };

  explicit ScriptedClient(FakeLoop& loop) : loop_(loop), answered_(loop) {}

  [[nodiscard]] std::ptrdiff_t pending(const std::string& verb) {
    loop_.advance();
    return std::ranges::count(calls_, verb, [](const auto& call) { return call->verb; });
  }

  /// Answers the oldest call with this verb, which must exist, and runs what follows.
  Call answer(const std::string& verb, Json object = {}) { return resolve(verb, JsonReply(std::move(object))); }
  Call refuse(const std::string& verb, kube::ApiError error) { return resolve(verb, JsonReply(std::move(error))); }

  /// Answers a write with what it sent, at this version.
  Call accept(const std::string& verb, const std::string& resourceVersion) {
    auto object = (*oldest(verb))->body;
    object["metadata"]["resourceVersion"] = resourceVersion;
    return answer(verb, std::move(object));
  }

  // These act on the watch that was opened last.
  void send(kube::WatchEvent::Type type, Json object, std::string defect = "") {
    feed(std::optional(kube::WatchEvent{type, std::move(object), std::move(defect)}));
  }
  void endWatch() { feed(std::optional<kube::WatchEvent>()); }
  void breakWatch(kube::ApiError error) { feed(std::move(error)); }
  [[nodiscard]] bool watching() const { return !feed_.expired(); }

  Task<JsonReply> get(kube::ObjectRef ref, kube::CallOptions options) override {
    return call("get", ref.path(), {}, options);
  }
  Task<JsonReply> getPath(std::string path, kube::CallOptions options) override {
    return call("get", path, {}, options);
  }
  Task<JsonReply> list(kube::Resource resource, kube::ListOptions options) override {
    Json parameters{{"fields", options.fieldSelector}, {"limit", options.limit}, {"continue", options.continueToken}};
    auto listing = call("list", resource.path(options.ns), std::move(parameters), options);
    auto page = co_await std::move(listing);
    if (page && options.onItem) {
      // An item's "defect" field stands for a limit that it is past.
      for (const auto& item : itemsAt(*page, {"items"})) {
        options.onItem(item, stringAt(item, {"defect"}));
      }
      page->erase("items");
    }
    co_return page;
  }
  Task<kube::Reply<std::unique_ptr<kube::WatchStream>>> watch(kube::Resource resource,
                                                              kube::WatchOptions options) override {
    auto opening = call("watch", resource.path(options.ns), {{"from", options.resourceVersion}}, options);
    const auto reply = co_await std::move(opening);
    if (!reply) {
      co_return reply.error();
    }
    auto opened = std::make_shared<Feed>(loop_);
    feed_ = opened;
    co_return std::unique_ptr<kube::WatchStream>(std::make_unique<Stream>(std::move(opened)));
  }
  Task<JsonReply> create(kube::Resource resource, std::string ns, Json object, kube::WriteOptions options) override {
    return call("create", resource.path(ns), std::move(object), options);
  }
  Task<JsonReply> createNamed(kube::ObjectRef ref, Json object, kube::WriteOptions options) override {
    object["metadata"].update({{"namespace", ref.ns}, {"name", ref.name}});
    return call("createNamed", ref.path(), std::move(object), options);
  }
  Task<JsonReply> patch(kube::ObjectRef ref, kube::PatchType /*type*/, Json body, kube::WriteOptions options) override {
    return call("patch", ref.path(), std::move(body), options);
  }
  Task<JsonReply> remove(kube::ObjectRef ref, kube::RemoveOptions options) override {
    return call("remove", ref.path(), {}, options);
  }

private:
  using Calls = std::deque<std::shared_ptr<Call>>;

  struct Feed {
    explicit Feed(async::Loop& loop) : arrived(loop) {}
    std::deque<EventReply> events;
    async::Condition arrived;
  };

  class Stream : public kube::WatchStream {
  public:
    explicit Stream(std::shared_ptr<Feed> source) : feed_(std::move(source)) {}

    Task<EventReply> next() override {
      while (feed_->events.empty()) {
        co_await feed_->arrived.wait();
      }
      auto event = std::move(feed_->events.front());
      feed_->events.pop_front();
      co_return event;
    }
    void cancel() override {
      feed_->events.emplace_front();
      feed_->arrived.notifyAll();
    }

  private:
    std::shared_ptr<Feed> feed_;
  };

  Task<JsonReply> call(std::string verb, std::string path, Json body, const kube::CallOptions& options) {
    calls_.push_back(std::make_shared<Call>(Call{std::move(verb), std::move(path), std::move(body), options}));
    return replyTo(calls_.back());
  }

  Task<JsonReply> replyTo(std::shared_ptr<Call> made) {
    while (!made->reply) {
      co_await answered_.wait();
    }
    co_return *made->reply;
  }

  Calls::iterator oldest(const std::string& verb) {
    INFO("expected a call: " << verb);
    REQUIRE(pending(verb) > 0);
    return std::ranges::find(calls_, verb, [](const auto& made) { return made->verb; });
  }

  Call resolve(const std::string& verb, JsonReply reply) {
    const auto found = oldest(verb);
    const auto made = std::move(*found);
    calls_.erase(found);
    made->reply = std::move(reply);
    answered_.notifyAll();
    loop_.advance();
    return *made;
  }

  void feed(EventReply event) {
    REQUIRE(watching());
    feed_.lock()->events.push_back(std::move(event));
    feed_.lock()->arrived.notifyAll();
    loop_.advance();
  }

  FakeLoop& loop_;
  async::Condition answered_;
  Calls calls_;
  std::weak_ptr<Feed> feed_;
};

inline const kube::ApiError unreachable{kube::ApiError::Kind::Transport, "connection refused"};
inline const kube::ApiError forbidden{403, "Forbidden", "forbidden"};
inline const kube::ApiError notFound{404, "NotFound", "not found"};
inline const kube::ApiError conflict{409, "Conflict", "the object has been modified"};
inline const kube::ApiError alreadyExists{409, "AlreadyExists", "already exists"};

} // namespace certkeeper::test
