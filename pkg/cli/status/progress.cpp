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
  const auto& leaf = inspection.observation.leaf.chain.front();
  return fmt::format("the new leaf is published; it expires at {}", formatTime(leaf.notAfter()));
}

Progress beforeSwitch(const Inspection& inspection) {
  const auto report = reportOf(inspection);
  if (report.stage == Stage::Propagating) {
    const auto& next = inspection.plan.next;
    const bool known = next && next->event == rotation::Deadline::Event::Switch;
    return {Waiting, describeStage(report), known ? std::optional(next->at) : std::nullopt};
  }
  return {Working, report.stage == Stage::Publishing ? describeStage(report) : "waiting for a leaf from the new CA"};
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
    if (target.foreign == foreign && (target.fields.empty() || std::ranges::any_of(target.fields, holds))) {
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
  if (const auto names = holders(inspection, isOld, false); !names.empty()) {
    return {Working, "the old CA has yet to leave " + join(names)};
  }
  // The leaked CA may be missing from our history, so the rotation also waits until unknown CAs are removed.
  const bool unknownCasRemoved = std::ranges::any_of(
      history.records, [&](const auto& entry) { return !isOld(entry.first) && entry.second.swept; });
  if (unknownCasRemoved) {
    const auto others = holders(inspection, isOld, true);
    return {Done, others.empty()
                      ? "the old CA is out of every target"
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
  if (facts.tls.owner == Owner::Unknown) {
    return fail("{} {}", tls, facts.tls.defect);
  }
  if (facts.ca.owner == Owner::Unknown) {
    return fail("{} {}", ca, facts.ca.defect);
  }
  if (facts.tls.owner == Owner::Nobody || facts.tls.owner == Owner::Blank) {
    return fail("{} holds no certificate to rotate: start `certkeeper run` or `certkeeper ensure`, which issues one",
                tls);
  }
  if (facts.tls.owner != Owner::Us) {
    return fail("{} is not managed by certkeeper: ask its issuer for a new certificate, or give the controller --adopt",
                tls);
  }
  if (kind == rotation::Request::Kind::Leaf) {
    return {};
  }
  if (facts.ca.owner == Owner::OtherCertificate) {
    return fail("{} is kept for another certificate: run `certkeeper rotate --ca -n {} {}`. If that certificate is "
                "gone, give this one a CA Secret of its own and, for a leaked key, --retire-after",
                ca, spec.ns, spec.caSecret);
  }
  if (spec.externalCa || facts.ca.owner == Owner::User ||
      (facts.ca.owner == Owner::Nobody && facts.tls.externalSigner)) {
    return fail("the CA in {} is yours, and certkeeper never writes it: put the new CA there, and the leaf follows. "
                "If its key has leaked, first give the controller --retire-after, or set spec.retireAfter",
                ca);
  }
  return {};
}

Progress progressOf(const Inspection& inspection, const rotation::Request& request) {
  const auto& facts = inspection.observation.facts;
  const auto requestedAt = handledAt(facts, request.id);
  if (!requestedAt) {
    return {Pending, "nothing has picked the request up"};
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
