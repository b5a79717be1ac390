#include "cli/status/report.hpp"

#include "base/text.hpp"
#include "cli/status/checks.hpp"
#include "cli/status/switch_wait.hpp"
#include "pki/issue.hpp"

#include <algorithm>
#include <array>

namespace certkeeper::status {
namespace {

using rotation::Reason;

std::string_view because(Reason reason) {
  switch (reason) {
  case Reason::Missing: return "there is none";
  case Reason::Unreadable: return "the stored one cannot be read";
  case Reason::KeyMismatch: return "the stored one does not match its key";
  case Reason::Expired: return "the stored one has expired";
  case Reason::NotYetValid: return "the stored one is not valid yet";
  case Reason::Due: return "it is due for renewal";
  case Reason::Requested: return "a rotation was requested";
  case Reason::Adopted: return "certkeeper is taking over from another tool";
  case Reason::Superseded: return "a newer CA has replaced the stored one";
  case Reason::SignerChanged: return "the CA has changed";
  case Reason::MissingName: return "the stored one lacks a name that the settings list";
  case Reason::ValidityChanged: return "the settings ask for another validity";
  case Reason::AlgorithmChanged: return "the settings ask for another key algorithm";
  case Reason::ProfileChanged: return "the settings ask for another subject, name or usage";
  case Reason::TrustMissing: return "it lacks a CA";
  case Reason::Retired: return "it still has a CA that is retired or expired";
  case Reason::Junk: return "it has entries that are not usable certificates";
  case Reason::Withdrawn: return "the certificate is being deleted";
  case Reason::BundleChanged: return "the set of trusted CAs has changed";
  case Reason::FieldReleased: return "certkeeper's ownership of the field would block another tool's server-side apply";
  case Reason::SettingsChanged: return "the settings have changed";
  case Reason::SwitchDone: return "the previous CA's key is no longer needed";
  case Reason::RecordsChanged: break;
  }
  return "the rotation state in its annotation is out of date";
}

Action actionForStep(const Inspection& inspection, const rotation::Step& step) {
  const auto& spec = inspection.config.spec;
  const auto action = [&step](std::string_view summary, const std::string& what) {
    const auto reason = std::visit([](const auto& write) { return write.reason; }, step);
    return Action{.reason = std::string(rotation::name(reason)),
                  .description = fmt::format("{}, because {}", what, because(reason)),
                  .summary = summary};
  };
  if (const auto* target = std::get_if<rotation::WriteTarget>(&step)) {
    return action("update target",
                  "update the CA bundle of " + inspection.observation.facts.targets[target->index].name);
  }
  if (const auto* ca = std::get_if<rotation::WriteCa>(&step)) {
    if (ca->signer != rotation::WriteCa::SignerFrom::New) {
      return action("update Secret", "update secret " + spec.caSecret);
    }
    return spec.selfSigned ? action("issue leaf", "create a new self-signed certificate")
                           : action("create CA", "create a new CA");
  }
  return std::get<rotation::WriteTls>(step).leaf ? action("issue leaf", "issue a new leaf")
                                                 : action("update Secret", "update secret " + spec.tlsSecret);
}

/// Returns the retired CAs that a target still trusts.
std::set<rotation::Fingerprint> overdueCas(const Inspection& inspection) {
  std::set<rotation::Fingerprint> roots;
  for (const auto& target : inspection.observation.facts.targets) {
    for (const auto& field : target.fields) {
      for (const auto& ca : field.cas) {
        if (const auto* record = inspection.plan.memory.history.find(ca.id); record != nullptr && record->retired) {
          roots.insert(ca.id);
        }
      }
    }
  }
  return roots;
}

std::vector<CertificateLine> certificatesOf(const Inspection& inspection) {
  const auto& [observation, plan] = std::tie(inspection.observation, inspection.plan);
  const auto& facts = observation.facts;
  std::vector<CertificateLine> lines;
  const auto backdate = inspection.config.spec.profile().backdatedBy;
  const auto add = [&](const char* role, const pki::Certificate& certificate, bool ours) -> CertificateLine& {
    const auto start = certificate.notBefore() + (ours ? backdate : 0ms);
    return lines.emplace_back(CertificateLine{role, certificate, std::min(start, certificate.notAfter())});
  };
  const bool signs = plan.ca && facts.ca.signer && observation.signers.contains(facts.ca.signer->id);
  if (signs) {
    const auto& signer = observation.signers.at(facts.ca.signer->id).chain.front();
    auto& line = add("ca", signer, !signer.owner().empty());
    line.renewAt = plan.ca->renewAt;
    line.external = plan.ca->external;
  }
  for (const auto& id : plan.bundle) {
    const auto& root = observation.roots.at(id);
    if (const auto retirement = plan.retirements.find(id); retirement != plan.retirements.end()) {
      add("retiring-ca", root, !root.owner().empty()).retireAt = retirement->second;
    } else if (!signs || id != facts.ca.signer->root.id) {
      add(signs ? "previous-ca" : "ca", root, !root.owner().empty()).external = root.owner().empty();
    }
  }
  for (const auto& id : overdueCas(inspection)) {
    const auto& root = observation.roots.at(id);
    add("retiring-ca", root, !root.owner().empty()).retireAt = inspection.time;
  }
  // A leaf is valid only while every certificate above it is.
  auto issuers = signs ? observation.signers.at(facts.ca.signer->id).chain : pki::Certificates();
  const auto& served = observation.leaf.chain;
  issuers.insert(issuers.end(), served.begin() + (served.empty() ? 0 : 1), served.end());
  for (const auto& issuer : issuers) {
    if (std::ranges::count(lines, issuer, &CertificateLine::certificate) == 0) {
      add(issuer.isSelfSigned() ? "root-ca" : "intermediate", issuer, false).external = true;
    }
  }
  if (!observation.leaf.chain.empty()) {
    const bool ours = facts.tls.owner == rotation::Owner::Us;
    auto& line = add("leaf", observation.leaf.chain.front(), ours);
    line.renewAt = plan.leaf ? std::optional(plan.leaf->renewAt) : std::nullopt;
    line.external = !ours;
  }
  return lines;
}

/// A Certificate may be its own root, and may be renewed at times that the planner does not decide.
void adjustForCertificate(const CertificateConfig& config, std::vector<CertificateLine>& lines) {
  const auto isLeaf = [](const CertificateLine& line) { return line.role == "leaf"; };
  if (config.spec.selfSigned && !lines.empty() && isLeaf(lines.back())) {
    const auto stored = lines.back().certificate;
    std::erase_if(lines, [&](const CertificateLine& line) { return !isLeaf(line) && line.certificate == stored; });
  }
  for (auto& line : lines) {
    if (config.spec.selfSigned && !isLeaf(line)) {
      line.role = line.role == "ca" ? "successor" : line.role;
      line.external = false;
      line.renewAt.reset();
    } else if (isLeaf(line) && !config.spec.renews) {
      line.renewAt = config.renewalTime;
    }
  }
}

TargetLine lineOf(const Inspection& inspection, std::size_t index) {
  using enum TargetLine::State;
  const auto& target = inspection.observation.facts.targets[index];
  const auto& verdict = inspection.plan.targets[index];
  TargetLine line{target.name, verdict.inSync ? InSync : OutOfSync};
  if (target.fields.empty()) {
    line.state = Defective;
  } else if (inspection.secretUnknown()) {
    // Without the Secrets, our own CAs would look like unknown ones.
    line.state = Unknown;
    return line;
  } else if (inspection.plan.usable && !verdict.trustsLeaf) {
    line.state = Untrusting;
  }
  for (const auto& field : target.fields) {
    for (const auto& ca : field.cas) {
      const auto& certificate = inspection.observation.roots.at(ca.id);
      if (inspection.plan.memory.history.find(ca.id) == nullptr &&
          std::ranges::count(line.unknownCas, certificate) == 0) {
        line.unknownCas.push_back(certificate);
      }
    }
  }
  return line;
}

std::vector<TargetLine> targetsOf(const Inspection& inspection) {
  const auto& present = inspection.observation.facts.targets;
  std::vector<TargetLine> lines;
  for (const auto& name : inspection.config.spec.targets) {
    const auto found = std::ranges::find(present, name.text(), &rotation::Target::name);
    lines.push_back(found == present.end() ? TargetLine{name.text()}
                                           : lineOf(inspection, static_cast<std::size_t>(found - present.begin())));
  }
  return lines;
}

void findSwitchStage(const Inspection& inspection, Report& report) {
  auto wait = switchWaitOf(inspection);
  if (!wait.lacking.empty()) {
    report.stage = Stage::Publishing;
    report.waitingFor = std::move(wait.lacking);
  } else if (!wait.unreadable.empty()) {
    report.stage = Stage::Unknown;
    report.waitingFor = std::move(wait.unreadable);
  } else {
    report.stage = wait.due ? Stage::Switching : Stage::Propagating;
    report.waitingFor.assign(!wait.due && inspection.awaitsOwner() ? 1 : 0, inspection.caOwner());
  }
}

/// While a certificate waits for others, its planner knows only the time at which it would give up on them.
void findNext(const Inspection& inspection, Report& report) {
  const auto& [facts, plan] = std::tie(inspection.observation.facts, inspection.plan);
  if (plan.step) {
    report.next.push_back(actionForStep(inspection, *plan.step));
  }
  if (report.stage == Stage::Unknown) {
    // The planner takes a target that it cannot read for one that lacks the new CA.
    std::erase_if(report.notices, [](const rotation::Notice& notice) { return notice.code == "RotationHeld"; });
    return;
  }
  const bool shared = report.sharedCa || facts.ca.owner == rotation::Owner::OtherCertificate;
  const bool waits = report.stage == Stage::Publishing || report.stage == Stage::Propagating;
  if (shared && waits && !report.waitingFor.empty()) {
    const auto* record = plan.memory.history.find(facts.ca.signer->root.id);
    const auto delay = inspection.config.spec.propagationDelay;
    const bool published = report.stage == Stage::Propagating && record != nullptr;
    report.next.push_back({std::max(inspection.time, (published ? record->addedAt : inspection.time) + delay), true,
                           "Switch", "issue a leaf from the new CA",
                           fmt::format("{} {}", firstFew(report.waitingFor),
                                       report.stage == Stage::Propagating
                                           ? "has a leaf from the new CA"
                                           : (report.waitingFor.size() > 1 ? "trust the new CA" : "trusts the new CA")),
                           "switch CA"});
    if (plan.next && plan.next->event == rotation::Deadline::Event::ForcedSwitch) {
      return;
    }
  }
  if (plan.next) {
    report.next.push_back(actionOf(*plan.next));
  }
}

void findStage(const Inspection& inspection, Report& report) {
  const auto& [facts, plan] = std::tie(inspection.observation.facts, inspection.plan);
  const auto pending = [&inspection](const rotation::Request& request) {
    const auto& ca = inspection.plan.ca;
    const bool canBeHonoured =
        ca && (request.kind == rotation::Request::Kind::Leaf ? !leafAwaitsSwitch(inspection) : !ca->external);
    return !inspection.plan.memory.history.requests.contains(request.id) &&
           (canBeHonoured || (inspection.config.spec.selfSigned && !inspection.plan.switchPending));
  };
  if (inspection.secretUnknown()) {
    report.stage = Stage::Unknown;
  } else if (!plan.usable) {
    report.stage = Stage::Unusable;
  } else if (std::ranges::any_of(facts.requests, pending)) {
    report.stage = Stage::Requested;
  } else if (plan.switchPending && facts.ca.signer) {
    findSwitchStage(inspection, report);
  } else if (plan.held) {
    report.stage = Stage::Held;
    report.waitingFor = facts.tls.heldBy;
  } else if (!plan.retirements.empty() || !overdueCas(inspection).empty()) {
    report.stage = Stage::Retiring;
  }
}

Health healthOf(const Inspection& inspection, const Report& report) {
  const auto& [facts, plan] = std::tie(inspection.observation.facts, inspection.plan);
  if (plan.sound && inspection.config.unreadable.empty()) {
    const bool warns = !report.notices.empty() && report.notices.front().severity > rotation::Notice::Severity::Info;
    return warns ? Health::NeedsAttention : Health::Valid;
  }
  if (!plan.usable) {
    return inspection.secretUnknown() && facts.tls.owner != rotation::Owner::Nobody ? Health::Unknown : Health::Invalid;
  }
  for (std::size_t index = 0; index < plan.targets.size(); ++index) {
    const bool counts = !inspection.config.spec.targetsOptIn || !facts.targets[index].foreign();
    if (counts && !plan.targets[index].trustsLeaf && !inspection.targetUnreadable(index)) {
      return Health::Invalid;
    }
  }
  return Health::Unknown;
}

/// Returns when the chain of the certificate with this role ends, with a notice if that is before the certificate does.
std::optional<WallTime> chainEnd(Report& report, std::string_view role, std::optional<WallTime> end) {
  const auto& lines = report.certificates;
  const auto line = std::ranges::find(lines, role, &CertificateLine::role);
  if (line == lines.end()) {
    return std::nullopt;
  }
  const auto first =
      std::ranges::find_if(lines, [&end](const CertificateLine& each) { return each.certificate.notAfter() == end; });
  if (first == lines.end() || *end >= line->certificate.notAfter()) {
    return line->certificate.notAfter();
  }
  report.notices.push_back(
      {.code = "ChainEndsFirst",
       .message = fmt::format(
           "the {0} is valid only until {1}, when {2} in its chain expires: replace that certificate before then",
           role == "ca" ? "CA" : role, formatTime(*end), quote(first->certificate.subject()))});
  return end;
}

constexpr std::array<std::pair<std::string_view, std::string_view>, 9> stageTexts{{
    {"Steady", "no rotation is under way"},
    {"Unusable", "the TLS Secret has no usable leaf certificate"},
    {"Requested", "a rotation was requested, and no controller has started it yet"},
    {"Publishing", "waiting for the new CA to be added to"},
    {"Propagating", "every target has the new CA; waiting for the API servers to load it"},
    {"Switching", "the controller should now issue a leaf from the new CA"},
    {"Retiring", "the leaf is from the new CA; the old CA stays trusted for servers that have not reloaded"},
    {"Held", "the old CA stays trusted, because a leaf from it is still served by"},
    {"Unknown", "the progress is unknown, because this command cannot read"},
}};

} // namespace

Action actionOf(const rotation::Deadline& deadline) {
  using enum rotation::Deadline::Event;
  const auto action = [&deadline](const char* reason, const char* summary, const char* description) {
    return Action{deadline.at, deadline.event == Switch, reason, description, "", summary};
  };
  switch (deadline.event) {
  case RenewCa: return action("RenewCa", "renew CA", "renew the CA");
  case RenewLeaf: return action("RenewLeaf", "renew leaf", "renew the leaf");
  case Switch: return action("Switch", "switch CA", "issue a leaf from the new CA, when the propagation delay is over");
  case ForcedSwitch:
    return action("ForcedSwitch", "switch CA",
                  "issue a leaf from the new CA even if a target lacks that CA, so that the leaf does not expire");
  case Retire: return action("Retire", "remove old CA", "remove the old CA from the CA bundles");
  case Expire: return action("Expire", "expire", "a CA or the leaf expires");
  case Review: break;
  }
  return action("Review", "check again", "check the certificate again, for a warning or a cleanup that is due then");
}

Report reportOf(const Inspection& inspection) {
  const auto& plan = inspection.plan;
  Report report{.config = inspection.config,
                .time = inspection.time,
                .certificates = certificatesOf(inspection),
                .targets = targetsOf(inspection),
                .sharedCa = inspection.sharing.ca,
                .notices = plan.notices};
  adjustForCertificate(inspection.config, report.certificates);
  findStage(inspection, report);
  findNext(inspection, report);
  const auto& leaf = inspection.observation.facts.tls.leaf;
  report.leafEnd = chainEnd(report, "leaf", leaf ? std::optional(leaf->notAfter) : std::nullopt);
  report.caEnd = chainEnd(report, "ca", plan.ca ? std::optional(plan.ca->notAfter) : std::nullopt);
  if (inspection.config.spec.selfSigned) {
    report.caEnd = report.leafEnd;
  }
  auto checks = runChecks(inspection);
  report.notChecked = std::move(checks.skipped);
  std::ranges::copy(inspection.observation.notices, std::back_inserter(report.notices));
  std::ranges::move(checks.notices, std::back_inserter(report.notices));
  std::ranges::stable_sort(report.notices, std::greater(), &rotation::Notice::severity);
  report.health = healthOf(inspection, report);
  return report;
}

std::string keyTypeOf(const pki::Certificate& certificate) {
  const auto algorithm = certificate.keyAlgorithm();
  return algorithm ? pki::name(*algorithm) : "other";
}

bool leafAwaitsSwitch(const Inspection& inspection) {
  const auto& [plan, previous] = std::tie(inspection.plan, inspection.observation.facts.ca.previous);
  return plan.switchPending && (!previous || !plan.step);
}

std::vector<std::string> usagesOf(const pki::Profile& profile) {
  using enum pki::ExtendedUsage;
  if (profile.isCa) {
    return {"ca"};
  }
  const auto& given = profile.extendedUsages;
  std::vector<std::string> usages;
  for (const auto& [usage, word] : {std::pair(ServerAuth, "server"), std::pair(ClientAuth, "client")}) {
    if (given.empty() || given.contains(Any) || given.contains(usage)) {
      usages.emplace_back(word);
    }
  }
  return usages;
}

std::string_view name(Stage stage) { return stageTexts.at(static_cast<std::size_t>(stage)).first; }

std::string describeStage(const Report& report) {
  const std::string text(stageTexts.at(static_cast<std::size_t>(report.stage)).second);
  if (report.stage == Stage::Unknown && report.waitingFor.empty()) {
    return text + " the Secrets";
  }
  if (report.stage == Stage::Propagating && !report.waitingFor.empty()) {
    return fmt::format("the new CA is trusted; waiting for {}, which owns the CA, to get its new leaf first",
                       report.waitingFor.front());
  }
  if (report.stage == Stage::Propagating && report.sharedCa) {
    return "the targets and TLS Secrets have the new CA; waiting for their clients to load it";
  }
  return report.waitingFor.empty() ? text : text + ' ' + firstFew(report.waitingFor);
}

} // namespace certkeeper::status
