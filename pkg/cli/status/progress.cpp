#include "cli/status/progress.hpp"

#include "base/text.hpp"
#include "cli/status/report.hpp"
#include "rotation/ca_state.hpp"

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
  return fmt::format("the new leaf is in the TLS Secret, valid until {}",
                     formatTime(inspection.observation.facts.tls.leaf->notAfter));
}

Progress beforeSwitch(const Inspection& inspection) {
  const auto report = reportOf(inspection);
  const auto& next = inspection.plan.next;
  const auto until = next && next->event == rotation::Deadline::Event::Switch ? std::optional(next->at) : std::nullopt;
  if (report.stage == Stage::Propagating) {
    // Nothing tells when another certificate will be ready, and its controller may be down.
    const bool planned = until || (!report.sharedCa && report.waitingFor.empty());
    return {planned ? Waiting : Working, describeStage(report), until};
  }
  if (report.stage == Stage::Unknown) {
    // The controller may be able to read the targets that we cannot, and is then waiting out the delay.
    const auto& signer = inspection.observation.facts.ca.signer;
    const auto* record = signer ? inspection.plan.memory.history.find(signer->root.id) : nullptr;
    const bool early = record != nullptr && inspection.time < record->addedAt + inspection.config.spec.propagationDelay;
    return {early ? Waiting : Working, "waiting for a leaf from the new CA; " + describeStage(report)};
  }
  if (report.stage == Stage::Publishing) {
    // A holder in another namespace is waited for only until a planned time.
    return {until ? Waiting : Working, describeStage(report), until, report.waitingFor.size()};
  }
  return {Working, "waiting for a leaf from the new CA"};
}

/// Explains a request that the controller has not recorded yet, which is not always the controller's fault.
Progress beforeHandling(const Inspection& inspection, rotation::Request::Kind kind) {
  if (kind == rotation::Request::Kind::Leaf && leafAwaitsSwitch(inspection)) {
    auto progress = beforeSwitch(inspection);
    progress.text = "the old CA's key is not available, so the new leaf will come from the new CA: " + progress.text;
    return progress;
  }
  const auto& notices = inspection.plan.notices;
  const auto problem = std::ranges::find_if(notices, [](const rotation::Notice& notice) {
    return notice.severity >= rotation::Notice::Severity::Problem && notice.phase != rotation::Notice::Phase::Trust;
  });
  if (!inspection.plan.step && problem != notices.end() && !inspection.secretUnknown()) {
    return {Blocked, "the request has to wait: " + problem->message};
  }
  return {Pending, "no controller has picked up the request"};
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
    names.push_back(fmt::format("secret {}/{}", inspection.config.spec.ns, inspection.config.spec.tlsSecret));
  }
  return names;
}

/// Returns nothing once no certificate that shares the CA is behind, or may be.
std::optional<Progress> membersSwitching(const Inspection& inspection) {
  const auto& shared = *inspection.sharing.ca;
  const auto tally = fmt::format("{} of {} certificates have a leaf from the new CA",
                                 shared.count(Member::State::Switched), shared.members.size());
  if (const auto behind = shared.namesOf(Member::State::Behind); !behind.empty()) {
    // A member may have a longer propagation delay than the owner.
    const bool planned = inspection.time < shared.addedAt + shared.delay;
    return Progress{planned ? Waiting : Working, fmt::format("{}; waiting for {}", tally, firstFew(behind)),
                    std::nullopt, behind.size()};
  }
  const auto unknown = std::ranges::find(shared.members, Member::State::Unknown, &Member::state);
  if (unknown != shared.members.end()) {
    return Progress{Working, fmt::format("{}; cannot tell for {}{}", tally, firstFew(shared.namesOf(unknown->state)),
                                         unknown->problem.empty() ? "" : ": " + unknown->problem)};
  }
  return std::nullopt;
}

