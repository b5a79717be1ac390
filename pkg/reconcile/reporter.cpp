#include "reconcile/reporter.hpp"

#include "base/log.hpp"

#include <algorithm>

namespace certkeeper::reconcile {
namespace {

using EventType = runtime::Event::Type;
using rotation::Reason;

log::Level levelOf(rotation::Notice::Severity severity) {
  using enum rotation::Notice::Severity;
  return severity == Info ? log::Level::Info : (severity == Warning ? log::Level::Warning : log::Level::Error);
}

std::string reasonText(Reason reason) { return std::string(rotation::name(reason)); }

} // namespace

void Reporter::event(EventType type, std::string reason, std::string action, std::string note, bool firstIssue) {
  events_.emplace_back(
      runtime::Event{.type = type, .reason = std::move(reason), .action = std::move(action), .note = std::move(note)},
      firstIssue);
}

void Reporter::wroteTarget(const targets::Name& target, const rotation::WriteTarget& write, bool firstIssue) {
  const auto count = std::to_string(write.bundles.front().size());
  log::info("wrote the CA bundle", {{"target", target.text()}, {"reason", reasonText(write.reason)}, {"cas", count}});
  if (write.crowdedOut > 0) {
    const auto message = fmt::format(
        "removed the {} oldest of the unknown CAs in {}, which has too many: keep a trust store in another object",
        write.crowdedOut, target.text());
    log::warning(message, {{"reason", "TooManyCas"}});
    event(EventType::Warning, "TooManyCas", "Inject", message);
  }
  event(EventType::Normal, write.reason == Reason::Retired ? "CaRetired" : "BundleInjected", "Inject",
        fmt::format("Wrote the CA bundle of {} ({})", target.text(), rotation::name(write.reason)), firstIssue);
}

void Reporter::announceIssue(bool isCa, Reason reason, const pki::Certificate& certificate, bool firstIssue) {
  const auto* what = isCa ? "CA" : "leaf";
  const auto expiry = formatTime(certificate.notAfter());
  log::info(fmt::format("issued a {}", what), {{"secret", secretName(isCa)},
                                               {"reason", reasonText(reason)},
                                               {"sha256", certificate.fingerprint().substr(0, 16)},
                                               {"expires", expiry}});
  event(EventType::Normal, isCa ? "CaIssued" : "LeafIssued", "Issue",
        fmt::format("Issued a {} in secret {} ({})", what, secretName(isCa), rotation::name(reason)), firstIssue);
  auto counted = std::ranges::find_if(
      renewals_, [&](const RenewalCount& each) { return each.ofCa == isCa && each.reason == reason; });
  ++(counted == renewals_.end() ? renewals_.emplace_back(RenewalCount{isCa, reason}) : *counted).count;
}

void Reporter::wroteCa(const rotation::WriteCa& write, const std::optional<pki::Certificate>& made, bool firstIssue) {
  if (made) {
    announceIssue(true, write.reason, *made, firstIssue);
  } else if (write.reason == Reason::Adopted) {
    log::info("adopted the CA", {{"secret", secretName(true)}, {"reason", reasonText(write.reason)}});
    event(EventType::Normal, "CaAdopted", "Adopt", fmt::format("Adopted the CA, now in secret {}", secretName(true)));
  } else {
    log::info(write.reason == Reason::SwitchDone ? "dropped the previous CA's key" : "updated the bundle and records",
              {{"secret", secretName(true)}, {"reason", reasonText(write.reason)}});
  }
}

void Reporter::wroteTls(const rotation::WriteTls& write, const std::optional<pki::Certificate>& made, bool firstIssue) {
  if (made) {
    announceIssue(false, write.reason, *made, firstIssue);
  } else {
    log::info("updated the bundle and records", {{"secret", secretName(false)}, {"reason", reasonText(write.reason)}});
  }
}

void Reporter::repeating(const kube::ObjectRef& object) {
  const auto message =
      fmt::format("{} needs the same write again and again, so ours are slowed to one a second: look for an admission "
                  "webhook that undoes them, or a client that keeps changing this certificate's Secrets",
                  object.text());
  log::warning(message, {{"reason", "Rival"}});
  event(EventType::Warning, "Rival", "Reconcile", message);
}

void Reporter::rival(const kube::ObjectRef& object, const std::string& writers) {
  const auto message = fmt::format(
      "{} keeps undoing our writes to {}, so they are slowed to one a second: stop it from managing {}",
      writers.empty() ? "another client (managedFields name none but certkeeper)" : "field manager " + writers,
      object.text(), object.resource == kube::resources::secret ? "that Secret" : "the CA bundle");
  log::warning(message, {{"reason", "Rival"}});
  event(EventType::Warning, "Rival", "Reconcile", message);
}

void Reporter::compare(const CertificateStatus* before, const CertificateStatus& after) {
  for (const auto& notice : after.notices) {
    if (before == nullptr || std::ranges::count(before->notices, notice) == 0) {
      log::write(levelOf(notice.severity), notice.message, {{"reason", notice.code}});
      if (notice.severity > rotation::Notice::Severity::Info) {
        event(EventType::Warning, notice.code, "Reconcile", notice.message);
      }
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

void Reporter::sendEvents(ObjectStore& store) {
  for (auto& [each, firstIssue] : std::exchange(events_, {})) {
    store.record(std::move(each), firstIssue);
  }
}

} // namespace certkeeper::reconcile
