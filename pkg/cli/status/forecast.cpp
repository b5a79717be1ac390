#include "cli/status/forecast.hpp"

#include "base/text.hpp"
#include "pki/bundle.hpp"
#include "rotation/ca_state.hpp"

#include <algorithm>

namespace certkeeper::status {
namespace {

/// A rotation takes about a dozen plans. This ends one that nothing can finish.
constexpr int maxSimulatedPlans = 1000;

/// Returns the caller as the operator's planner sees it, if the operator would delay a switch for it. Only the
/// controller of ServingCertificates looks at callers that are not targets.
std::optional<rotation::Target> awaitedCaller(const Inspection& inspection, const Caller& caller) {
  const auto& leaf = inspection.observation.facts.tls.leaf;
  const auto inOurNamespace = [&inspection](const targets::ClientConfig& config) {
    return !config.destination.isService() || config.destination.ns == inspection.config.spec.ns;
  };
  if (!leaf || inspection.config.declarer() != Declarer::ServingCertificate ||
      std::ranges::none_of(caller.configs, inOurNamespace)) {
    return std::nullopt;
  }
  rotation::Target target{.name = caller.name.text()};
  for (const auto& config : caller.configs) {
    const auto bundle = pki::parseBundle(config.bundle);
    if (!bundle) {
      return std::nullopt;
    }
    auto& field = target.fields.emplace_back();
    for (const auto& ca : bundle->readByGo) {
      field.cas.push_back({.id = ca.fingerprint(),
                           .notBefore = ca.notBefore(),
                           .notAfter = ca.notAfter(),
                           .heldFor = inspection.config.spec.propagationDelay});
    }
  }
  return rotation::trusts(target, leaf->root.id) ? std::optional(std::move(target)) : std::nullopt;
}

class Simulation {
public:
  Simulation(const Inspection& inspection, rotation::Request request)
      : spec_(inspection.config.spec), facts_(inspection.observation.facts), now_(inspection.time),
        request_(std::move(request)) {
    request_.id = "dry-run";
    facts_.requests.push_back(request_);
    // What other processes and the servers will do cannot be simulated, so they are taken to be prompt.
    facts_.members.reset();
    facts_.servers = {};
    for (const auto& caller : inspection.otherCallers) {
      // One that is annotated for another certificate may get its CA from that one, so it is only noted.
      if (auto target = awaitedCaller(inspection, caller); target && caller.injectFrom.empty()) {
        facts_.callers.push_back(std::move(*target));
      }
    }
    for (auto index = facts_.targets.size(); index-- > 0;) {
      if (inspection.targetUnreadable(index)) {
        facts_.targets.erase(facts_.targets.begin() + static_cast<std::ptrdiff_t>(index));
      }
    }
  }

  Forecast run() && {
    for (int count = 0; count < maxSimulatedPlans; ++count) {
      const auto plan = rotation::plan(spec_, facts_, now_);
      facts_.memory = plan.memory;
      if (plan.step) {
        std::visit([this](const auto& write) { apply(write); }, *plan.step);
        std::ranges::for_each(plan.moreTargets, [this](const rotation::WriteTarget& write) { apply(write); });
        continue;
      }
      noteProblems(plan);
      if (isOver(plan)) {
        return std::move(forecast_);
      }
      if (!plan.next) {
        break;
      }
      advanceTo(plan.next->at);
    }
    forecast_.ending = Forecast::Ending::Stalls;
    forecast_.notes.emplace_back("the rotation would not finish as things are: see `certkeeper status`");
    return std::move(forecast_);
  }

private:
  [[nodiscard]] bool isNew(const rotation::Fingerprint& root) const { return made_.contains(root); }
  [[nodiscard]] std::string tlsName() const { return fmt::format("secret {}/{}", spec_.ns, spec_.tlsSecret); }
  [[nodiscard]] const char* rootWord() const { return spec_.selfSigned ? "certificate" : "CA"; }

  [[nodiscard]] bool isOver(const rotation::Plan& plan) const {
    return plan.memory.history.requests.contains(request_.id) &&
           (request_.kind == rotation::Request::Kind::Leaf ||
            std::ranges::all_of(plan.bundle, [this](const auto& root) { return isNew(root); }));
  }

  void noteProblems(const rotation::Plan& plan) {
    for (const auto& notice : plan.notices) {
      if (notice.severity >= rotation::Notice::Severity::Problem && notedCodes_.insert(notice.code).second) {
        forecast_.notes.push_back(notice.message);
      }
    }
  }

