#include "controllers/probe/request_prober.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "encoding/yaml.hpp"

#include <algorithm>

namespace certkeeper::controllers {
namespace {

constexpr metrics::Family requestFailing{"certkeeper_probe_request_failing",
                                         "1 after three probe requests in a row could not call the webhook."};

constexpr int failuresForAlarm = 3;

std::string pluralOf(std::string_view kind) {
  auto word = lowerCase(kind);
  if (word.ends_with('s') || word.ends_with('x') || word.ends_with("ch") || word.ends_with("sh")) {
    return word + "es";
  }
  if (word.size() > 1 && word.ends_with('y') && word.find_last_of("aeiou") != word.size() - 2) {
    return word.substr(0, word.size() - 1) + "ies";
  }
  return word + 's';
}

} // namespace

Result<ProbeRequest> parseProbeRequest(std::string_view text, const std::string& ns) {
  auto object = parseYaml(text);
  if (!object) {
    return object.error();
  }
  const auto kind = stringAt(*object, {"kind"});
  const auto api = split(stringAt(*object, {"apiVersion"}), '/');
  if (!kube::isDnsLabel(lowerCase(kind)) || api.empty() || api.size() > 2 ||
      !std::ranges::all_of(api, kube::isDnsSubdomain)) {
    return fail("it is not a Kubernetes object: give one, with its apiVersion and kind");
  }
  if (kube::nameOf(*object).empty() && stringAt(*object, {"metadata", "generateName"}).empty()) {
    return fail("the {} has no name: give it metadata.name", kind);
  }
  const auto own = kube::namespaceOf(*object);
  if (const auto& written = at(*object, {"metadata", "namespace"}); !written.is_null() && !written.is_string()) {
    return fail("metadata.namespace: {} is not a string: put it in quotes", shorten(dumpJson(written), 100));
  }
  if (!own.empty() && !kube::isDnsLabel(own)) {
    return fail("metadata.namespace: {} is not a valid namespace", quote(own));
  }
  // `kubectl get -o yaml` leaves a resourceVersion, with which the API server refuses to create an object.
  (*object)["metadata"].erase("resourceVersion");
  return ProbeRequest{{api.size() == 2 ? api.front() : "", api.back(), pluralOf(kind), kind, kind != "Namespace"},
                      own.empty() ? ns : own,
                      std::move(*object)};
}

CallOutcome outcomeOf(const kube::ApiError& error) {
  const auto says = [&error](std::string_view words) { return error.message.find(words) != std::string::npos; };
  if (says("denied the request") || error.alreadyExists()) {
    return CallOutcome::Passed;
  }
  return says("failed calling webhook") || says("conversion webhook for") ? CallOutcome::Failed : CallOutcome::Unknown;
}

RequestProber::RequestProber(runtime::Manager& manager, const secrets::Spec& spec, ProbeRequest request,
                             Duration interval, OnEvent onEvent)
    : manager_(manager), request_(std::move(request)), onEvent_(std::move(onEvent)),
      failing_(manager.registry().gauge(requestFailing, {{"name", spec.tlsSecret}, {"namespace", spec.ns}})) {
  ticker_.emplace(manager.loop(), interval, [this] {
    if (!std::exchange(probing_, true)) {
      manager_.loop().spawn(probe());
    }
  });
}

Task<> RequestProber::stop(Duration /*limit*/) {
  ticker_.reset();
  co_return;
}

Task<kube::Reply<>> RequestProber::discover() {
  auto& resource = request_.resource;
  const auto path = (resource.group.empty() ? "/api/" : "/apis/") + resource.apiVersion();
  const auto served = co_await manager_.client().getPath(path);
  if (!served) {
    co_return served.error();
  }
  for (const auto& entry : itemsAt(*served, {"resources"})) {
    const auto name = stringAt(entry, {"name"});
    if (stringAt(entry, {"kind"}) == resource.kind && kube::isPathSegment(name)) {
      resource.plural = name;
      resource.namespaced = boolAt(entry, {"namespaced"});
      discovered_ = true;
      co_return kube::Reply<>();
    }
  }
  co_return kube::ApiError(404, "NotFound", fmt::format("{} has no such kind", resource.apiVersion()));
}

Task<> RequestProber::probe() {
  kube::Reply<> reply;
  if (!discovered_) {
    reply = co_await discover();
  }
  if (reply) {
    kube::WriteOptions options;
    options.dryRun = true;
    const auto ns = request_.resource.namespaced ? request_.ns : "";
    const auto created = co_await manager_.client().create(request_.resource, ns, request_.object, options);
    reply = created ? kube::Reply<>() : created.error();
  }
  recordOutcome(reply);
  probing_ = false;
}

void RequestProber::recordOutcome(const kube::Reply<>& reply) {
  using enum runtime::Event::Type;
  const auto outcome = reply ? CallOutcome::Passed : outcomeOf(reply.error());
  if (outcome == CallOutcome::Unknown) {
    // Compare the reason and not the message, which may hold a generated name.
    if (const auto& error = reply.error();
        !error.transient() && std::exchange(lastRefusal_, error.reason) != error.reason) {
      report(Warning, "ProbeFailed",
             fmt::format("the {} of --probe-request is rejected before it reaches the webhook: {}",
                         request_.resource.kind, error.message));
    }
    return;
  }
  lastRefusal_.clear();
  const bool alarmed = failures_ == failuresForAlarm;
  failures_ = outcome == CallOutcome::Failed ? std::min(failures_ + 1, failuresForAlarm) : 0;
  failing_.set(failures_ == failuresForAlarm ? 1 : 0);
  if (!alarmed && failures_ == failuresForAlarm) {
    report(Warning, "WebhookFailing",
           fmt::format("{} probe requests in a row failed; run `certkeeper doctor`. The last error: {}",
                       failuresForAlarm, reply.error().message));
  } else if (alarmed && failures_ == 0) {
    report(Normal, "WebhookRecovered", "the probe request reaches the webhook again");
  }
}

void RequestProber::report(runtime::Event::Type type, std::string reason, std::string note) {
  // A webhook's error can be of any length.
  note = shorten(note, 1024);
  log::write(type == runtime::Event::Type::Warning ? log::Level::Warning : log::Level::Info, note,
             {{"reason", reason}});
  onEvent_({.type = type, .reason = std::move(reason), .action = "Probe", .note = std::move(note)});
}

} // namespace certkeeper::controllers
