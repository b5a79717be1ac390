#include "cli/doctor/evidence.hpp"

#include "pki/bundle.hpp"
#include "pki/verify.hpp"

#include <algorithm>

namespace certkeeper::doctor {

std::vector<Evidence> evidenceOf(const Backend& backend) {
  std::vector<Evidence> evidence;
  for (const auto& handshake : backend.handshakes) {
    if (handshake.outcome != tlsprobe::Handshake::Outcome::Completed) {
      continue;
    }
    auto same = std::ranges::find(evidence, handshake.chain, &Evidence::chain);
    if (same == evidence.end()) {
      same = evidence.insert(same, {.chain = handshake.chain});
    }
    same->sources.push_back(handshake.endpoint.text());
    if (!handshake.endpoint.pod.empty()) {
      same->pods.push_back(handshake.endpoint.pod);
    }
  }
  if (evidence.empty()) {
    for (const auto& secret : backend.mounts.secrets) {
      evidence.push_back({.chain = secret.chain, .sources = {"the mounted Secret " + secret.name}, .secret = &secret});
    }
  }
  return evidence;
}

bool allVerify(const std::vector<Evidence>& evidence, const pki::Certificates& roots, const Destination& destination,
               WallTime time) {
  return !evidence.empty() && std::ranges::all_of(evidence, [&](const Evidence& each) {
    return (each.secret == nullptr || each.secret->defect.empty()) &&
           pki::verifyServer(each.chain, roots, destination.serverName(), time).has_value();
  });
}

pki::Certificates rootsOf(const Hook& hook) {
  const auto bundle = pki::parseBundle(hook.bundle);
  return bundle ? bundle->readByGo : pki::Certificates();
}

} // namespace certkeeper::doctor
