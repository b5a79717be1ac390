#include "reconcile/reporter.hpp"

#include <algorithm>

namespace certkeeper::reconcile {

namespace {

constexpr auto createdCaReason = "CaSecretCreated";

} // namespace

void Reporter::announce(std::string reason, std::string action, std::string note) {
  events_.push_back({.type = runtime::Event::Type::Normal,
                     .reason = std::move(reason),
                     .action = std::move(action),
                     .note = std::move(note)});
}

void Reporter::warn(std::string reason, std::string action, std::string message, log::Level level) {
  log::write(level, message, {{"reason", reason}});
  announce(std::move(reason), std::move(action), std::move(message));
  events_.back().type = runtime::Event::Type::Warning;
}

void Reporter::wroteTarget(const targets::Name& target, const rotation::WriteTarget& write) {
  const std::string reason(rotation::name(write.reason));
  if (write.reason == rotation::Reason::FieldReleased) {
    log::info("gave up field ownership of the CA bundle", {{"target", target.text()}, {"reason", reason}});
    return;
  }
  const auto count = std::to_string(write.bundles.front().size());
  log::info("wrote the CA bundle", {{"target", target.text()}, {"reason", reason}, {"cas", count}});
  if (write.crowdedOut > 0) {
    warn("TooManyCas", "Inject",
         fmt::format(
             "removed the {} oldest of the unknown CAs in {}, which has too many: keep a trust store in another object",
             write.crowdedOut, target.text()));
  }
  announce(write.reason == rotation::Reason::Retired ? "CaRetired" : "BundleInjected", "Inject",
           fmt::format("Wrote the CA bundle of {} ({})", target.text(), reason));
}

void Reporter::wroteSecret(bool isCa, rotation::Reason reason, const pki::Certificate* issued) {
  const auto secret = secretName(isCa);
  log::Fields fields{{"secret", secret}, {"reason", std::string(rotation::name(reason))}};
  if (issued != nullptr) {
    const auto* what = isCa ? "CA" : "leaf";
    fields.push_back({"sha256", issued->fingerprint().substr(0, 16)});
    fields.push_back({"expires", formatTime(issued->notAfter())});
    log::info(fmt::format("issued a {}", what), fields);
    announce(isCa ? "CaIssued" : "LeafIssued", "Issue",
             fmt::format("Issued a {} in secret {} ({})", what, secret, rotation::name(reason)));
    const auto counted = std::ranges::find_if(
        renewals_, [&](const RenewalCount& each) { return each.ofCa == isCa && each.reason == reason; });
    ++(counted == renewals_.end() ? renewals_.emplace_back(RenewalCount{isCa, reason}) : *counted).count;
  } else if (reason == rotation::Reason::Adopted) {
    log::info("adopted the CA", fields);
    announce("CaAdopted", "Adopt", fmt::format("Adopted the CA, now in secret {}", secret));
  } else {
    log::info(reason == rotation::Reason::SwitchDone ? "dropped the previous CA's key"
                                                     : "updated the bundle and records",
              fields);
  }
}

void Reporter::createdNamedCa() {
  auto message =
      fmt::format("secret {} did not exist, so certkeeper created it with a new CA. If you meant a CA of your own, "
                  "correct {}, and set {} so that it is waited for",
                  secretName(true), spec_.setting("ca-secret", "caSecret"), spec_.setting("external-ca", "externalCa"));
  log::info(message, {{"reason", createdCaReason}});
  announce(createdCaReason, "Issue", std::move(message));
}

void Reporter::repeating(const kube::ObjectRef& object) {
  warn("Rival", "Reconcile",
       fmt::format("{} needs the same write again and again, so ours are slowed to one a second: look for an admission "
                   "webhook that undoes them, or a client that keeps changing this certificate's Secrets",
                   object.text()));
}

void Reporter::rival(const kube::ObjectRef& object, const std::string& writers) {
  warn("Rival", "Reconcile",
       fmt::format("{} keeps undoing our writes to {}, so they are slowed to one a second: stop it from managing {}",
                   writers.empty() ? "another client (managedFields name none but certkeeper)"
                                   : "field manager " + writers,
                   object.text(), object.resource == kube::resources::secret ? "that Secret" : "the CA bundle"));
}

void Reporter::compare(const CertificateStatus* before, const CertificateStatus& after) {
  using enum rotation::Notice::Severity;
  for (const auto& notice : after.notices) {
    if (before != nullptr && std::ranges::count(before->notices, notice) > 0) {
      continue;
    }
    if (notice.severity == Info || notice.quiet) {
      log::write(notice.severity == Info ? log::Level::Info : log::Level::Warning, notice.message,
                 {{"reason", notice.code}});
    } else {
      warn(notice.code, "Reconcile", notice.message,
           notice.severity == Warning ? log::Level::Warning : log::Level::Error);
    }
  }
  if (after.switchPending && !after.held && (before == nullptr || !before->switchPending)) {
    log::info("the new leaf waits until the targets have held its CA for the propagation delay",
              {{"secret", secretName(false)}, {"atMost", formatDuration(spec_.propagationDelay)}});
  }
  if (before != nullptr && before->problem() != nullptr && after.problem() == nullptr && after.sound) {
    log::info("the certificate is as it should be again", {{"secret", secretName(false)}});
  }
}

void Reporter::sendEvents(const std::function<void(runtime::Event, bool firstIssue)>& record) {
  for (auto& event : std::exchange(events_, {})) {
    const bool routine = firstIssue && event.type == runtime::Event::Type::Normal && event.reason != createdCaReason;
    record(std::move(event), routine);
  }
}

} // namespace certkeeper::reconcile
