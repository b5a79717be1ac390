#include "api/certmanager/translate.hpp"
#include "base/text.hpp"
#include "targets.hpp"

namespace certkeeper::fuzz {

/// A Certificate's spec is refused in printable words, or has a renewal time within its life. It may hold cron
/// schedules.
void certificate(std::string_view input) {
  const auto spec = parseJson(input);
  if (!spec) {
    return;
  }
  const auto translation = certmanager::translate(certmanager::readCertificate({{"spec", *spec}}), {});
  if (!translation) {
    expect(translation.error().message == printable(translation.error().message));
    return;
  }
  const WallTime issued = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);
  const auto expiry = issued + translation->spec.tlsValidity;
  const auto renewal =
      translation->renewal.windowedAt(issued, expiry, issued).value_or(translation->renewal.dueAt(issued, expiry));
  expect(renewal >= issued && renewal < expiry);
}

} // namespace certkeeper::fuzz
