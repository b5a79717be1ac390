#include "api/certmanager/status.hpp"

#include "base/text.hpp"
#include "support/certificates.hpp"

namespace certkeeper::certmanager {
namespace {

using pki::fixtures::epoch;

/// A Certificate whose status is written and read back as through the API server.
struct ReportedCertificate {
  void report(const Progress& progress) {
    object.merge_patch(statusPatch(read(), nextStatus(read(), progress, now)));
    now += 1min;
  }
  void askForRenewal() {
    object["status"]["conditions"].push_back({{"type", "Issuing"},
                                              {"status", "True"},
                                              {"reason", "ManuallyTriggered"},
                                              {"lastTransitionTime", formatTime(epoch)}});
  }
  [[nodiscard]] Certificate read() const { return readCertificate(object); }
  [[nodiscard]] std::string summary() const {
    const auto status = read().status;
    auto text = fmt::format("revision {}", status.revision);
    for (const auto& each : status.conditions) {
      text += fmt::format(", {}={} {}", each.type, each.status, each.reason);
    }
    return text;
  }

  Json object{{"metadata", {{"name", "web"}, {"namespace", "shop"}, {"uid", "u1"}, {"generation", 3}}}};
  WallTime now = epoch;
};

Progress storedAt(WallTime issued) {
  return {.stored = StoredCertificate{"id", issued, issued + 90h}, .renewalTime = issued + 60h + 500ms};
}

Issuer issuerWith(const char* spec) { return readIssuer({{"spec", Json::parse(spec)}}); }

} // namespace

TEST_CASE("A Certificate is Issuing until its first certificate is stored, and then rests") {
  ReportedCertificate web;
  web.report({.defect = Cause{"DoesNotExist", "no Secret"}, .obstacle = "no issuer"});
  CHECK(web.summary() == "revision 0, Ready=False DoesNotExist, Issuing=True DoesNotExist");
  CHECK(web.read().status.find("Issuing")->message == "no Secret; no issuer");
  CHECK(renewalToken(web.read()).empty());

  web.report(storedAt(epoch));
  CHECK(web.summary() == "revision 1, Ready=True Ready");
  const auto status = web.read().status;
  CHECK(status.renewalTime == epoch + 60h);
  CHECK(status.find("Ready")->observedGeneration == 3);
  CHECK(nextStatus(web.read(), storedAt(epoch), epoch + 1h) == status);
}

TEST_CASE("A Certificate stays Ready while it is renewed, and counts each certificate once") {
  ReportedCertificate web;
  web.report(storedAt(epoch));
  auto progress = storedAt(epoch);
  progress.renewing = true;
  web.report(progress);
  CHECK(web.summary() == "revision 1, Ready=True Ready, Issuing=True Renewing");
  web.report(storedAt(epoch + 60h));
  CHECK(web.summary() == "revision 2, Ready=True Ready");
  CHECK(web.read().status.find("Ready")->lastTransitionTime == formatTime(epoch));
}

TEST_CASE("Another client's Issuing condition keeps its token until the new certificate is stored") {
  ReportedCertificate web;
  web.report(storedAt(epoch));
  web.askForRenewal();
  const auto token = renewalToken(web.read());
  REQUIRE_FALSE(token.empty());

  auto progress = storedAt(epoch);
  web.report(progress);
  progress.requestHonoured = progress.renewing = true;
  web.report(progress);
  CHECK(renewalToken(web.read()) == token);

  // The new certificate has the same times, as one that is issued within the same second does.
  progress.renewing = false;
  web.report(progress);
  CHECK(web.summary() == "revision 2, Ready=True Ready");
  web.askForRenewal();
  CHECK(renewalToken(web.read()) != token);
}

TEST_CASE("A lasting failure is reported once, and success clears it") {
  ReportedCertificate web;
  web.object["status"]["conditions"].push_back({{"type", "Audited"}, {"status", "True"}, {"reason", "Yes"}});
  const Progress failing{.defect = Cause{"MissingData", "empty"}, .obstacle = "it is immutable", .failed = true};
  web.report(failing);
  CHECK(web.summary() == "revision 0, Audited=True Yes, Ready=False MissingData, Issuing=False Failed");
  CHECK(web.read().status.lastFailureTime == epoch);
  CHECK(nextStatus(web.read(), failing, epoch + 1h) == web.read().status);

  web.report(storedAt(epoch));
  CHECK(web.summary() == "revision 1, Audited=True Yes, Ready=True Ready");
  CHECK_FALSE(web.object["status"].contains("failedIssuanceAttempts"));
}

TEST_CASE("A refused spec is not Ready, and starts no issuance") {
  ReportedCertificate web;
  web.report({.defect = Cause{"DoesNotExist", "no Secret"}, .refusal = Cause{"InvalidSpec", "bad\x1b"}});
  CHECK(web.summary() == "revision 0, Ready=False InvalidSpec");
  CHECK(web.read().status.find("Ready")->message == "bad\\x1b");
}

TEST_CASE("Without its issuer, a Certificate that was Ready stays so until it expires or its spec changes") {
  const auto pair = pki::fixtures::makeCa();
  const secrets::SecretData secret{.data = {{"tls.crt", pair.certificate.pem()}, {"tls.key", pair.key.pem()}}};
  ReportedCertificate web;
  const auto reasonAt = [&](WallTime now) {
    return progressOf(web.read(), &secret, now).defect.value_or(Cause{"none"}).reason;
  };
  CHECK(reasonAt(epoch) == "IncorrectIssuer");
  web.report({.stored = progressOf(web.read(), &secret, epoch).stored});
  CHECK(reasonAt(epoch) == "none");
  CHECK(reasonAt(epoch + 1001h) == "Expired");
  web.object["metadata"]["generation"] = 4;
  CHECK(reasonAt(epoch) == "IncorrectIssuer");
}

TEST_CASE("An issuer has exactly one type, and no field that we would ignore") {
  CHECK(issuerWith(R"({"selfSigned": {}})").type == Issuer::Type::SelfSigned);
  CHECK(issuerWith(R"({"acme": {"server": "x"}})").type == Issuer::Type::Other);
  const auto [spec, mistake] = GENERATE(table<const char*, const char*>({
      {R"({})", "has none"},
      {R"({"ca": {"secretName": "a"}, "selfSigned": {}})", "ca and selfSigned"},
      {R"({"ca": {}})", "spec.ca.secretName"},
      {R"({"ca": {"secretName": "a", "ocspServers": [""]}})", "spec.ca.ocspServers"},
      {R"({"selfSigned": {"ocspServers": ["http://a"]}})", "ocspServers"},
  }));
  const auto verdict = judgeIssuer(issuerWith(spec), {}, {});
  CHECK_FALSE(verdict.ready);
  CHECK_THAT(verdict.message, Mentions(mistake));
}

TEST_CASE("A ca issuer is Ready when its Secret holds a CA with its key") {
  const auto ca = pki::fixtures::makeCa();
  const auto issuer = issuerWith(R"({"ca": {"secretName": "root"}})");
  const auto reasonWith = [&issuer](const std::string& certificate, const std::string& key) {
    const secrets::SecretData secret{.data = {{"tls.crt", certificate}, {"tls.key", key}}};
    return judgeIssuer(issuer, issuer.secret("shop"), {&secret}).reason;
  };
  CHECK_THAT(judgeIssuer(issuer, issuer.secret("shop"), {}).message, Mentions("secret shop/root does not exist"));
  CHECK(reasonWith(ca.certificate.pem(), ca.key.pem()) == "KeyPairVerified");
  CHECK(reasonWith(ca.certificate.pem(), "") == "ErrGetKeyPair");
  CHECK(reasonWith(pki::fixtures::makeLeaf(ca).pem(), ca.key.pem()) == "ErrInvalidKeyPair");
}

TEST_CASE("Of two Certificates, the one that the Secret names owns it, and else the older") {
  const Certificate older{{.name = "z"}, epoch};
  const Certificate newer{{.name = "a"}, epoch + 1s};
  const secrets::SecretData named{
      .otherMetadata = secrets::hashMetadata({{"annotations", {{"cert-manager.io/certificate-name", "a"}}}})};
  CHECK(ownerAmong({&newer, &older}, nullptr) == &older);
  CHECK(ownerAmong({&older, &newer}, &named) == &newer);
}

} // namespace certkeeper::certmanager
