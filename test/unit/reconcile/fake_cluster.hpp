#pragma once

#include "kube/client.hpp"
#include "reconcile/compact_secret.hpp"
#include "reconcile/object_store.hpp"
#include "support/catch.hpp"
#include "support/fake_loop.hpp"

namespace certkeeper::reconcile::fixtures {

/// An API server in memory. It applies patches and checks versions as the real one does, and fails on demand.
class FakeApi : public kube::Client {
public:
  using Reply = kube::Reply<Json>;

  struct Fault {
    kube::ApiError error;
    /// The write is stored although it reports the error.
    bool stored = false;
    Duration delay{};
  };

  explicit FakeApi(async::Loop& loop) : loop_(loop) {}

  /// Writes as another client would. Null deletes the object.
  void set(const kube::ObjectRef& ref, Json object) {
    if (object.is_null()) {
      objects.erase(ref);
    } else {
      auto& metadata = object["metadata"];
      metadata["resourceVersion"] = std::to_string(++version_);
      metadata.emplace("uid", std::to_string(version_));
      if (ref.resource != kube::resources::configMap) {
        metadata["generation"] = integerAt(metadata, {"generation"}).value_or(0) + 1;
      }
      objects[ref] = object;
    }
    onChange(ref, object);
  }

  void edit(const kube::ObjectRef& ref, const Json& mergePatch) {
    auto object = objects.at(ref);
    object.merge_patch(mergePatch);
    set(ref, std::move(object));
  }

  Task<Reply> get(kube::ObjectRef ref, kube::CallOptions /*options*/) override {
    ++reads;
    if (const auto fault = faultFor("get", ref)) {
      co_return fault->error;
    }
    co_return objects.contains(ref) ? Reply(objects.at(ref)) : Reply(kube::ApiError(404, "NotFound", "not found"));
  }
  Task<Reply> createNamed(kube::ObjectRef ref, Json object, kube::WriteOptions /*options*/) override {
    return write("create", std::move(ref), kube::PatchType::Merge, std::move(object));
  }
  Task<Reply> patch(kube::ObjectRef ref, kube::PatchType type, Json body, kube::WriteOptions /*options*/) override {
    return write("patch", std::move(ref), type, std::move(body));
  }
  Task<Reply> create(kube::Resource resource, std::string ns, Json object, kube::WriteOptions options) override {
    const kube::ObjectRef ref(resource, ns, kube::nameOf(object));
    return ref.name.empty() ? unsupported<Json>() : createNamed(ref, std::move(object), options);
  }
  Task<Reply> getPath(std::string /*path*/, kube::CallOptions /*options*/) override { return unsupported<Json>(); }
  Task<Reply> list(kube::Resource /*resource*/, kube::ListOptions /*options*/) override { return unsupported<Json>(); }
  Task<Reply> remove(kube::ObjectRef /*ref*/, kube::RemoveOptions /*options*/) override { return unsupported<Json>(); }
  Task<kube::Reply<std::unique_ptr<kube::WatchStream>>> watch(kube::Resource /*resource*/,
                                                              kube::WatchOptions /*options*/) override {
    return unsupported<std::unique_ptr<kube::WatchStream>>();
  }

  std::map<kube::ObjectRef, Json> objects;
  /// The writes that were stored, such as `create hook-ca`, and how many requests there were.
  std::vector<std::string> writes;
  int attempts = 0;
  int reads = 0;
  /// Asked before each request, which it may also use to change objects.
  std::function<std::optional<Fault>(std::string_view verb, const kube::ObjectRef&)> faultFor = [](auto, auto) {
    return std::nullopt;
  };
  /// Stands for mutating admission.
  std::function<void(const kube::ObjectRef&, Json&)> mutate = [](auto, auto) {};
  std::function<void(const kube::ObjectRef&, const Json&)> onChange;

private:
  template <class T>
  static Task<kube::Reply<T>> unsupported() {
    co_return kube::ApiError(405, "MethodNotAllowed", "not supported");
  }

  Task<Reply> write(std::string verb, kube::ObjectRef ref, kube::PatchType type, Json body) {
    ++attempts;
    const auto fault = faultFor(verb, ref);
    if (fault && fault->delay > 0ms) {
      co_await loop_.sleep(fault->delay);
    }
    if (fault && !fault->stored) {
      co_return fault->error;
    }
    const bool exists = objects.contains(ref);
    if (exists == (verb == "create")) {
      co_return exists ? kube::ApiError(409, "AlreadyExists", "exists") : kube::ApiError(404, "NotFound", "not found");
    }
    auto object = exists ? objects.at(ref) : Json::object();
    const auto guard =
        type == kube::PatchType::JsonPatch ? stringAt(body.front(), {"value"}) : kube::resourceVersionOf(body);
    if (guard != kube::resourceVersionOf(object)) {
      co_return kube::ApiError(409, "Conflict", "the object has been modified");
    }
    if (type == kube::PatchType::JsonPatch) {
      object = object.patch(body);
    } else {
      object.merge_patch(body);
    }
    mutate(ref, object);
    writes.push_back(verb + ' ' + ref.name);
    set(ref, std::move(object));
    co_return fault ? Reply(fault->error) : Reply(objects.at(ref));
  }

  async::Loop& loop_;
  int version_ = 0;
};

/// A cache that holds whatever it is given. Like the operator's, it withholds private keys.
class FakeStore : public ObjectStore {
public:
  FakeStore(async::Loop& loop, std::vector<targets::Name> names) : loop_(loop), names_(std::move(names)) {}

  [[nodiscard]] Cached<StoredSecret> secret(const kube::ObjectRef& ref) const override {
    return {secrets_.contains(ref) ? secrets_.at(ref) : nullptr};
  }
  [[nodiscard]] std::vector<targets::Name> targets() const override { return names_; }
  [[nodiscard]] Cached<StoredTarget> target(const targets::Name& name) const override {
    return {targets_.contains(name) ? targets_.at(name) : nullptr};
  }
  [[nodiscard]] TrustClock& trustClock() override { return clock_; }

  void put(const kube::ObjectRef& ref, const Json& object) override {
    if (ref.resource == kube::resources::secret) {
      const auto secret = CompactSecret(readSecret(object)).expand();
      secrets_[ref] = object.is_null() ? nullptr : std::make_shared<const StoredSecret>(secret);
      return;
    }
    const auto name = targets::Name::of(ref);
    const auto after = object.is_null() ? nullptr : std::make_shared<const StoredTarget>(readTarget(name.kind, object));
    clock_.see(name, targets_[name].get(), after.get(), loop_.monotonic());
    targets_[name] = after;
  }
  void putAbsent(const kube::ObjectRef& ref, const std::string& /*believed*/) override { put(ref, Json()); }

private:
  async::Loop& loop_;
  std::vector<targets::Name> names_;
  TrustClock clock_;
  std::map<kube::ObjectRef, std::shared_ptr<const StoredSecret>> secrets_;
  std::map<targets::Name, std::shared_ptr<const StoredTarget>> targets_;
};

} // namespace certkeeper::reconcile::fixtures
