#include "reconcile/issuance.hpp"

#include "base/text.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <array>

namespace certkeeper::reconcile {
namespace {

/// The API server gives up on a write within a minute, and the backoff allows fewer attempts than this meanwhile.
constexpr std::size_t maxExpectedIssuances = 16;
/// An annotation may have 256 KiB, and log collectors split long lines.
constexpr std::size_t maxRequestBytes = 300;

/// Both Secrets and the resource can each ask for a new CA and for a new leaf.
constexpr std::array<std::array<std::string_view, 3>, 6> requestFieldNames{{{"request", "requestOn", "requestBy"},
                                                                            {"request2", "request2On", "request2By"},
                                                                            {"request3", "request3On", "request3By"},
                                                                            {"request4", "request4On", "request4By"},
                                                                            {"request5", "request5On", "request5By"},
                                                                            {"request6", "request6On", "request6By"}}};

std::string listAlternativeNames(const pki::Profile& profile) {
  std::vector<std::string> entries;
  const auto add = [&entries](const std::string& prefix, const std::vector<std::string>& values) {
    for (const auto& value : values) {
      // A comma in a URI must not look like the start of another name.
      entries.push_back(prefix + boost::replace_all_copy(value, ",", "\\x2c"));
    }
  };
  add("DNS:", profile.names.dnsNames);
  add("IP:", profile.names.ipAddresses);
  add("email:", profile.names.emailAddresses);
  add("URI:", profile.names.uris);
  for (const auto& [oid, value] : profile.otherNames) {
    add("otherName:" + oid + ':', {value});
  }
  return join(entries, ",");
}

} // namespace

std::string_view Issuance::message() const {
  if (selfSigned) {
    return "issued a self-signed certificate";
  }
  return chain.front().isCa() ? "issued a CA" : "issued a leaf";
}

log::Fields Issuance::fields() const {
  const auto& certificate = chain.front();
  const auto& signer = chain.size() > 1 ? chain[1] : certificate;
  const auto& profile = certificate.profile();
  const auto algorithm = certificate.keyAlgorithm();
  log::Fields all{{"secret", secret.ns + '/' + secret.name},
                  {"reason", std::string(rotation::name(reason))},
                  {"serial", certificate.serial()},
                  {"sha256", certificate.fingerprint()},
                  {"subject", pki::formatSubject(profile.subject)},
                  {"names", listAlternativeNames(profile)},
                  {"isCa", certificate.isCa() ? "true" : "false"},
                  {"key", algorithm ? pki::name(*algorithm) : "other"},
                  {"notBefore", formatTime(certificate.notBefore())},
                  {"expires", formatTime(certificate.notAfter())},
                  {"issuer", pki::formatSubject(signer.profile().subject)},
                  {"issuerSha256", signer.fingerprint()}};
  if (!issuerSecret.empty()) {
    all.push_back({"issuerSecret", issuerSecret});
  }
  if (!resource.empty()) {
    all.push_back({"resource", resource});
    all.push_back({"generation", std::to_string(generation)});
  }
  for (std::size_t index = 0; index < std::min(requests.size(), requestFieldNames.size()); ++index) {
    const auto& [what, on, by] = requestFieldNames.at(index);
    const auto& request = requests[index];
    all.push_back({what, shorten(request.text, maxRequestBytes)});
    all.push_back({on, request.object});
    if (!request.fieldManager.empty()) {
      all.push_back({by, request.fieldManager});
    }
  }
  return all;
}

void IssuanceLog::expect(Issuance issuance) {
  if (expected_.size() == maxExpectedIssuances) {
    expected_.erase(expected_.begin());
  }
  expected_.push_back(std::move(issuance));
}

void IssuanceLog::cancelLast() {
  expected_.pop_back();
  expected_.shrink_to_fit();
}

void IssuanceLog::see(const kube::ObjectRef& secret, const secrets::SecretData& content) {
  const auto isForSecret = [&secret](const Issuance& issuance) { return issuance.secret == secret; };
  const auto stored = std::ranges::find_if(expected_, [&](const Issuance& issuance) {
    const auto holdsIt = [pem = issuance.chain.front().pem()](const auto& entry) {
      return entry.second.find(pem) != std::string::npos;
    };
    return isForSecret(issuance) && std::ranges::any_of(content.data, holdsIt);
  });
  if (stored == expected_.end()) {
    return;
  }
  log::info(stored->message(), stored->fields());
  // Every write is guarded by a version of the Secret, so the other attempts can no longer succeed.
  std::erase_if(expected_, isForSecret);
  expected_.shrink_to_fit();
}

} // namespace certkeeper::reconcile
