#include "reconcile/writer.hpp"

#include "async/pending.hpp"

#include <algorithm>

namespace certkeeper::reconcile {
namespace {

constexpr int maxConflicts = 4;
/// A webhook can hold a write for 30 s. After `writePatience`, we check every `pollInterval` whether other objects need
/// us.
constexpr Duration writePatience = 5s;
constexpr Duration pollInterval = 100ms;
/// The first is the longest backoff while calls are failing. The second is the shortest backoff as a leaf nears expiry.
constexpr Duration longestUrgentWait = 15s;
constexpr Duration shortestWait = 250ms;

/// Returns our own user name. A SelfSubjectReview needs no role.
Task<std::string> whoAmI(kube::Client& client) {
  const kube::Resource review("authentication.k8s.io", "v1", "selfsubjectreviews", "SelfSubjectReview", false);
  Json request;
  request["apiVersion"] = review.apiVersion();
  request["kind"] = review.kind;
  const std::string noNamespace;
  const auto reply = co_await client.create(review, noNamespace, request);
  co_return reply ? stringAt(*reply, {"status", "userInfo", "username"}) : "";
}

std::string judgedVersion(const Write& write) { return write.judged ? write.judged->resourceVersion : ""; }

/// Names a label or an annotation that we wrote and the stored object lacks.
std::string removedMetadata(const Json& written, const Json& stored) {
  for (const auto& [kind, noun] : {std::pair("labels", "label"), std::pair("annotations", "annotation")}) {
    for (const auto& [key, value] : membersAt(written, {kind})) {
      if (!value.is_null() && at(stored, {"metadata", kind, key}).is_null()) {
        return fmt::format("the {} {}", noun, key);
      }
    }
  }
  return {};
}

Task<kube::Reply<Json>> startWrite(const Context& context, Write& write) {
  const auto& ref = write.ref;
  auto& body = write.patch.body;
  if (write.judged) {
    return context.client.patch(ref, write.patch.type, std::move(body));
  }
  if (!context.createsByPost) {
    return context.client.createNamed(ref, std::move(body));
  }
  body["apiVersion"] = ref.resource.apiVersion();
  body["kind"] = ref.resource.kind;
  body["metadata"]["name"] = ref.name;
  return context.client.create(ref.resource, ref.ns, std::move(body));
}

} // namespace

Task<bool> Writer::write(Write write) {
  const auto metadata = at(write.patch.body, {"metadata"});
  if (write.issuance) {
    state_.issuances_.expect(*write.issuance);
  }
  const auto reply = co_await send(write);
  if (write.issuance && reply && !*reply && !reply->error().mayHaveLanded) {
    state_.issuances_.cancelLast();
  }
  if (!reply) {
    const Refusal unanswered{
        "WriteFailed",
        fmt::format("cannot write {}: the API server has given no answer yet; retrying", write.ref.text())};
    refuse(write.ref, state_.backoffs_[write.ref.text()].refusal().value_or(unanswered));
    reader_.viewCaches();
  } else if (*reply) {
    reader_.wrote(write.ref, **reply);
    if (const auto& view = reader_.view(); write.issuance) {
      state_.issuances_.see(write.ref, (write.ref == reader_.caRef ? view.ca : view.tls).value->content);
    }
    if (const auto removed = removedMetadata(metadata, **reply); removed.empty()) {
      pace(write, kube::resourceVersionOf(**reply));
    } else {
      refuse(write.ref,
             {"MetadataRemoved",
              fmt::format(
                  "the API server stored {} without {}: exempt the object from the admission policy that removes it",
                  write.ref.text(), removed)});
    }
  } else {
    co_await handleError(std::move(write), reply->error());
  }
  co_return reply && reply->has_value();
}

Task<std::optional<kube::Reply<Json>>> Writer::send(Write& write) {
  async::Pending call(context_.loop, startWrite(context_, write));
  const bool failedBefore = state_.backoffs_[write.ref.text()].refusal().has_value();
  co_await call.waitFor(failedBefore ? pollInterval : writePatience);
  while (!call.result() && !reader_.changedSince(reader_.versionsBesides(write.ref))) {
    co_await call.waitFor(pollInterval);
  }
  co_return std::move(call.result());
}

void Writer::pace(const Write& write, const std::string& newVersion) {
  auto& backoff = state_.backoffs_[write.ref.text()];
  const bool onlyWeWroteIt = backoff.isOurs(judgedVersion(write));
  if (!backoff.wrote(judgedVersion(write), newVersion, write.reason, context_.loop.monotonic())) {
    return;
  }
  if (onlyWeWroteIt) {
    reporter_.repeating(write.ref);
  } else {
    reporter_.rival(write.ref, write.judged ? write.judged->otherWriters : "");
  }
}

void Writer::refuse(const kube::ObjectRef& ref, Refusal refusal, bool transient, bool urgent) {
  refused_.insert(ref);
  const auto& retry = context_.retry;
  auto longest = urgent ? std::min(retry.longest, longestUrgentWait) : retry.longest;
  if (leafExpiry) {
    longest = std::min(longest, std::max(std::chrono::abs(*leafExpiry - context_.loop.now()) / 10, shortestWait));
  }
  state_.backoffs_[ref.text()].refused(std::move(refusal), context_.store.version(ref),
                                       transient ? retry.firstTransient : retry.first, longest,
                                       context_.loop.monotonic());
}

Task<> Writer::handleError(Write write, kube::ApiError error) {
  // Any of these errors may only mean that the object has changed since we read it.
  if (error.conflict() || error.alreadyExists() || error.notFound() || error.invalid() || error.mayHaveLanded) {
    const auto read = co_await reader_.read(write.ref);
    if (read && context_.store.version(write.ref) != judgedVersion(write)) {
      reader_.viewCaches();
      // One object that changes all the time must not keep us from the others.
      if (++conflicts_[write.ref] < maxConflicts) {
        co_return;
      }
    }
  }
  auto refusal = co_await explain(write.ref, error);
  refuse(write.ref, std::move(refusal), (error.transient() && !refusingWebhook(error)) || error.code == 409,
         write.urgent);
}

Task<Refusal> Writer::explain(kube::ObjectRef ref, kube::ApiError error) {
  const auto webhook = refusingWebhook(error);
  const auto callsOurServer = [&](const targets::ClientConfig& config) {
    return config.webhook == webhook && state_.spec().serves(config.destination.serverName());
  };
  for (const auto& [name, target] : reader_.view().targets) {
    if (target.value && std::ranges::any_of(target.value->configs, callsOurServer)) {
      if (state_.account_.empty()) {
        state_.account_ = co_await whoAmI(context_.client);
      }
      co_return explainOwnWebhook(ref, *webhook, name.text(), state_.account_);
    }
  }
  co_return explainRefusal(ref, error, state_.spec().dialect);
}

std::optional<MonotonicTime> Writer::blockedUntil(const kube::ObjectRef& ref, const std::string& version) const {
  const auto backoff = state_.backoffs_.find(ref.text());
  if (backoff == state_.backoffs_.end() ||
      (backoff->second.open(version, context_.loop.monotonic()) && !refused_.contains(ref))) {
    return std::nullopt;
  }
  return backoff->second.opensAt(version);
}

std::vector<rotation::Notice> Writer::refusals() const {
  using rotation::Notice;
  std::vector<Notice> notices;
  const auto add = [&](const kube::ObjectRef& ref, Notice::Phase phase, bool holdsUpSwitch) {
    const auto backoff = state_.backoffs_.find(ref.text());
    if (backoff != state_.backoffs_.end() && backoff->second.refusal()) {
      const auto& refusal = *backoff->second.refusal();
      const auto severity = refusal.lasting ? Notice::Severity::Lasting : Notice::Severity::Problem;
      notices.push_back({holdsUpSwitch ? severity : Notice::Severity::Warning, phase, refusal.code, refusal.message});
    }
  };
  if (reader_.caRef != reader_.tlsRef) {
    add(reader_.caRef, Notice::Phase::Ca, true);
  }
  for (const auto& [name, target] : reader_.view().targets) {
    add(name.ref(), Notice::Phase::Trust, name.holdsUpSwitchOf(state_.spec().ns));
  }
  add(reader_.tlsRef, Notice::Phase::Leaf, true);
  return notices;
}

} // namespace certkeeper::reconcile