/// Returns nothing once the old CA has left every holder of every member, apart from those that nobody waits for.
std::optional<Progress> membersRetiring(const Inspection& inspection, Duration retireAfter,
                                        const std::function<bool(const Fingerprint&)>& isOld) {
  const auto& shared = *inspection.sharing.ca;
  const auto counts = [](const Member& member, const Holder& holder) {
    return member.state == Member::State::Switched && holder.gate == rotation::Gate::Required;
  };
  std::optional<WallTime> until;
  const auto stale = shared.holders([&](const Member& member, const Holder& holder) {
    const bool holdsOld = counts(member, holder) && std::ranges::any_of(holder.roots, isOld);
    if (holdsOld && member.retiresAt && *member.retiresAt <= inspection.time + retireAfter) {
      until = std::max(until, member.retiresAt);
    }
    return holdsOld;
  });
  if (!stale.empty()) {
    return Progress{until ? Waiting : Working, "waiting for the old CA to be removed from " + firstFew(stale), until,
                    stale.size()};
  }
  const auto unknown = shared.holders([&](const Member& member, const Holder& holder) {
    return counts(member, holder) &&
           (holder.state == Holder::State::Unknown || (&holder == &member.bundle && !member.problem.empty()));
  });
  if (!unknown.empty()) {
    return Progress{Working, "cannot tell whether the old CA is gone from " + firstFew(unknown) +
                                 ", or from its targets: you may not read them"};
  }
  return std::nullopt;
}

/// Says how far a finished rotation has reached the other certificates.
std::string membersText(const Inspection& inspection) {
  const auto& shared = inspection.sharing.ca;
  if (!shared) {
    return {};
  }
  const auto switched = shared->count(Member::State::Switched);
  auto text =
      fmt::format("; {} of the {} certificates {} have a leaf from the new CA", switched, shared->members.size(),
                  inspection.sharing.notChecked.empty() ? "that share it" : "that could be listed");
  for (const auto& [state, words] :
       {std::pair(Member::State::NoLeaf, "no usable leaf"), std::pair(Member::State::NotKept, "no longer managed")}) {
    if (const auto names = shared->namesOf(state); !names.empty()) {
      text += fmt::format("; {}: {}", words, firstFew(names));
    }
  }
  return text;
}

/// Names the holders that still have an old CA, although the rotation is over.
std::vector<std::string> leftovers(const Inspection& inspection, const std::function<bool(const Fingerprint&)>& isOld) {
  if (!inspection.sharing.ca) {
    return holders(inspection, isOld, true);
  }
  return inspection.sharing.ca->holders([&isOld](const Member& /*member*/, const Holder& holder) {
    return holder.state == Holder::State::Unknown || std::ranges::any_of(holder.roots, isOld);
  });
}

std::string retiredText(const Inspection& inspection, const std::vector<std::string>& others) {
  if (inspection.sharing.ca) {
    return "the old CA is removed from every target and TLS Secret" +
           (others.empty() ? "" : " except perhaps " + firstFew(others) + ", which the rotation does not wait for") +
           membersText(inspection);
  }
  if (!others.empty()) {
    return fmt::format(
        "the old CA is removed from every target except {}: the rotation does not wait for objects in other namespaces",
        shorten(join(others), 400));
  }
  return inspection.observation.facts.targets.empty() ? "the old CA is removed from the Secrets; there is no target"
                                                      : "the old CA is removed from every target";
}

/// A target that the owner named in another namespace gets two propagation delays to lose the old CA, as it did to gain
/// the new one.
std::vector<std::string> boundedHolders(const Inspection& inspection, WallTime retiredAt,
                                        const std::function<bool(const Fingerprint&)>& isOld) {
  std::vector<std::string> names;
  const auto& targets = inspection.observation.facts.targets;
  const bool early = inspection.time < retiredAt + rotation::boundedDelays * inspection.config.spec.propagationDelay;
  for (std::size_t index = 0; early && index < targets.size(); ++index) {
    if (targets[index].gate == rotation::Gate::Bounded &&
        std::ranges::any_of(targetHolder(inspection, index, "").roots, isOld)) {
      names.push_back(targets[index].name);
    }
  }
  return names;
}

