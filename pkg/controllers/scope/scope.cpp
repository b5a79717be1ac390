#include "controllers/scope/scope.hpp"

namespace certkeeper::controllers {

Scope::Scope(runtime::Manager& manager, ScopeOptions options) : manager_(manager), options_(std::move(options)) {
  if (!options_.settings) {
    return;
  }
  runtime::Query query(*options_.settings);
  query.monitor = &manager.watches();
  informer_.emplace(
      manager.loop(), manager.client(), query,
      [](const Json& object) { return Edit{kube::uidOf(object), parseLiveSettings(at(object, {"data"}))}; },
      [this](const std::string&, const Edit*, const Edit* after) { apply(after); }, [this] { notify(); });
}

Task<> Scope::stop(Duration /*limit*/) { co_return; }

void Scope::apply(const Edit* edit) {
  const auto name = options_.settings->text();
  const bool first = !std::exchange(configured_, true);
  if (edit != nullptr && !edit->read.mistake.empty()) {
    const auto message = fmt::format("{}, since {} is wrong: {}",
                                     first ? "applying only the valid settings" : "keeping the last good settings",
                                     name, edit->read.mistake);
    log::warning(message, {{"reason", "BadSettings"}});
    manager_.events().record(
        {*options_.settings, edit->uid, runtime::Event::Type::Warning, "BadSettings", "Configure", message});
    // At start there are no earlier settings to keep, and an excluded namespace must stay excluded.
    if (!first) {
      return;
    }
  }
  if (auto wanted = edit == nullptr ? LiveSettings() : edit->read.settings; wanted != settings_) {
    settings_ = std::move(wanted);
    log::setLevel(settings_.logLevel.value_or(flagLevel_));
    log::info("applied the settings", {{"from", name}});
    notify();
  }
}

void Scope::notify() const {
  for (const auto& listener : listeners_) {
    listener();
  }
}

void warnIfCrdIsMissing(bool missing) {
  if (missing) {
    log::error("the CRD servingcertificates.certkeeper.dev is not installed; waiting for it. Install the Helm chart in "
               "operator mode, or run `kubectl apply -f charts/certkeeper/files/servingcertificates.yaml`. "
               "--controllers load-balancer needs no CRD");
  }
}

} // namespace certkeeper::controllers
