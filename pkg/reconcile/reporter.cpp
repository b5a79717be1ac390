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
    log::info(
        "removed certkeeper from managedFields, so that server-side apply can still remove the conversion webhook",
        {{"target", target.text()}, {"reason", reason}});
    return;
  }
  const auto count = std::to_string(write.bundles.front().size());
  log::info("wrote the CA bundle", {{"target", target.text()}, {"reason", reason}, {"cas", count}});
  if (write.crowdedOut > 0) {
    warn("TooManyCas", "Inject",
         fmt::format(
             "the CA bundle of {} had too many CAs that certkeeper did not put there, so it removed the {} oldest of "
             "them: if you need a large trust store, keep it in another object",
             target.text(), write.crowdedOut));
  }
  announce(write.reason == rotation::Reason::Retired ? "CaRetired" : "BundleInjected", "Inject",
           fmt::format("Wrote the CA bundle of {} ({})", target.text(), reason));
}

void Reporter::wroteSecret(bool isCa, rotation::Reason reason, const pki::Certificate* issued) {
  const auto secret = secretName(isCa);
  const log::Fields fields{{"secret", secret}, {"reason", std::string(rotation::name(reason))}};
  if (issued != nullptr) {
    const auto* what = isCa ? "CA" : "leaf";
    announce(isCa ? "CaIssued" : "LeafIssued", "Issue",
             fmt::format("Issued a {} in secret {} ({})", what, secret, rotation::name(reason)));
    const auto counted = std::ranges::find_if(
        renewals_, [&](const RenewalCount& each) { return each.ofCa == isCa && each.reason == reason; });
    ++(counted == renewals_.end() ? renewals_.emplace_back(RenewalCount{isCa, reason}) : *counted).count;
  } else if (reason == rotation::Reason::Adopted) {
    log::info("adopted the existing CA, and renews it from now on", fields);
    announce("CaAdopted", "Adopt", fmt::format("Adopted the CA, now in secret {}", secret));
  } else {
    log::info(reason == rotation::Reason::SwitchDone
                  ? "deleted the previous CA's key, which signs nothing any more"
                  : "updated the Secret's CA bundle or other contents, and kept its certificate",
              fields);
  }
}

void Reporter::switchedToSuccessor(const pki::Certificate& successor) {
  log::info("replaced the self-signed certificate with the one that waited in next.crt",
            {{"secret", secretName(false)}, {"sha256", successor.fingerprint()}});
}

void Reporter::createdNamedCa() {
  auto message =
      fmt::format("secret {} did not exist, so certkeeper created it with a new CA. If you meant a CA of your own, "
                  "correct {}, and set {} so that certkeeper waits for that Secret and never creates it",
                  secretName(true), spec_.setting("ca-secret", "caSecret"), spec_.setting("external-ca", "externalCa"));
  log::info(message, {{"reason", createdCaReason}});
  announce(createdCaReason, "Issue", std::move(message));
}

void Reporter::repeating(const kube::ObjectRef& object) {
  warn("Rival", "Reconcile",
       fmt::format("{} needs the same write again and again, so certkeeper now writes it only once a second: look for "
                   "an admission "
                   "webhook that undoes the write, or a client that keeps changing this certificate's Secrets",
                   object.text()));
}

void Reporter::rival(const kube::ObjectRef& object, const std::string& writers) {
  warn("Rival", "Reconcile",
       fmt::format("{} keeps undoing certkeeper's writes to {}, so certkeeper now writes it only once a second: stop "
                   "that client from managing {}",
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
    log::info(
        "waiting to switch the leaf to the new CA until every target has trusted that CA for the propagation delay",
        {{"secret", secretName(false)}, {"atMost", formatDuration(spec_.propagationDelay)}});
  }
  if (before != nullptr && before->problem() != nullptr && after.problem() == nullptr && after.sound) {
    log::info("the problem is resolved: the certificate is valid, and its targets trust it",
              {{"secret", secretName(false)}});
  }
}

void Reporter::sendEvents(const std::function<void(runtime::Event, bool firstIssue)>& record) {
  for (auto& event : std::exchange(events_, {})) {
    const bool routine = firstIssue && event.type == runtime::Event::Type::Normal && event.reason != createdCaReason;
    record(std::move(event), routine);
  }
}

} // namespace certkeeper::reconcile
