#include "controllers/certmanager/cert_manager_leases.hpp"

#include "api/certmanager/resources.hpp"
#include "base/log.hpp"

#include <algorithm>

namespace certkeeper::controllers {
namespace {

constexpr metrics::Family standingDown{
    "certkeeper_standing_down",
    "1 while cert-manager is running, so that certkeeper writes none of cert-manager's objects."};

/// We assume that clocks differ by less than this. Otherwise our certificates would not be valid either.
constexpr Duration greatestClockSkew = 1h;
constexpr Duration defaultCertManagerTerm = 60s;
/// While the Leases cannot be watched, a term that has run out is looked at again this often.
constexpr Duration blindLeaseRecheck = 5s;

} // namespace

SeenLease readSeenLease(const Json& object) {
  SeenLease lease{runtime::LeaseRecord::fromSpec(at(object, {"spec"}))};
  for (const auto& entry : itemsAt(object, {"metadata", "managedFields"})) {
    lease.writtenAt = std::max(lease.writtenAt, parseTime(stringAt(entry, {"time"})));
  }
  return lease;
}

Duration termOf(const SeenLease& lease, bool renewed, WallTime now) {
  if (lease.record.holder.empty()) {
    return 0ms;
  }
  const Duration term = lease.record.duration > 0s ? lease.record.duration : defaultCertManagerTerm;
  const auto renewedAt = parseTime(lease.record.renewTime).value_or(now);
  if (renewed || now < renewedAt + term) {
    return term;
  }
  const bool abandoned = lease.writtenAt && now > std::max(renewedAt, *lease.writtenAt) + term + greatestClockSkew;
  // cert-manager renews its Lease four times per lease duration, so a third of that shows whether it is running.
  return abandoned ? 0ms : term / 3;
}

CertManagerLeases::CertManagerLeases(runtime::Manager& manager, const certmanager::Options& options)
    : loop_(manager.loop()), standsDownGauge_(manager.registry().gauge(standingDown)) {
  for (const auto& ns : options.leaseNamespaces()) {
    for (const auto* name : certmanager::leaseNames) {
      runtime::Query query(kube::resources::lease, ns);
      query.selection.fieldSelector = kube::selectName(name);
      query.monitor = &manager.watches();
      informers_.emplace_back(loop_, manager.client(), std::move(query), readSeenLease,
                              std::bind_front(&CertManagerLeases::changed, this), [this] { review(); });
    }
  }
}

Task<> CertManagerLeases::stop(Duration /*limit*/) { co_return; }

void CertManagerLeases::changed(const std::string& key, const SeenLease* before, const SeenLease* after) {
  if (before != nullptr && after != nullptr && before->record == after->record) {
    return;
  }
  const auto term = after == nullptr ? 0ms : termOf(*after, before != nullptr, loop_.now());
  if (term > 0ms) {
    terms_[key] = {after->record.holder, loop_.after(term, [this, key] { expire(key); })};
  } else {
    terms_.erase(key);
  }
  review();
}

void CertManagerLeases::expire(const std::string& key) {
  if (std::ranges::any_of(informers_, [](const auto& informer) { return informer.lastError().has_value(); })) {
    terms_.at(key).end = loop_.after(blindLeaseRecheck, [this, key] { expire(key); });
    return;
  }
  terms_.erase(key);
  review();
}

void CertManagerLeases::review() {
  const std::pair before(listed_, standsDown_);
  listed_ = std::ranges::all_of(informers_, &runtime::Informer<SeenLease>::synced);
  if (const bool held = !terms_.empty(); std::exchange(standsDown_, held) != held) {
    standsDownGauge_.set(held ? 1 : 0);
    if (held) {
      log::warning("standing down, because cert-manager is running and holds its Lease: certkeeper writes no "
                   "Certificate, Secret or CA bundle for it. Stop cert-manager to let certkeeper take over",
                   {{"lease", terms_.begin()->first}, {"holder", terms_.begin()->second.holder}});
    } else {
      log::info("cert-manager no longer holds its Leases: taking over");
    }
  }
  if (before != std::pair(listed_, standsDown_)) {
    for (const auto& listener : listeners_) {
      listener();
    }
  }
}

} // namespace certkeeper::controllers