Progress afterSwitch(const Inspection& inspection, WallTime requestedAt, Duration retireAfter) {
  const auto& plan = inspection.plan;
  const auto& history = plan.memory.history;
  if (plan.held && !inspection.observation.facts.tls.heldBy.empty()) {
    return {Working, fmt::format("the old CA stays trusted, because {} still serves a leaf from it: reload or restart "
                                 "that server, or rotate with --force",
                                 join(inspection.observation.facts.tls.heldBy))};
  }
  const auto isOld = [&](const Fingerprint& root) {
    const auto* record = history.find(root);
    return record != nullptr && record->addedAt < requestedAt;
  };
  for (const auto& [root, retiresAt] : plan.retirements) {
    if (isOld(root)) {
      return {Waiting, leafText(inspection) + "; waiting for the servers to load it", retiresAt};
    }
  }
  const auto& targets = inspection.observation.facts.targets;
  for (std::size_t index = 0; index < targets.size(); ++index) {
    if (!targets[index].foreign() && inspection.targetUnreadable(index)) {
      return {Working, "cannot tell whether the old CA is gone: " + targets[index].defect};
    }
  }
  if (!inspection.config.unreadable.empty()) {
    return {Working, "cannot tell whether the old CA is gone: " + inspection.config.unreadable};
  }
  if (const auto names = holders(inspection, isOld, false); !names.empty()) {
    return {Working, "waiting for the old CA to be removed from " + join(names)};
  }
  const auto* active = history.find(inspection.observation.facts.tls.leaf->root.id);
  const auto retiredAt = active->activeSince.value_or(requestedAt) + retireAfter;
  if (const auto names = boundedHolders(inspection, retiredAt, isOld); !names.empty()) {
    return {Waiting, "waiting for the old CA to be removed from " + firstFew(names)};
  }
  // The leaked CA may be missing from our history, so the rotation also waits until unknown CAs are removed.
  const bool unknownCasRemoved = std::ranges::any_of(
      history.records, [&](const auto& entry) { return !isOld(entry.first) && entry.second.swept; });
  if (unknownCasRemoved) {
    const auto members = inspection.sharing.ca ? membersRetiring(inspection, retireAfter, isOld) : std::nullopt;
    return members ? *members : Progress{Done, retiredText(inspection, leftovers(inspection, isOld))};
  }
  const bool planned = plan.next && plan.next->event == rotation::Deadline::Event::Retire;
  return {planned ? Waiting : Working,
          "waiting for CAs that certkeeper has no record of to be removed from the targets"};
}

Result<> checkCaIsOwn(const Inspection& inspection) {
  const auto& [spec, facts] = std::tie(inspection.config.spec, inspection.observation.facts);
  const auto declarer = inspection.config.declarer();
  const auto* retireAfter =
      declarer == Declarer::Flags ? "run the controller with --retire-after" : "set spec.retireAfter";
  // A Certificate has no such setting.
  const auto advice = [&](const char* text) {
    return declarer == Declarer::Certificate ? "" : fmt::format(". {} {}", text, retireAfter);
  };
  const auto command = fmt::format("`certkeeper rotate --ca -n {} {}`", spec.caNs(), spec.caSecret);
  if (facts.ca.owner == Owner::Unknown) {
    return fail("the CA is in secret {}, which you may not read: ask its owner to run {}", spec.caKey(), command);
  }
  if (facts.ca.owner == Owner::OtherCertificate) {
    const auto& shared = inspection.sharing.ca;
    return fail("the CA in secret {} belongs to {}, and is rotated through it: run {}, which gives new leaves to {} "
                "certificates that use this CA{}",
                spec.caKey(), inspection.caOwner(), command,
                shared && shared->secret == spec.caKey() ? fmt::format("all {}", shared->members.size()) : "all",
                advice("If the owner no longer exists, give this certificate a CA Secret of its own. If the key has "
                       "leaked, also"));
  }
  if (spec.externalCa || spec.caIsForeign() || facts.ca.owner == Owner::User ||
      (facts.ca.owner == Owner::Nobody && facts.tls.externalSigner)) {
    return fail("the CA in secret {} was supplied by you, so certkeeper does not replace it: put the new CA there, and "
                "certkeeper issues a new leaf{}",
                spec.caKey(), advice("If the old key has leaked, first"));
  }
  return {};
}

} // namespace

