#include "controllers/services/load_balancers.hpp"

#include "base/text.hpp"
#include "controllers/services/service_query.hpp"

namespace certkeeper::controllers {
namespace {

constexpr auto arnAnnotation = "service.beta.kubernetes.io/aws-load-balancer-ssl-cert";

std::size_t hashOfArn(const std::string& arn) { return std::hash<std::string>()(arn); }

} // namespace

LoadBalancers::LoadBalancers(runtime::Manager& manager, Scope& scope, LoadBalancerOptions options)
    : QueuedController(manager, scope, "load-balancer"), options_(std::move(options)),
      services_(
          manager, scope, serviceQuery(scope), readService,
          [this](const std::string& key, const Service*, const Service*) { wake(key); }, [this] { startIfSynced(); }) {}

std::optional<LoadBalancers::Service> LoadBalancers::readService(const Json& object) {
  const auto& annotations = at(object, {"metadata", "annotations"});
  Service service{
      kube::uidOf(object), kube::resourceVersionOf(object), {}, hashOfArn(stringAt(annotations, {arnAnnotation}))};
  for (const auto* key : {"certkeeper.dev/class", "easymile.com/certificate-controller.class"}) {
    if (const auto name = boundedText(stringAt(annotations, {key})); !name.empty()) {
      service.classes.push_back(name);
    }
  }
  return service.classes.empty() ? std::nullopt : std::optional(std::move(service));
}

std::string LoadBalancers::arnFor(const Service& service) const {
  const auto& live = scope().settings().loadBalancerClasses;
  for (const auto& name : service.classes) {
    if (const auto found = live.find(name); found != live.end()) {
      return found->second;
    }
    if (name == options_.className) {
      return options_.arn;
    }
  }
  return {};
}

void LoadBalancers::wakeAll() {
  services_.forEach([this](const std::string& key, const Service&) { wake(key); });
}

void LoadBalancers::recordWrite(const kube::ObjectRef& ref, const std::string& uid) {
  const auto now = manager().loop().monotonic();
  auto& limit = rateLimits_[runtime::objectKey(ref.ns, ref.name)];
  limit.notBefore = now + limit.writes.reserve(now, 1s);
  if (limit.notBefore > now && !std::exchange(limit.warned, true)) {
    warn(ref, uid, "Rival",
         fmt::format(
             "another client keeps changing {} of {}, so certkeeper now writes it at most once a second: stop it from "
             "managing that annotation",
             arnAnnotation, ref.text()));
  }
}

Task<runtime::Outcome> LoadBalancers::reconcile(std::string key) {
  const auto [ns, name] = splitKey(key);
  const auto service = services_.get(key);
  const auto arn = service ? arnFor(*service) : "";
  if (arn.empty()) {
    rateLimits_.erase(key);
  }
  if (arn.empty() || hashOfArn(arn) == service->arnHash || scope().excludes(ns) || !manager().leads()) {
    warnings_.forget(key);
    co_return runtime::Outcome::done();
  }
  if (const auto wait = rateLimits_[key].notBefore - manager().loop().monotonic(); wait > 0ms) {
    co_return runtime::Outcome::requeueAfter(wait);
  }
  const kube::ObjectRef ref(kube::resources::service, ns, name);
  Json patch;
  patch["metadata"]["resourceVersion"] = service->resourceVersion;
  patch["metadata"]["annotations"][arnAnnotation] = arn;
  const auto reply = co_await manager().client().patch(ref, kube::PatchType::Merge, patch);
  if (!reply) {
    const auto message =
        fmt::format("cannot set the certificate's ARN on {}: {}", ref.text(), shorten(reply.error().message, 600));
    if (!reply.error().conflict() && !reply.error().notFound() &&
        warnings_.admit(key, message, manager().loop().monotonic())) {
      warn(ref, service->uid, "WriteFailed", message);
    }
    co_return runtime::Outcome::failed();
  }
  // If another client keeps undoing this write, it repeats every second, so it is then logged at the debug level.
  log::write(rateLimits_[key].warned ? log::Level::Debug : log::Level::Info, "set the certificate's ARN",
             {{"service", key}, {"arn", arn}, {"reason", service->arnHash == hashOfArn("") ? "Missing" : "Differs"}});
  recordWrite(ref, service->uid);
  services_.in(ns).put(*reply);
  co_return runtime::Outcome::done();
}

} // namespace certkeeper::controllers