  /// A regular renewal may fall before the old CA is removed. It is not the request's doing, and is left out.
  void recordNew(const std::string& action, std::string object) {
    if (!renewsOnSchedule_) {
      record(action, std::move(object));
    }
  }

  void record(const std::string& action, std::string object) {
    auto& events = forecast_.events;
    auto same =
        std::ranges::find_if(events, [&](const auto& each) { return each.at == now_ && each.action == action; });
    if (same == events.end()) {
      same = events.insert(same, {now_, action, {}});
    }
    if (std::ranges::count(same->objects, object) == 0) {
      same->objects.push_back(std::move(object));
    }
  }

  void recordBundle(const std::string& object, std::set<rotation::Fingerprint> before, const rotation::Bundle& after) {
    for (const auto& root : after) {
      if (before.erase(root) == 0) {
        recordNew(isNew(root) ? fmt::format("add the new {} to the CA bundle of", rootWord())
                              : "add a missing CA to the CA bundle of",
                  object);
      }
    }
    for (const auto& root : before) {
      const bool ours = facts_.tls.history.find(root) != nullptr || facts_.memory.history.find(root) != nullptr;
      record(ours ? fmt::format("remove the old {} from the CA bundle of", rootWord())
                  : "remove unknown CAs from the CA bundle of",
             object);
    }
  }

  void advanceTo(WallTime time) {
    for (auto& target : facts_.targets) {
      for (auto& field : target.fields) {
        for (auto& ca : field.cas) {
          ca.heldFor = ca.heldFor ? std::optional(*ca.heldFor + (time - now_)) : std::nullopt;
        }
      }
    }
    now_ = time;
  }

  static void store(rotation::SecretFacts& secret, const rotation::CaHistory& history, const rotation::Bundle& bundle) {
    secret = {.owner = rotation::Owner::Us, .history = history, .bundle = {bundle.begin(), bundle.end()}};
  }

  void storeTls(const rotation::CaHistory& history, const rotation::Bundle& bundle) {
    recordBundle(tlsName(), facts_.tls.bundle, bundle);
    store(facts_.tls, history, bundle);
    if (spec_.selfSigned) {
      store(facts_.ca, history, {});
    }
  }

  void apply(const rotation::WriteTarget& write) {
    auto& target = facts_.targets[write.index];
    target.ownsField = false;
    for (std::size_t index = 0; index < write.bundles.size(); ++index) {
      const auto before = std::exchange(target.fields[index], {}).cas;
      for (const auto& root : write.bundles[index]) {
        const auto known = std::ranges::find(before, root, &rotation::TrustedCa::id);
        auto ca = known != before.end() ? *known
                                        : rotation::TrustedCa{root, now_, facts_.memory.history.find(root)->notAfter,
                                                              rotation::TrustedCa::Maker::Us};
        ca.heldFor = ca.heldFor.value_or(0ms);
        target.fields[index].cas.push_back(std::move(ca));
      }
      std::set<rotation::Fingerprint> roots;
      std::ranges::transform(before, std::inserter(roots, roots.end()), &rotation::TrustedCa::id);
      recordBundle(target.name, std::move(roots), write.bundles[index]);
    }
  }

  void apply(rotation::WriteCa write) {
    auto& ca = facts_.ca;
    if (write.onlyHistory) {
      ca.history = write.history;
      return;
    }
    if (write.previous != rotation::WriteCa::PreviousFrom::Stored) {
      const bool keepsSigner = write.previous == rotation::WriteCa::PreviousFrom::StoredSigner && !spec_.selfSigned;
      ca.previous = keepsSigner ? ca.signer : std::nullopt;
    }
    ca.holdsPreviousKey = ca.previous.has_value();
    if (write.signer == rotation::WriteCa::SignerFrom::New) {
      const auto root = *made_.insert(fmt::format("simulated-{}", made_.size())).first;
      write.bind(root);
      const auto end = write.history.find(root)->notAfter;
      ca.signer = rotation::Signer{root, {root, end}, now_ - spec_.backdatedBy(), end};
      ca.offSpec.reset();
      facts_.available.insert(root);
      renewsOnSchedule_ |= write.reason == rotation::Reason::Due && write.history.requests.contains(request_.id);
      recordNew(fmt::format("create a new {}, valid until {}, in", spec_.selfSigned ? "self-signed certificate" : "CA",
                            formatTime(end)),
                "secret " + spec_.caKey());
    }
    if (spec_.selfSigned) {
      storeTls(write.history, write.bundle);
    } else {
      store(ca, write.history, write.bundle);
    }
  }

