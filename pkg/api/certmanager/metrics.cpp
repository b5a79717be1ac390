#include "api/certmanager/metrics.hpp"

#include "api/certmanager/status.hpp"

namespace certkeeper::certmanager {
namespace {

constexpr metrics::Family expirationTime{"certmanager_certificate_expiration_timestamp_seconds",
                                         "When the Certificate expires, or 0 if that is not known."};
constexpr metrics::Family renewalTime{"certmanager_certificate_renewal_timestamp_seconds",
                                      "When the Certificate is due for renewal, or 0 if that is not known."};
constexpr metrics::Family notBeforeTime{"certmanager_certificate_not_before_timestamp_seconds",
                                        "When the Certificate became valid, or 0 if that is not known."};
constexpr metrics::Family notAfterTime{"certmanager_certificate_not_after_timestamp_seconds",
                                       "The end of the Certificate's validity, or 0 if that is not known."};
constexpr metrics::Family certificateReady{"certmanager_certificate_ready_status",
                                           "1 for the status that the Certificate's Ready condition has."};
constexpr metrics::Family issuerReady{"certmanager_issuer_ready_status",
                                      "1 for the status that the Issuer's Ready condition has."};
constexpr metrics::Family clusterIssuerReady{"certmanager_clusterissuer_ready_status",
                                             "1 for the status that the ClusterIssuer's Ready condition has."};
constexpr metrics::Family clockTime{"certmanager_clock_time_seconds_gauge", "The time on the operator's clock."};

constexpr std::array<std::string_view, 3> conditionStatuses{"True", "False", "Unknown"};

double epochSeconds(const std::optional<WallTime>& time) {
  return static_cast<double>(
      std::chrono::floor<std::chrono::seconds>(time.value_or(WallTime())).time_since_epoch().count());
}

double oneIfReadyIs(const Status& status, std::string_view wanted) {
  const auto* ready = status.find(readyCondition);
  return (ready == nullptr ? "Unknown" : ready->status) == wanted ? 1 : 0;
}

} // namespace

void scrapeStatus(metrics::Scrape& scrape, const Certificate& certificate) {
  const auto& status = certificate.status;
  const metrics::Label group{"issuer_group", certificate.issuerRef.group};
  const metrics::Label kind{"issuer_kind", certificate.issuerRef.kind};
  const metrics::Label issuer{"issuer_name", certificate.issuerRef.name};
  const metrics::Label name{"name", certificate.name};
  const metrics::Label ns{"namespace", certificate.ns};
  for (const auto& [family, time] :
       {std::pair(&expirationTime, status.notAfter), std::pair(&renewalTime, status.renewalTime),
        std::pair(&notBeforeTime, status.notBefore), std::pair(&notAfterTime, status.notAfter)}) {
    scrape.gauge(*family, {group, kind, issuer, name, ns}, epochSeconds(time));
  }
  for (const auto each : conditionStatuses) {
    scrape.gauge(certificateReady, {{"condition", each}, group, kind, issuer, name, ns}, oneIfReadyIs(status, each));
  }
}

void scrapeStatus(metrics::Scrape& scrape, const Issuer& issuer) {
  for (const auto each : conditionStatuses) {
    const auto value = oneIfReadyIs(issuer.status, each);
    if (issuer.ns.empty()) {
      scrape.gauge(clusterIssuerReady, {{"condition", each}, {"name", issuer.name}}, value);
    } else {
      scrape.gauge(issuerReady, {{"condition", each}, {"name", issuer.name}, {"namespace", issuer.ns}}, value);
    }
  }
}

void scrapeClock(metrics::Scrape& scrape, WallTime now) { scrape.gauge(clockTime, {}, epochSeconds(now)); }

} // namespace certkeeper::certmanager
