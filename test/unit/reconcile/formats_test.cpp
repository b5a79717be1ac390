#include "rig.hpp"
#include "secrets/difference.hpp"

namespace certkeeper::reconcile::fixtures {
namespace {

struct FormatsRig : Rig {
  /// Whether the real openssl opens the file with this password, and finds all these certificates in it.
  [[nodiscard]] bool opens(const char* file, const std::string& password, const pki::Certificates& certificates) const {
    shop.write("file", dataOf(tls, file));
    const auto text = shop.run("openssl pkcs12 -nokeys -in file -passin pass:" + password + " || true");
    return std::ranges::all_of(certificates,
                               [&text](const auto& each) { return text.find(each.pem()) != std::string::npos; });
  }

  [[nodiscard]] Json metadataOf(const char* kind, const char* key) const {
    return at(api.objects.at(tls), {"metadata", kind, key});
  }

  /// Restarts with the spec that a cert-manager Certificate gives, as far as the contents go.
  void restartAsCertificate() {
    restart();
    auto spec = state->spec();
    spec.extras = std::make_shared<const secrets::Extras>(extras);
    state->respecify(std::move(spec));
  }

  const kube::ObjectRef passwords{kube::resources::secret, "shop", "passwords"};
  secrets::Extras extras{.profile = pki::Profile{.keyUsages = {pki::KeyUsage::DigitalSignature}},
                         .keyEncoding = pki::KeyEncoding::Pkcs1,
                         .certManager = secrets::CertManagerIdentity{"hook", "issuer"}};
  pki::fixtures::Workshop shop;
};

} // namespace

TEST_CASE_METHOD(FormatsRig, "each change of the usages, the subject or the URIs brings one new leaf") {
  reconcile();
  const auto change = GENERATE(
      as<std::function<void(api::Settings&)>>(), [](api::Settings& it) { it.usages = {"client", "server"}; },
      [](api::Settings& it) { it.commonName = "web"; },
      [](api::Settings& it) { it.organizations = {"b", "Acme, Inc."}; },
      [](api::Settings& it) { it.uris = {"spiffe://shop/web"}; });
  const auto before = settings;
  auto older = std::move(state);
  change(settings);
  restart();
  const auto plain = chain().front().profile();
  CHECK(reconcile() == "patch hook-tls");
  CHECK(chain().front().profile() != plain);
  restart();
  CHECK(reconcile().empty());

  // The replica with the older settings lets the newer one's leaf be, and a restart with them takes it back.
  state = std::move(older);
  CHECK(reconcile().empty());
  settings = before;
  restart();
  CHECK(reconcile() == "patch hook-tls");
  CHECK(chain().front().profile() == plain);
}

TEST_CASE_METHOD(FormatsRig, "keystores follow the password, the bundle and the leaf, and are otherwise left alone") {
  settings.pkcs12PasswordSecret = "passwords";
  settings.combinedPem = true;
  putSecret(passwords, {{"password", "first"}});
  CHECK(reconcile() == "create hook-ca, patch hooks, create hook-tls");
  const auto leaf = chain();
  CHECK(opens("keystore.p12", "first", {leaf.front(), trusted().front()}));
  CHECK(dataOf(tls, "tls-combined.pem") == dataOf(tls, "tls.key") + '\n' + dataOf(tls, "tls.crt"));
  restart();
  CHECK(reconcile().empty());

  putSecret(passwords, {{"password", "second"}});
  CHECK(reconcile() == "patch hook-tls");
  CHECK((opens("keystore.p12", "second", leaf) && !opens("keystore.p12", "first", leaf)));
  api.edit(tls, {{"data", {{"keystore.p12", encodeBase64("junk")}, {"truststore.p12", nullptr}}}});
  CHECK(reconcile() == "patch hook-tls");
  CHECK((opens("keystore.p12", "second", leaf) && opens("truststore.p12", "second", trusted())));

  const auto keystore = dataOf(tls, "keystore.p12");
  askForCa("one");
  reconcile();
  CHECK((trusted().size() == 2 && opens("truststore.p12", "second", trusted())));
  CHECK((chain() == leaf && dataOf(tls, "keystore.p12") == keystore));
  reconcileAfter(3min);
  CHECK((chain() != leaf && opens("keystore.p12", "second", chain())));
  CHECK(reconcile().empty());
}

TEST_CASE_METHOD(FormatsRig, "a missing password holds up no leaf, and takes no keystore away") {
  settings.pkcs12PasswordSecret = "passwords/java";
  reconcile();
  CHECK((admits(chain()) && dataOf(tls, "keystore.p12").empty()));
  CHECK_THAT(notice("KeystorePasswordSecretNotFound"), Mentions("secret shop/passwords does not exist"));
  putSecret(passwords, {{"password", "first"}});
  CHECK(reconcile().empty());
  CHECK_THAT(notice("KeystorePasswordSecretNotFound"), Mentions("in the key \"java\""));
  putSecret(passwords, {{"java", "first"}});
  CHECK(reconcile() == "patch hook-tls");
  CHECK(state->status()->problem() == nullptr);

  const auto old = chain();
  api.set(passwords, nullptr);
  reconcileAfter(std::chrono::days(101));
  CHECK((chain() != old && opens("keystore.p12", "first", old)));
  putSecret(passwords, {{"java", "first"}});
  reconcile();
  CHECK(opens("keystore.p12", "first", chain()));
}

TEST_CASE_METHOD(FormatsRig, "a truststore that cannot get the new CA holds up the switch") {
  settings.pkcs12PasswordSecret = "passwords";
  putSecret(passwords, {{"password", "first"}});
  reconcile();
  const auto leaf = chain();
  api.set(passwords, nullptr);
  askForCa("one");
  reconcile();
  reconcileAfter(1h);
  CHECK((chain() == leaf && trusted().size() == 2));
  CHECK_THAT(notice("RotationHeld"), Mentions("because secret shop/hook-tls does not trust the new CA"));

  putSecret(passwords, {{"password", "first"}});
  reconcile();
  CHECK((chain() == leaf && opens("truststore.p12", "first", trusted())));
  reconcileAfter(3min);
  CHECK(chain() != leaf);
}

TEST_CASE_METHOD(FormatsRig, "the user's CA must allow each usage that is asked for") {
  const auto key = pki::PrivateKey::generate(pki::KeyAlgorithm::EcdsaP256);
  const pki::Profile clientsOnly{.subject = pki::makeSubject({.commonName = "clients"}),
                                 .extendedUsages = {pki::ExtendedUsage::ClientAuth},
                                 .isCa = true};
  const auto root = valueOf(pki::issueSelfSigned(clientsOnly, key, loop.now(), loop.now() + 10'000h));
  putSecret(ca, {{"tls.crt", root.pem()}, {"tls.key", key.pem()}});
  settings = {.service = "hook", .usages = {"client", "server"}};
  CHECK(reconcile().empty());
  CHECK_THAT(notice("CaUnusable"), Mentions("without serverAuth"));
  settings.usages = {"client"};
  restart();
  reconcile();
  CHECK(pki::verifyClient(chain(), {root}, loop.now()).has_value());
}

TEST_CASE_METHOD(FormatsRig, "formats come and go without a new leaf, and replicas do not undo each other's") {
  putSecret(passwords, {{"password", "first"}});
  settings.combinedPem = true;
  reconcile();
  api.edit(tls, {{"data", {{"key.der", encodeBase64("the user's")}}}});
  const auto leaf = chain();
  auto older = std::move(state);
  settings.combinedPem = false;
  settings.pkcs12PasswordSecret = "passwords";
  restart();
  CHECK(reconcile() == "patch hook-tls");
  CHECK((dataOf(tls, "tls-combined.pem").empty() && opens("keystore.p12", "first", leaf)));
  state = std::move(older);
  CHECK(reconcile().empty());

  settings.pkcs12PasswordSecret.clear();
  restart();
  CHECK(reconcile() == "patch hook-tls");
  CHECK(membersAt(api.objects.at(tls), {"data"}).size() == 4);
  CHECK((chain() == leaf && dataOf(tls, "key.der") == "the user's"));
  CHECK(metadataOf("annotations", secrets::derivedAnnotation).is_null());
}

TEST_CASE_METHOD(FormatsRig, "new name constraints rotate the CA, and no leaf breaks those of its CA") {
  settings = {.dnsNames = {host}, .tlsSecret = "hook-tls", .inject = settings.inject, .caPermittedNames = {"shop.svc"}};
  reconcile();
  const auto leaf = chain();
  CHECK(trusted().front().nameConstraints().permitted.dnsNames == std::vector<std::string>{"shop.svc"});
  restart();
  CHECK(reconcile().empty());

  auto older = std::move(state);
  settings.dnsNames.emplace_back("hook.example");
  settings.caPermittedNames.emplace_back("example");
  restart();
  reconcile();
  CHECK((trusted().size() == 2 && chain() == leaf));
  reconcileAfter(3min);
  CHECK((chain().front().covers("hook.example") && admits(chain()) && admits(leaf)));
  state = std::move(older);
  CHECK(reconcile().empty());
}

TEST_CASE_METHOD(FormatsRig,
                 "a Certificate's Secret is as cert-manager writes it, and follows the spec without a new leaf") {
  extras.profile->subject = pki::makeSubject({.organizations = {"Acme, Inc."}});
  settings.secretLabels = {"team=a"};
  restartAsCertificate();
  reconcile();
  const auto leaf = chain().front();
  CHECK(leaf.notAfter() - leaf.notBefore() == std::chrono::days(150));
  CHECK(dataOf(tls, "tls.key").starts_with("-----BEGIN EC PRIVATE KEY-----"));
  CHECK(metadataOf("labels", "controller.cert-manager.io/fao") == "true");
  CHECK(metadataOf("annotations", "cert-manager.io/issuer-kind") == Json(""));
  CHECK(metadataOf("annotations", "cert-manager.io/alt-names") ==
        "hook.shop.svc,hook,hook.shop,hook.shop.svc.cluster.local");
  CHECK(metadataOf("annotations", "cert-manager.io/subject-organizations") == "\"Acme, Inc.\"");
  CHECK(metadataOf("annotations", "cert-manager.io/email-sans").is_null());
  restartAsCertificate();
  CHECK(reconcile().empty());

  api.edit(tls, {{"metadata", {{"labels", {{"theirs", "1"}}}}}});
  settings.secretLabels = {"tier=b"};
  extras.keyEncoding = pki::KeyEncoding::Pkcs8;
  extras.formats = {.derKey = true, .jks = secrets::JksFormat{{.literal = "s3cret"}}};
  extras.certManager->issuerKind = "Issuer";
  restartAsCertificate();
  reconcile();
  CHECK((metadataOf("labels", "team").is_null() && metadataOf("labels", "tier") == "b" &&
         metadataOf("labels", "theirs") == "1"));
  CHECK(dataOf(tls, "tls.key") == valueOf(pki::PrivateKey::parse(dataOf(tls, "key.der"))).pem());
  CHECK((dataOf(tls, "keystore.jks").starts_with("\xFE\xED") && chain().front() == leaf));
  CHECK(reconcile().empty());

  extras.certManager->issuerName = "another";
  extras.profile->subject = {};
  restartAsCertificate();
  reconcile();
  CHECK((chain().front() != leaf && metadataOf("annotations", "cert-manager.io/issuer-name") == "another"));
  CHECK(metadataOf("annotations", "cert-manager.io/subject-organizations").is_null());
}

TEST_CASE_METHOD(FormatsRig, "a kept key is certified again, even one that does not fit") {
  extras.keepsKey = true;
  restartAsCertificate();
  reconcile();
  const auto first = chain().front();
  reconcileAfter(std::chrono::days(101));
  const auto second = chain().front();
  CHECK((second != first && second.publicKeyId() == first.publicKeyId()));

  settings.keyAlgorithm = "ed25519";
  restartAsCertificate();
  reconcile();
  CHECK(chain().front() == second);
  CHECK_THAT(notice("CannotRegenerateKey"), Mentions("is not ed25519"));
  reconcileAfter(std::chrono::days(101));
  CHECK((chain().front() != second && chain().front().publicKeyId() == first.publicKeyId()));

  api.edit(tls, {{"data", {{"tls.key", encodeBase64("junk")}}}});
  reconcile();
  CHECK((chain().front().keyAlgorithm() == pki::KeyAlgorithm::Ed25519 && notice("CannotRegenerateKey") == "none"));
}

TEST_CASE_METHOD(FormatsRig,
                 "a leaf from cert-manager is kept if its names, key and issuer match, until the spec changes") {
  restartAsCertificate();
  auto spec = state->spec();
  const auto key = pki::PrivateKey::generate(pki::KeyAlgorithm::EcdsaP256);
  const auto leaf = valueOf(pki::issueSelfSigned({.names = spec.profile().names}, key, loop.now(), loop.now() + 9h));
  const auto secretWith = [&leaf](Json metadata) {
    return readSecret({{"metadata", std::move(metadata)}, {"data", {{"tls.crt", encodeBase64(leaf.pem())}}}}).content;
  };
  const auto why = [&](const secrets::SecretData& secret) {
    return secrets::compareWithSpec(spec, secret, leaf, std::nullopt).value_or(secrets::Difference()).message;
  };
  CHECK(why(secretWith({{"annotations", {{"cert-manager.io/issuer-kind", "Issuer"}}}})).empty());
  CHECK_THAT(why(secretWith({{"annotations", {{"cert-manager.io/issuer-kind", "ClusterIssuer"}}}})),
             Mentions("another issuer"));
  CHECK_THAT(why(secretWith({{"annotations", {{"cert-manager.io/certificate-name", "b"}}}})),
             Mentions("another Certificate"));

  const secrets::DerivedFacts facts{.stored = std::make_shared<const secrets::SecretData>(secretWith({}))};
  auto change = secrets::deriveContents(spec, facts, {{leaf}, key}, {leaf});
  change.metadata["annotations"].update(Json(change.annotations));
  const auto takenOver = secretWith(change.metadata);
  CHECK(why(takenOver).empty());
  spec.tlsValidity -= 1h;
  CHECK(why(takenOver) == "it has other usages");
  spec.ips = {"10.0.0.1"};
  CHECK(why(secretWith({})) == R"(its IP addresses are "", not "10.0.0.1")");
  spec.keyAlgorithm = pki::KeyAlgorithm::Rsa2048;
  CHECK(why(secretWith({})) == "its key is ecdsa-p256, not rsa-2048");
}

} // namespace certkeeper::reconcile::fixtures