  void apply(const rotation::WriteTls& write) {
    auto& tls = facts_.tls;
    if (write.leaf) {
      const auto& signer = write.leaf->signer;
      tls.leaf = rotation::Leaf{spec_.selfSigned ? signer.id : "simulated", signer.id, signer.root,
                                now_ - rotation::backdatedBy, write.leaf->notAfter};
      // A switch that is held up may come after a regular renewal of the CA, and is still the request's doing.
      const bool switches = isNew(signer.root.id) && !std::exchange(switched_, true);
      if (switches || (!renewsOnSchedule_ && (spec_.selfSigned || write.reason != rotation::Reason::Due))) {
        record(spec_.selfSigned
                   ? "replace the certificate and its key with the new ones in"
                   : fmt::format("issue a leaf from the {} CA, valid until {}, into",
                                 isNew(signer.root.id) ? "new" : "current", formatTime(write.leaf->notAfter)),
               tlsName());
      }
    }
    storeTls(write.history, write.bundle);
    tls.externalSigner = write.externalSigner;
    tls.heldBy = write.heldBy;
    if (write.removesStrayCaKey) {
      tls.strayCa.reset();
    }
  }

  const secrets::Spec& spec_;
  rotation::Observed facts_;
  WallTime now_;
  rotation::Request request_;
  /// The roots that exist only in this simulation.
  std::set<rotation::Fingerprint> made_;
  bool renewsOnSchedule_ = false;
  bool switched_ = false;
  std::set<std::string> notedCodes_;
  Forecast forecast_;
};

void noteCallers(const Inspection& inspection, std::vector<std::string>& notes) {
  const auto& config = inspection.config;
  for (const auto& caller : inspection.otherCallers) {
    if (awaitedCaller(inspection, caller)) {
      notes.push_back(fmt::format(
          "{} trusts the current CA and would not get the new one, so the new leaf waits until the current CA is "
          "about "
          "to expire{}: add {}/{} to its annotation {}",
          caller.name.text(),
          caller.injectFrom.empty() ? "" : ", unless a certificate that it is annotated for has the same DNS name",
          config.spec.ns, config.resource, targets::injectAnnotation));
    }
  }
  if (config.declarer() == Declarer::ServingCertificate && !inspection.unlistedCallers.empty()) {
    notes.push_back(fmt::format("a caller that is not annotated would delay the new leaf, and {} cannot be listed",
                                join(inspection.unlistedCallers)));
  }
}

void noteUnsimulated(const Inspection& inspection, const rotation::Request& request, std::vector<std::string>& notes) {
  const auto& spec = inspection.config.spec;
  const bool replacesCa = request.kind == rotation::Request::Kind::Ca;
  std::vector<std::string> unreadable;
  for (std::size_t index = 0; index < inspection.observation.facts.targets.size(); ++index) {
    if (inspection.targetUnreadable(index)) {
      unreadable.push_back(inspection.observation.facts.targets[index].name);
    }
  }
  if (replacesCa && !unreadable.empty()) {
    notes.push_back(fmt::format("{} would get the new CA too, but you may not read it", firstFew(unreadable)));
  }
  if (replacesCa && !request.force) {
    noteCallers(inspection, notes);
  }
  if (const auto& shared = inspection.sharing.ca; shared && (replacesCa || spec.profile().isCa)) {
    std::vector<std::string> others;
    for (const auto& member : shared->members) {
      if (member.key() != spec.ns + '/' + spec.tlsSecret) {
        others.push_back(member.text());
      }
    }
    notes.push_back(fmt::format(
        "the CA is shared with {}. Each certificate that it signed gets a new leaf too, and can delay these steps",
        firstFew(others)));
  }
  if (replacesCa && spec.probe && !request.force && (request.retireAfter || spec.retireAfter)) {
    notes.push_back(fmt::format("{} is set, so the old CA stays for longer if a server still presents a leaf from it",
                                spec.setting("probe", "probe")));
  }
}

} // namespace

Forecast forecastOf(const Inspection& inspection, rotation::Request request) {
  if (inspection.secretUnknown()) {
    return {.notes = {fmt::format("the steps cannot be predicted, because you may not read the CA in secret {}",
                                  inspection.config.spec.caKey())},
            .ending = Forecast::Ending::Unknown};
  }
  auto forecast = Simulation(inspection, request).run();
  noteUnsimulated(inspection, request, forecast.notes);
  return forecast;
}

} // namespace certkeeper::status
