#pragma once

#include "metrics/registry.hpp"
#include "rotation/plan.hpp"
#include "secrets/spec.hpp"

namespace certkeeper::reconcile {

struct TargetStatus {
  std::string name;
  rotation::TargetVerdict verdict;
  bool foreign = false;
};

/// The state of a certificate at the end of its last reconcile. Most fields are those of `rotation::Plan`.
struct CertificateStatus {
  /// Nothing was left to write.
  bool idle = false;
  bool usable = false;
  bool sound = false;
  bool switchPending = false;
  bool held = false;
  bool awaitsProbes = false;
  std::optional<rotation::Deadline> next;
  std::optional<rotation::Lifetime> ca;
  std::optional<rotation::Lifetime> leaf;
  std::vector<TargetStatus> targets;
  /// The planner's notices, and one for each failed read or write. The most severe comes first.
  std::vector<rotation::Notice> notices;

  /// Returns the most severe notice, if it means that the certificate is not as it should be.
  [[nodiscard]] const rotation::Notice* problem() const;
};

[[nodiscard]] CertificateStatus statusOf(const rotation::Observed& observed, const rotation::Plan& plan,
                                         std::initializer_list<std::vector<rotation::Notice>> moreNotices);

struct RenewalCount {
  bool ofCa = false;
  rotation::Reason reason = rotation::Reason::Missing;
  std::uint64_t count = 0;
};

void scrapeCertificate(metrics::Scrape& scrape, const secrets::Spec& spec, const CertificateStatus& status,
                       const std::vector<RenewalCount>& renewals);

} // namespace certkeeper::reconcile
