#include "api/certmanager/translate.hpp"

#include "support/certificates.hpp"

namespace certkeeper::certmanager {
namespace {

/// `changes` is a merge patch to the smallest valid spec.
Result<Translation> translateWith(const char* changes, const Options& options = {}) {
  auto spec = Json::parse(R"({"secretName": "web-tls", "issuerRef": {"name": "root"}, "dnsNames": ["Web.shop"]})");
  spec.merge_patch(Json::parse(changes));
  return translate(readCertificate({{"metadata", {{"namespace", "shop"}, {"name", "web"}}}, {"spec", spec}}), options);
}

secrets::Spec specWith(const char* changes) { return pki::fixtures::valueOf(translateWith(changes)).spec; }

} // namespace

TEST_CASE("A Certificate has cert-manager's defaults") {
  const auto spec = specWith("{}");
  CHECK(spec.tlsValidity == 2160h);
  CHECK(spec.renewBefore == 720h);
  CHECK(spec.keyAlgorithm == pki::KeyAlgorithm::Rsa2048);
  CHECK(spec.extras->keyEncoding == pki::KeyEncoding::Pkcs1);
  CHECK_FALSE(spec.extras->keepsKey);
  CHECK(spec.extras->certManager == secrets::CertManagerIdentity{"web", "root", "", ""});
  const auto profile = spec.profile();
  CHECK(profile.subject.empty());
  CHECK(profile.names.dnsNames == std::vector<std::string>{"Web.shop"});
  CHECK(profile.keyUsages == std::set{pki::KeyUsage::DigitalSignature, pki::KeyUsage::KeyEncipherment});
  CHECK(profile.extendedUsages.empty());
}

TEST_CASE("A list of usages replaces the default, and a CA may sign") {
  CHECK(specWith(R"({"usages": ["server auth"]})").profile().keyUsages.empty());
  const auto ca = specWith(R"({"isCA": true, "usages": ["s/mime", "crl sign"]})").profile();
  CHECK(ca.keyUsages == std::set{pki::KeyUsage::CertSign, pki::KeyUsage::CrlSign});
  CHECK(ca.extendedUsages == std::set{pki::ExtendedUsage::EmailProtection});
}

TEST_CASE("A Certificate's key, formats and template reach its spec") {
  const auto spec = specWith(R"({
    "privateKey": {"algorithm": "ECDSA", "size": 521, "encoding": "PKCS8", "rotationPolicy": "Never"},
    "additionalOutputFormats": [{"type": "CombinedPEM"}],
    "keystores": {"pkcs12": {"create": true, "passwordSecretRef": {"name": "pass", "key": "word"}},
                  "jks": {"create": false, "password": "unused"}},
    "secretTemplate": {"annotations": {"cert-manager.io/allow-direct-injection": "true"}, "labels": {"team": ""}}})");
  CHECK(spec.keyAlgorithm == pki::KeyAlgorithm::EcdsaP521);
  CHECK(spec.extras->keyEncoding == pki::KeyEncoding::Pkcs8);
  CHECK(spec.extras->keepsKey);
  CHECK(spec.extras->formats ==
        secrets::Formats{.combinedPem = true, .pkcs12 = {{{"pass", "word"}, pki::Pkcs12Profile::LegacyRc2}}});
  CHECK(at(spec.metadata, {"labels", "team"}).is_string());
}

TEST_CASE("A Certificate is due by renewBefore, a percentage or a third, and its delay fits in that time") {
  using pki::fixtures::epoch;
  const auto dueAfter = [](const char* changes, Duration lifetime) {
    return pki::fixtures::valueOf(translateWith(changes)).renewal.dueAt(epoch, epoch + lifetime) - epoch;
  };
  CHECK(dueAfter("{}", 30h) == 20h);
  CHECK(dueAfter(R"({"renewBeforePercentage": 10})", 30h) == 27h);
  CHECK(dueAfter(R"({"renewBefore": "24h"})", 30h) == 6h);
  CHECK(dueAfter(R"({"renewBefore": "24h"})", 24h) == 16h);
  CHECK_FALSE(specWith(R"({"renewal": {"policy": "Disabled"}})").renews);
  const auto brief = translateWith(R"({"renewBefore": "10m"})", {.propagationDelay = 1h});
  CHECK(pki::fixtures::valueOf(brief).spec.propagationDelay == 5min);
}

