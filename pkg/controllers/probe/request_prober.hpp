#pragma once

#include "runtime/manager.hpp"
#include "runtime/ticker.hpp"
#include "secrets/spec.hpp"

namespace certkeeper::controllers {

/// An object that the webhook reviews.
struct ProbeRequest {
  /// Its plural and scope are guessed from its kind, which is all that can be done without a cluster.
  kube::Resource resource;
  std::string ns;
  Json object;
};

/// Reads a manifest of one object, which is in `ns` unless it names another namespace.
[[nodiscard]] Result<ProbeRequest> parseProbeRequest(std::string_view text, const std::string& ns);

enum class CallOutcome { Passed, Failed, Unknown };

/// Tells from a refused dry run whether the webhook was reached. A webhook that denies the object was.
[[nodiscard]] CallOutcome outcomeOf(const kube::ApiError& error);

/// Tests the whole path from the API server to the webhook, by creating an object as a dry run at each interval.
class RequestProber : public runtime::Controller {
public:
  using OnEvent = std::function<void(runtime::Event)>;

  RequestProber(runtime::Manager& manager, const secrets::Spec& spec, ProbeRequest request, Duration interval,
                OnEvent onEvent);

  void leadershipChanged() override {}
  [[nodiscard]] bool alive() const override { return true; }
  [[nodiscard]] bool ready() const override { return true; }
  Task<> stop(Duration limit) override;

private:
  Task<> probe();
  Task<kube::Reply<>> discover();
  void recordOutcome(const kube::Reply<>& reply);
  void report(runtime::Event::Type type, std::string reason, std::string note);

  runtime::Manager& manager_;
  ProbeRequest request_;
  OnEvent onEvent_;
  metrics::Gauge& failing_;
  bool discovered_ = false;
  bool probing_ = false;
  int failures_ = 0;
  /// The reason of the last refusal that came before the webhook was called.
  std::string lastRefusal_;
  std::optional<runtime::Ticker> ticker_;
};

} // namespace certkeeper::controllers
