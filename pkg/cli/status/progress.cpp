#include "cli/status/progress.hpp"

#include "base/text.hpp"
#include "cli/status/report.hpp"

#include <algorithm>

namespace certkeeper::status {
namespace {

using enum Progress::State;
using rotation::Fingerprint;
using rotation::Owner;

std::optional<WallTime> handledAt(const rotation::Observed& facts, const std::string& id) {
  for (const auto* history : {&facts.ca.history, &facts.tls.history}) {
    if (const auto found = history->requests.find(id); found != history->requests.end()) {
      return found->second;
    }
  }
  return std::nullopt;
}

std::string leafText(const Inspection& inspection) {
  return fmt::format("the new leaf is published; it expires at {}",
                     formatTime(inspection.observation.facts.tls.leaf->notAfter));
}

Progress beforeSwitch(const Inspection& inspection) {
  const auto report = reportOf(inspection);
  if (report.stage == Stage::Propagating) {
    const auto& next = inspection.plan.next;
    const bool known = next && next->event == rotation::Deadline::Event::Switch;
    return {Waiting, describeStage(report), known ? std::optional(next->at) : std::nullopt};
  }
  if (report.stage == Stage::Unknown) {
    // The controller may be able to read the targets that we cannot, and is then waiting out the delay.
    const auto& signer = inspection.observation.facts.ca.signer;
    const auto* record = signer ? inspection.plan.memory.history.find(signer->root.id) : nullptr;
    const bool early = record != nullptr && inspection.time < record->addedAt + inspection.config.spec.propagationDelay;
    return {early ? Waiting : Working, "waiting for the switch to the new CA; " + describeStage(report)};
  }
  return {Working, report.stage == Stage::Publishing ? describeStage(report) : "waiting for a leaf from the new CA"};
}

/// Explains a request that the controller has not recorded yet, which is not always the controller's fault.
Progress beforeHandling(const Inspection& inspection, rotation::Request::Kind kind) {
  if (kind == rotation::Request::Kind::Leaf && leafAwaitsSwitch(inspection)) {
    auto progress = beforeSwitch(inspection);
    progress.text = "the new leaf comes with the switch to a new CA, since the old one cannot sign: " + progress.text;
    return progress;
  }
  const auto& notices = inspection.plan.notices;
  const auto problem = std::ranges::find_if(notices, [](const rotation::Notice& notice) {
    return notice.severity >= rotation::Notice::Severity::Problem && notice.phase != rotation::Notice::Phase::Trust;
  });
  if (!inspection.plan.step && problem != notices.end()) {
    return {Blocked, "the request has to wait: " + problem->message};
  }
  return {Pending, "nothing has picked the request up"};
}

/// Names the objects that hold an old CA or cannot be read. `foreign` selects the targets in other namespaces.
std::vector<std::string> holders(const Inspection& inspection, const std::function<bool(const Fingerprint&)>& isOld,
                                 bool foreign) {
  const auto& facts = inspection.observation.facts;
  const auto holds = [&isOld](const rotation::BundleField& field) {
    return std::ranges::any_of(field.cas, isOld, &rotation::TrustedCa::id);
  };
  std::vector<std::string> names;
  for (const auto& target : facts.targets) {
    if (target.foreign() == foreign && (target.fields.empty() || std::ranges::any_of(target.fields, holds))) {
      names.push_back(target.name);
    }
  }
  if (names.empty() && !foreign && std::ranges::any_of(facts.tls.bundle, isOld)) {
    names.push_back("secret " + inspection.config.spec.tlsSecret);
  }
  return names;
}

Progress afterSwitch(const Inspection& inspection, WallTime requestedAt) {
  const auto& plan = inspection.plan;
  const auto& history = plan.memory.history;
  if (plan.held && !inspection.observation.facts.tls.heldBy.empty()) {
    return {Working, fmt::format("the old CA stays trusted for the sake of {}: reload that, or use --force",
                                 join(inspection.observation.facts.tls.heldBy))};
  }
  const auto isOld = [&](const Fingerprint& root) {
    const auto* record = history.find(root);
    return record != nullptr && record->addedAt < requestedAt;
  };
  for (const auto& [root, retiresAt] : plan.retirements) {
    if (isOld(root)) {
      return {Waiting, leafText(inspection) + "; the servers get time to load it", retiresAt};
    }
  }
  const auto& targets = inspection.observation.facts.targets;
  for (std::size_t index = 0; index < targets.size(); ++index) {
    if (!targets[index].foreign() && inspection.targetUnreadable(index)) {
      return {Working, "cannot tell whether the old CA is gone: " + targets[index].defect};
    }
  }
  if (const auto names = holders(inspection, isOld, false); !names.empty()) {
    return {Working, "the old CA has yet to leave " + join(names)};
  }
  // The leaked CA may be missing from our history, so the rotation also waits until unknown CAs are removed.
  const bool unknownCasRemoved = std::ranges::any_of(
      history.records, [&](const auto& entry) { return !isOld(entry.first) && entry.second.swept; });
  if (unknownCasRemoved) {
    const auto others = holders(inspection, isOld, true);
    return {Done, others.empty()
                      ? (targets.empty() ? "the old CA is out of the Secrets, and no target exists"
                                         : "the old CA is out of every target")
                      : fmt::format("the old CA is out of every target but {}, which another namespace controls",
                                    shorten(join(others), 400))};
  }
  const bool planned = plan.next && plan.next->event == rotation::Deadline::Event::Retire;
  return {planned ? Waiting : Working, "unknown CAs have yet to leave the targets"};
}

} // namespace

Result<> checkRotatable(const Inspection& inspection, rotation::Request::Kind kind) {
  const auto& [spec, facts] = std::tie(inspection.config.spec, inspection.observation.facts);
  const auto tls = fmt::format("secret {}/{}", spec.ns, spec.tlsSecret);
  const auto ca = fmt::format("secret {}/{}", spec.ns, spec.caSecret);
  const bool declared = !inspection.config.resource.empty();
  const auto* retireAfter = declared ? "set spec.retireAfter" : "give the controller --retire-after";
  if (facts.tls.owner == Owner::Unknown) {
    return fail("{} {}", tls, facts.tls.defect);
  }
  if (facts.ca.owner == Owner::Unknown) {
    return fail("{} {}", ca, facts.ca.defect);
  }
  if (facts.tls.owner == Owner::Nobody || facts.tls.owner == Owner::Blank) {
    return fail("{} holds no certificate to rotate: {}", tls,
                declared ? "check that the operator runs, and the ServingCertificate's status"
                         : "start `certkeeper run` or `certkeeper ensure`, which issues one");
  }
  if (facts.tls.owner != Owner::Us) {
    return fail("{} is not managed by certkeeper: ask its issuer for a new certificate, or {}", tls,
                declared ? "set spec.adopt" : "give the controller --adopt");
  }
  if (kind == rotation::Request::Kind::Leaf) {
    return {};
  }
  if (facts.ca.owner == Owner::OtherCertificate) {
    return fail("{} is kept for another certificate: run `certkeeper rotate --ca -n {} {}`. If that certificate is "
                "gone, give this one a CA Secret of its own and, for a leaked key, {}",
                ca, spec.ns, spec.caSecret, retireAfter);
  }
  if (spec.externalCa || facts.ca.owner == Owner::User ||
      (facts.ca.owner == Owner::Nobody && facts.tls.externalSigner)) {
    return fail("the CA in {} is yours, and certkeeper never writes it: put the new CA there, and the leaf follows. "
                "If its key has leaked, first {}",
                ca, retireAfter);
  }
  return {};
}

Progress progressOf(const Inspection& inspection, const rotation::Request& request) {
  const auto& facts = inspection.observation.facts;
  const auto requestedAt = handledAt(facts, request.id);
  if (!requestedAt) {
    return beforeHandling(inspection, request.kind);
  }
  if (!inspection.plan.usable) {
    return {Working, "waiting for a usable leaf"};
  }
  if (request.kind == rotation::Request::Kind::Leaf) {
    return {Done, leafText(inspection)};
  }
  // The CA that a request makes is recorded with the same time as the request.
  const auto* signer = inspection.plan.memory.history.find(facts.tls.leaf->root.id);
  if (signer == nullptr || signer->addedAt < *requestedAt) {
    return beforeSwitch(inspection);
  }
  return request.retireAfter ? afterSwitch(inspection, *requestedAt) : Progress{Done, leafText(inspection)};
}

} // namespace certkeeper::status
