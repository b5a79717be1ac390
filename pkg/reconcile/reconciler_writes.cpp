#include "async/pending.hpp"
#include "reconcile/reconciler.hpp"

#include <algorithm>

namespace certkeeper::reconcile {
namespace {

constexpr int maxConflicts = 4;
/// A webhook can hold a write for 30 s. After this long, the other objects are looked at every `glanceInterval`.
constexpr Duration writePatience = 5s;
constexpr Duration glanceInterval = 100ms;

/// Every account may ask who it is.
Task<std::string> whoAmI(kube::Client& client) {
  const kube::Resource review("authentication.k8s.io", "v1", "selfsubjectreviews", "SelfSubjectReview", false);
  Json request;
  request["apiVersion"] = review.apiVersion();
  request["kind"] = review.kind;
  const std::string noNamespace;
  const auto reply = co_await client.create(review, noNamespace, request);
  co_return reply ? stringAt(*reply, {"status", "userInfo", "username"}) : "";
}

std::string versionOf(const std::shared_ptr<const StoredObject>& object) {
  return object ? object->resourceVersion : "";
}

} // namespace

Result<Reconciler::Write> Reconciler::prepare() {
  if (const auto* step = std::get_if<rotation::WriteTarget>(&*plan_.step)) {
    const auto& [name, target] = view_.targets[step->index];
    foreignWrites_ += spec_.targetsOptIn && !name.holdsUpSwitchOf(spec_.ns) ? 1 : 0;
    std::vector<targets::ClientConfig> changed;
    for (const auto index : observation_.configsOf[step->index]) {
      const auto& bundle = step->bundles[changed.size()];
      changed.emplace_back(target.value->configs[index]).bundle = observation_.pem(bundle);
    }
    return Write{name.ref(), target.value, step->reason, name.kind->write(target.version(), changed)};
  }
  const auto* ca = std::get_if<rotation::WriteCa>(&*plan_.step);
  const auto* tls = std::get_if<rotation::WriteTls>(&*plan_.step);
  // A key goes into one attempt alone: that may land although it seems to fail.
  const auto key = stepNeedsKey() ? std::exchange(newKey_, std::nullopt) : std::nullopt;
  const auto change = ca != nullptr ? secrets::caContents(spec_, observation_, *ca, key, plannedAt_)
                                    : secrets::tlsContents(spec_, observation_, *tls, key, plannedAt_);
  if (!change) {
    return change.error();
  }
  if (change->issued) {
    cache_.know(*change->issued);
    cache_.know(*change->data.at(ca != nullptr ? secrets::privateKeyKey : spec_.keys.key), *key);
  }
  const auto& ref = ca != nullptr ? caRef_ : tlsRef_;
  const auto& stored = (ca != nullptr ? view_.ca : view_.tls).value;
  auto body = secretBody(*change, stored.get());
  store_.decorate(!stored, body["metadata"]);
  return Write{
      ref, stored, ca != nullptr ? ca->reason : tls->reason, {kube::PatchType::Merge, std::move(body)}, change->issued};
}

Task<> Reconciler::takeStep() {
  auto write = prepare();
  if (!write) {
    const auto& ref = std::holds_alternative<rotation::WriteCa>(*plan_.step) ? caRef_ : tlsRef_;
    refuse(ref, {"IssueFailed", fmt::format("cannot issue for {}: {}", ref.text(), write.error().message), true},
           false);
    look();
    co_return;
  }
  const auto reply = co_await send(*write);
  if (!reply) {
    const Refusal unanswered{"WriteFailed", fmt::format("cannot write {}: no answer yet; retrying", write->ref.text())};
    refuse(write->ref, state_.backoffs_[write->ref.text()].refusal().value_or(unanswered), false);
    viewCaches();
    view_.live = {};
  } else if (*reply) {
    landed(*write, **reply);
  } else {
    co_await failed(std::move(*write), reply->error());
  }
  look();
}

Task<std::optional<kube::Reply<Json>>> Reconciler::send(Write& write) {
  auto& client = manager_.client();
  auto& body = write.patch.body;
  async::Pending call(manager_.loop(), write.judged ? client.patch(write.ref, write.patch.type, std::move(body))
                                                    : store_.create(client, write.ref, std::move(body)));
  const bool failedBefore = state_.backoffs_[write.ref.text()].refusal().has_value();
  co_await call.waitFor(failedBefore ? glanceInterval : writePatience);
  while (!call.result() && !changedBesides(write.ref)) {
    co_await call.waitFor(glanceInterval);
  }
  co_return std::move(call.result());
}

void Reconciler::landed(const Write& write, const Json& reply) {
  const auto version = kube::resourceVersionOf(reply);
  store_.put(write.ref, reply);
  if (const auto* target = std::get_if<rotation::WriteTarget>(&*plan_.step)) {
    const auto viewed = view_.targets.begin() + static_cast<std::ptrdiff_t>(target->index);
    reporter_.wroteTarget(viewed->first, *target, firstIssue_);
    for (const auto& root : target->removes) {
      ++state_.memory_.removals[{root, viewed->first.text()}];
    }
    viewed->second = store_.target(viewed->first);
    if (!viewed->second.value) {
      view_.targets.erase(viewed);
    }
  } else if (const auto* ca = std::get_if<rotation::WriteCa>(&*plan_.step)) {
    reporter_.wroteCa(*ca, write.issued, firstIssue_);
    view_.ca = store_.secret(caRef_);
    view_.live.ca = true;
    // Up to this write, another replica could sign with the previous CA, which may retire next.
    view_.live.tls = view_.live.tls && !observation_.facts.ca.holdsPreviousKey;
  } else {
    reporter_.wroteTls(std::get<rotation::WriteTls>(*plan_.step), write.issued, firstIssue_);
    view_.tls = store_.secret(tlsRef_);
  }
  // The watch may have overtaken the reply, with news of which the rest of the view knows nothing.
  if (cachedVersion(write.ref) != version) {
    view_.live = {};
  }
  auto& backoff = state_.backoffs_[write.ref.text()];
  const bool untouched = backoff.isOurs(versionOf(write.judged));
  if (backoff.wrote(versionOf(write.judged), version, write.reason, manager_.loop().monotonic())) {
    if (untouched) {
      reporter_.repeating(write.ref);
    } else {
      reporter_.rival(write.ref, write.judged ? write.judged->otherWriters : "");
    }
  }
}

void Reconciler::refuse(const kube::ObjectRef& ref, Refusal refusal, bool transient) {
  unwritable_.insert(ref.text());
  const auto retry = store_.retryPolicy();
  state_.backoffs_[ref.text()].refused(std::move(refusal), cachedVersion(ref),
                                       transient ? retry.firstTransient : retry.first, retry.longest,
                                       manager_.loop().monotonic());
}

Task<> Reconciler::failed(Write write, kube::ApiError error) {
  // Any of these may only mean that the object is no longer the one that was judged.
  if (error.conflict() || error.alreadyExists() || error.notFound() || error.invalid() || error.mayHaveLanded) {
    const auto read = co_await readLive(write.ref);
    if (read && cachedVersion(write.ref) != versionOf(write.judged)) {
      viewCaches();
      view_.live = {};
      // One object that never stands still must not keep the pass from the others.
      if (++conflicts_[write.ref.text()] < maxConflicts) {
        co_return;
      }
    }
  }
  auto refusal = co_await explain(write.ref, error);
  refuse(write.ref, std::move(refusal), (error.transient() && !refusingWebhook(error)) || error.code == 409);
}

Task<Refusal> Reconciler::explain(kube::ObjectRef ref, kube::ApiError error) {
  const auto webhook = refusingWebhook(error);
  for (std::size_t index = 0; webhook && index < view_.targets.size(); ++index) {
    const auto isRefuser = [&](std::size_t config) {
      return view_.targets[index].second.value->configs[config].webhook == *webhook;
    };
    if (std::ranges::any_of(observation_.configsOf[index], isRefuser)) {
      if (state_.account_.empty()) {
        state_.account_ = co_await whoAmI(manager_.client());
      }
      co_return explainOwnWebhook(ref, *webhook, view_.targets[index].first.text(), state_.account_);
    }
  }
  co_return explainRefusal(ref, error);
}

} // namespace certkeeper::reconcile
