#pragma once

#include "api/settings.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "fake_cluster.hpp"
#include "pki/bundle.hpp"
#include "pki/verify.hpp"
#include "reconcile/compact_state.hpp"
#include "support/certificates.hpp"

namespace certkeeper::reconcile::fixtures {

using pki::fixtures::valueOf;

/// One controller process with a certificate for the Service shop/hook, and a webhook configuration that calls it.
struct Rig {
  static constexpr auto host = "hook.shop.svc";

  Rig() {
    log::setLevel(log::Level::Error);
    api.onChange = [this](const kube::ObjectRef& ref, const Json& object) {
      if (store && watching) {
        store->put(ref, object);
      }
    };
    api.set(hooks, {{"webhooks", {webhook("check")}}});
  }

  static Json webhook(const std::string& name, const char* service = "hook") {
    return {{"name", name}, {"clientConfig", {{"service", {{"namespace", "shop"}, {"name", service}}}}}};
  }

  /// Starts a new process, with the present settings and a fresh cache.
  void restart() {
    auto spec =
        valueOf(api::resolve(settings, "shop", targetsOptIn ? rotation::Dialect::Resource : rotation::Dialect::Flags));
    spec.targetsOptIn = targetsOptIn;
    store.emplace(loop, spec.targets);
    state.emplace(std::move(spec));
    for (const auto& [ref, object] : api.objects) {
      store->put(ref, object);
    }
  }

  /// Runs one reconcile to its end, and names the writes that were stored.
  std::string reconcile() {
    if (!state) {
      restart();
    }
    api.writes.clear();
    Context context{loop, api, *store, [this] { return role; }, issuerInUse, intent};
    context.retry = retry;
    context.targetLocks = &locks;
    context.onPlan = [this](const auto&, const auto&) { ++plans; };
    context.onEvent = [this](runtime::Event event, bool) { events.push_back(event.reason); };
    outcome.reset();
    loop.spawn(run(std::move(context)));
    for (loop.advance(); !outcome; loop.advance(100ms)) {
    }
    return join(api.writes);
  }

  std::string reconcileAfter(Duration delay) {
    loop.advance(delay);
    return reconcile();
  }

  [[nodiscard]] std::string dataOf(const kube::ObjectRef& secret, const char* key) const {
    return api.objects.contains(secret) ? *decodeBase64(stringAt(api.objects.at(secret), {"data", key})) : "";
  }
  [[nodiscard]] pki::Certificates chain() const { return valueOf(pki::parseBundle(dataOf(tls, "tls.crt"))).readByGo; }
  [[nodiscard]] pki::Certificates trusted() const {
    return valueOf(pki::parseBundle(targets::readClientConfigs(hooks.resource, api.objects.at(hooks)).front().bundle))
        .readByGo;
  }
  /// Whether the API server would accept a server that presents this chain.
  [[nodiscard]] bool admits(const pki::Certificates& presented) const {
    return !presented.empty() && pki::verifyServer(presented, trusted(), host, loop.now()).has_value();
  }
  [[nodiscard]] std::string notice(std::string_view code) const {
    const auto& notices = state->status()->notices;
    const auto found = std::ranges::find(notices, code, &rotation::Notice::code);
    return found == notices.end() ? "none" : found->message;
  }

  void putSecret(const kube::ObjectRef& secret, const secrets::StringMap& data) {
    Json object{{"type", "Opaque"}};
    for (const auto& [key, value] : data) {
      object["data"][key] = encodeBase64(value);
    }
    api.set(secret, std::move(object));
  }
  void setBundle(const std::string& pem) {
    auto object = api.objects.at(hooks);
    object["webhooks"][0]["clientConfig"]["caBundle"] = encodeBase64(pem);
    api.set(hooks, std::move(object));
  }
  void askForCa(const std::string& token) {
    api.edit(tls, {{"metadata", {{"annotations", {{secrets::rotateCaAnnotation, token}}}}}});
  }
  /// Fails every write to this object.
  void refuse(const kube::ObjectRef& object, const kube::ApiError& error) {
    api.faultFor = [object, error](std::string_view verb, const kube::ObjectRef& ref) {
      return verb != "get" && ref == object ? std::optional(FakeApi::Fault{error}) : std::nullopt;
    };
  }
  void endFaults() {
    api.faultFor = [](auto, auto) { return std::nullopt; };
  }

  const kube::ObjectRef ca{kube::resources::secret, "shop", "hook-ca"};
  const kube::ObjectRef tls{kube::resources::secret, "shop", "hook-tls"};
  const kube::ObjectRef hooks{kube::resources::validatingWebhookConfiguration, "", "hooks"};

  test::FakeLoop loop;
  FakeApi api{loop};
  TargetLocks locks{loop};
  api::Settings settings{.service = "hook", .inject = {"validatingwebhookconfiguration/hooks"}};
  bool targetsOptIn = false;
  /// Whether other clients' writes reach the cache.
  bool watching = true;
  Role role = Role::Leader;
  rotation::Intent intent;
  RetryPolicy retry;
  issuer::Issuer* issuerInUse = &issuer::local();

  std::optional<FakeStore> store;
  std::optional<CertificateState> state;
  /// If this is set, it is used as the operator would, and `state` gives only the spec.
  std::optional<CompactState> compactState;
  std::optional<runtime::Outcome> outcome;
  std::vector<std::string> events;
  int plans = 0;

private:
  Task<> run(Context context) {
    if (!compactState) {
      outcome = co_await state->reconcile(std::move(context));
      co_return;
    }
    compactState->unpack(state->spec(), false);
    outcome = co_await (*compactState)->reconcile(std::move(context));
    compactState->pack();
  }
};

} // namespace certkeeper::reconcile::fixtures