Result<rotation::Request::Kind> kindFor(const Inspection& inspection, const rotation::Request& request) {
  using Kind = rotation::Request::Kind;
  const auto& spec = inspection.config.spec;
  if (spec.selfSigned || !spec.profile().isCa) {
    return spec.selfSigned ? Kind::Ca : request.kind;
  }
  if (request.force || request.retireAfter) {
    return fail("certificate {}/{} is an intermediate CA, and clients trust its root: for --force or --retire-after, "
                "run `certkeeper rotate --ca -n {} {}`",
                spec.ns, inspection.config.resource, spec.caNs(), spec.caSecret);
  }
  return Kind::Leaf;
}

Result<> checkRotatable(const Inspection& inspection, rotation::Request::Kind kind) {
  const auto& [spec, facts] = std::tie(inspection.config.spec, inspection.observation.facts);
  const auto tls = fmt::format("secret {}/{}", spec.ns, spec.tlsSecret);
  const auto ca = "secret " + spec.caKey();
  const bool declared = !inspection.config.resource.empty();
  if (facts.tls.owner == Owner::Unknown) {
    return fail("{} {}", tls, facts.tls.defect);
  }
  // The users of a CA in another namespace are not meant to read its key.
  if (facts.ca.owner == Owner::Unknown && !spec.caIsForeign()) {
    return fail("{} {}", ca, facts.ca.defect);
  }
  if (facts.tls.owner == Owner::Nobody || facts.tls.owner == Owner::Blank) {
    return fail("{} holds no certificate to rotate: {}", tls,
                declared ? "check that the operator is running, and read the resource's status"
                         : "start `certkeeper run` or `certkeeper ensure`, which issues one");
  }
  if (facts.tls.owner != Owner::Us) {
    return fail("{} is not managed by certkeeper: get a new certificate from the tool that issued it or, to let "
                "certkeeper take over, {}",
                tls, declared ? "set spec.adopt" : "run the controller with --adopt");
  }
  return kind == rotation::Request::Kind::Leaf ? Result<>() : checkCaIsOwn(inspection);
}

Result<rotation::Request::Kind> acceptedKind(const Result<Inspection>& inspection, const rotation::Request& request) {
  auto kind = inspection ? kindFor(*inspection, request) : inspection.error();
  if (const auto possible = kind ? checkRotatable(*inspection, *kind) : Result<>(); !possible) {
    return possible.error();
  }
  return kind;
}

bool concernsMembers(const Inspection& inspection, const rotation::Request& request) {
  return request.kind == rotation::Request::Kind::Ca || inspection.config.spec.profile().isCa;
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
  if (!concernsMembers(inspection, request)) {
    return {Done, leafText(inspection)};
  }
  // The CA that a request makes is recorded with the same time as the request.
  const auto* signer = inspection.plan.memory.history.find(facts.tls.leaf->root.id);
  if (request.kind == rotation::Request::Kind::Ca && (signer == nullptr || signer->addedAt < *requestedAt)) {
    return beforeSwitch(inspection);
  }
  if (const auto members = inspection.sharing.ca ? membersSwitching(inspection) : std::nullopt) {
    return *members;
  }
  return request.retireAfter ? afterSwitch(inspection, *requestedAt, *request.retireAfter)
                             : Progress{Done, leafText(inspection) + membersText(inspection)};
}

} // namespace certkeeper::status