TEST_CASE("What cert-manager's webhook refuses, or we would not honour, is refused with its field") {
  const auto [changes, field] = GENERATE(table<const char*, const char*>({
      {R"({"secretName": "Web"})", "spec.secretName"},
      {R"({"issuerRef": {"name": ""}})", "spec.issuerRef.name"},
      {R"({"issuerRef": {"kind": "Vault"}})", "spec.issuerRef.kind"},
      {R"({"dnsNames": null, "subject": {"organizations": ["a"]}})", "spec"},
      {R"({"commonName": "01234567890123456789012345678901234567890123456789012345678901234"})", "spec.commonName"},
      {R"({"literalSubject": "CN=a", "commonName": "a"})", "spec.literalSubject"},
      {R"({"literalSubject": "COLOUR=red"})", "spec.literalSubject"},
      {R"({"dnsNames": ["a b"]})", "spec.dnsNames"},
      {R"({"ipAddresses": ["10.0.0.1/8"]})", "spec.ipAddresses"},
      {R"({"emailAddresses": ["A <a@example.com>"]})", "spec.emailAddresses"},
      {R"({"otherNames": [{"oid": "one", "utf8Value": "a"}]})", "spec.otherNames[0].oid"},
      {R"({"otherNames": [{"oid": "1.2.3"}]})", "spec.otherNames[0].utf8Value"},
      {R"({"duration": "59m"})", "spec.duration"},
      {R"({"duration": "90d"})", "spec.duration"},
      {R"({"renewBefore": "4m"})", "spec.renewBefore"},
      {R"({"renewBefore": "2160h"})", "spec.renewBefore"},
      {R"({"renewBefore": "1h", "renewBeforePercentage": 5})", "spec.renewBeforePercentage"},
      {R"({"renewBeforePercentage": 100})", "spec.renewBeforePercentage"},
      {R"({"duration": "1h", "renewBeforePercentage": 95})", "spec.renewBeforePercentage"},
      {R"({"renewal": {"policy": "Often"}})", "spec.renewal.policy"},
      {R"({"renewal": {"policy": "Disabled", "windows": [{"cron": "@daily", "windowDuration": "1h"}]}})",
       "spec.renewal.windows"},
      {R"({"renewal": {"windows": [{"cron": "daily", "windowDuration": "1h"}]}})", "spec.renewal.windows[0].cron"},
      {R"({"renewal": {"windows": [{"cron": "@daily", "windowDuration": "1h", "timezone": "Asia/Tokyo"}]}})",
       "spec.renewal.windows[0].timezone"},
      {R"({"usages": ["flying"]})", "spec.usages"},
      {R"({"privateKey": {"algorithm": "DSA"}})", "spec.privateKey.algorithm"},
      {R"({"privateKey": {"size": 1024}})", "spec.privateKey.size"},
      {R"({"privateKey": {"algorithm": "ECDSA", "size": 2048}})", "spec.privateKey.size"},
      {R"({"privateKey": {"encoding": "PKCS7"}})", "spec.privateKey.encoding"},
      {R"({"privateKey": {"rotationPolicy": "Sometimes"}})", "spec.privateKey.rotationPolicy"},
      {R"({"signatureAlgorithm": "PureEd25519"})", "spec.signatureAlgorithm"},
      {R"({"revisionHistoryLimit": 0})", "spec.revisionHistoryLimit"},
      {R"({"secretTemplate": {"annotations": {"cert-manager.io/alt-names": ""}}})", "spec.secretTemplate.annotations"},
      {R"({"secretTemplate": {"labels": {"team": "a b"}}})", "spec.secretTemplate.labels"},
      {R"({"keystores": {"jks": {"create": true}}})", "spec.keystores.jks"},
      {R"({"keystores": {"jks": {"create": true, "password": ""}}})", "spec.keystores.jks.password"},
      {R"({"keystores": {"pkcs12": {"password": "a", "passwordSecretRef": {"name": "b"}}}})", "spec.keystores.pkcs12"},
      {R"({"additionalOutputFormats": [{"type": "DER"}, {"type": "DER"}]})", "spec.additionalOutputFormats[1].type"},
      {R"({"nameConstraints": {"permitted": {}}})", "spec.nameConstraints"},
      {R"({"isCA": true, "nameConstraints": {"critical": true}})", "spec.nameConstraints"},
      {R"({"isCA": true, "nameConstraints": {"excluded": {"ipRanges": ["10.0.0.1"]}}})",
       "spec.nameConstraints.excluded.ipRanges"},
      {R"({"futureField": true})", "spec.futureField"},
      {R"({"privateKey": {"hardware": true}})", "spec.privateKey.hardware"},
  }));
  const auto error = pki::fixtures::errorOf(translateWith(changes));
  INFO(changes << " gives " << error);
  CHECK(error.substr(0, error.find(": ")) == field);
}

TEST_CASE("An issuer says where the CA is") {
  const auto bound = [](const char* ns, const char* issuer) -> Result<secrets::Spec> {
    auto spec = specWith("{}");
    const auto result = bindIssuer(spec, readIssuer({{"metadata", {{"namespace", ns}}}, {"spec", Json::parse(issuer)}}),
                                   {.clusterResourceNamespace = "pki"});
    return result ? Result<secrets::Spec>(spec) : result.error();
  };
  const auto self = pki::fixtures::valueOf(bound("shop", R"({"selfSigned": {}})"));
  CHECK(self.selfSigned);
  CHECK(self.caKey() == "shop/web-tls");
  const auto shared =
      pki::fixtures::valueOf(bound("", R"({"ca": {"secretName": "root", "ocspServers": ["http://a"]}})"));
  CHECK(shared.externalCa);
  CHECK(shared.caKey() == "pki/root");
  CHECK(shared.profile().ocspServers == std::vector<std::string>{"http://a"});
  CHECK_THAT(pki::fixtures::errorOf(bound("shop", R"({"ca": {"secretName": "web-tls"}})")), Mentions("its own issuer"));
}

} // namespace certkeeper::certmanager
