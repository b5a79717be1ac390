#pragma once

#include "controllers/scope/settings.hpp"
#include "runtime/informer.hpp"
#include "runtime/manager.hpp"

#include <algorithm>

namespace certkeeper::controllers {

struct ScopeOptions {
  /// Empty for all namespaces.
  std::vector<std::string> namespaces;
  /// The label selector for ServingCertificates and Services.
  std::string selector;
  /// The ConfigMap of live settings.
  std::optional<kube::ObjectRef> settings;
  int workers = 8;
  Duration resync = 12h;

  [[nodiscard]] bool covers(std::string_view ns) const {
    return namespaces.empty() || std::ranges::count(namespaces, ns) > 0;
  }
  /// Each of these gets its own lists and watches. An empty name stands for all namespaces.
  [[nodiscard]] std::vector<std::string> watchedNamespaces() const {
    return namespaces.empty() ? std::vector<std::string>{""} : namespaces;
  }
};

/// The part of the cluster that one operator serves, and its live settings.
class Scope : public runtime::Controller {
public:
  Scope(runtime::Manager& manager, ScopeOptions options);

  [[nodiscard]] const ScopeOptions& options() const { return options_; }
  /// The last settings that had no mistake.
  [[nodiscard]] const LiveSettings& settings() const { return settings_; }
  [[nodiscard]] bool excludes(std::string_view ns) const { return settings_.excludedNamespaces.contains(ns); }
  /// `listener` is called when the settings have loaded, and when they change.
  void listen(std::function<void()> listener) { listeners_.push_back(std::move(listener)); }

  void leadershipChanged() override {}
  [[nodiscard]] bool alive() const override { return true; }
  [[nodiscard]] bool ready() const override { return !informer_ || informer_->synced(); }
  Task<> stop(Duration limit) override;

private:
  struct Edit {
    std::string uid;
    SettingsEdit read;
  };

  void apply(const Edit* edit);
  void notify() const;

  runtime::Manager& manager_;
  ScopeOptions options_;

  log::Level flagLevel_ = log::level();
  LiveSettings settings_;
  bool configured_ = false;
  std::vector<std::function<void()>> listeners_;
  std::optional<runtime::Informer<Edit>> informer_;
};

/// Says how to install the CRD, if that is why ServingCertificates cannot be listed.
void warnIfCrdIsMissing(bool missing);

} // namespace certkeeper::controllers
