#include "reconcile/certificate_status.hpp"

#include <algorithm>

namespace certkeeper::reconcile {
namespace {

constexpr metrics::Family expiration{"certkeeper_certificate_expiration_timestamp_seconds",
                                     "When the CA or the leaf expires."};
constexpr metrics::Family renewal{
    "certkeeper_certificate_renewal_timestamp_seconds",
    "When the CA or the leaf is due for renewal. For one that the user supplies, when expiry warnings start."};
constexpr metrics::Family external{"certkeeper_certificate_external",
                                   "1 if the CA or the leaf is renewed by the user or by another certificate."};
constexpr metrics::Family soundness{"certkeeper_certificate_sound",
                                    "1 if a usable leaf is stored and every existing target trusts it."};
constexpr metrics::Family renewalsTotal{"certkeeper_renewals_total",
                                        "CAs and leaves that this process has issued, by reason."};
constexpr metrics::Family targetInSync{"certkeeper_target_in_sync", "1 if the target's CA bundle is up to date."};
constexpr metrics::Family rotationHeld{
    "certkeeper_rotation_held",
    "1 while a CA rotation waits for a target to trust the new CA, or for a server to load its new leaf."};

double timestamp(WallTime time) { return std::chrono::duration<double>(time.time_since_epoch()).count(); }

} // namespace

const rotation::Notice* CertificateStatus::problem() const {
  return !notices.empty() && notices.front().severity >= rotation::Notice::Severity::Problem ? &notices.front()
                                                                                             : nullptr;
}

CertificateStatus statusOf(const rotation::Observed& observed, const rotation::Plan& plan,
                           std::initializer_list<std::vector<rotation::Notice>> moreNotices) {
  CertificateStatus status{.idle = !plan.step && !plan.blocked,
                           .usable = plan.usable,
                           .sound = plan.sound,
                           .switchPending = plan.switchPending,
                           .held = plan.held,
                           .awaitsProbes = plan.awaitsProbes,
                           .next = plan.next,
                           .ca = plan.ca,
                           .leaf = plan.leaf};
  for (const auto& notices : moreNotices) {
    status.notices.insert(status.notices.end(), notices.begin(), notices.end());
  }
  for (std::size_t index = 0; index < observed.targets.size(); ++index) {
    status.targets.push_back({observed.targets[index].name, plan.targets[index], observed.targets[index].foreign()});
  }
  status.notices.insert(status.notices.end(), plan.notices.begin(), plan.notices.end());
  std::ranges::stable_sort(status.notices, std::greater(), &rotation::Notice::severity);
  return status;
}

void scrapeCertificate(metrics::Scrape& scrape, const secrets::Spec& spec, const CertificateStatus& status,
                       const std::vector<RenewalCount>& renewals) {
  const metrics::Label name{"name", spec.tlsSecret};
  const metrics::Label ns{"namespace", spec.ns};
  for (const auto& [role, lifetime] : {std::pair("ca", status.ca), std::pair("leaf", status.leaf)}) {
    if (lifetime) {
      scrape.gauge(expiration, {name, ns, {"role", role}}, timestamp(lifetime->notAfter));
      scrape.gauge(renewal, {name, ns, {"role", role}}, timestamp(lifetime->renewAt));
      scrape.gauge(external, {name, ns, {"role", role}}, lifetime->external ? 1 : 0);
    }
  }
  scrape.gauge(soundness, {name, ns}, status.sound ? 1 : 0);
  scrape.gauge(rotationHeld, {name, ns}, status.held ? 1 : 0);
  for (const auto& target : status.targets) {
    scrape.gauge(targetInSync, {name, ns, {"target", target.name}}, target.verdict.inSync ? 1 : 0);
  }
  for (const auto& [ofCa, reason, count] : renewals) {
    scrape.counter(renewalsTotal, {name, ns, {"reason", rotation::name(reason)}, {"role", ofCa ? "ca" : "leaf"}},
                   static_cast<double>(count));
  }
}

} // namespace certkeeper::reconcile
