#include "rig.hpp"
#include "secrets/withheld_keys.hpp"

namespace certkeeper::reconcile::fixtures {
namespace {

struct CompactRig : Rig {
  [[nodiscard]] secrets::SecretData cached(const kube::ObjectRef& ref) const {
    return store->secret(ref).value->content;
  }

  [[nodiscard]] bool cachesKeyOf(const kube::ObjectRef& ref) const {
    return std::ranges::any_of(cached(ref).data,
                               [](const auto& entry) { return entry.second.find("PRIVATE KEY") != std::string::npos; });
  }

  void setData(const kube::ObjectRef& ref, const char* key, const std::string& value) {
    api.edit(ref, {{"data", {{key, encodeBase64(value)}}}});
  }

  void editState(const kube::ObjectRef& ref, const std::function<void(secrets::State&)>& edit) {
    auto changed = *cached(ref).state;
    edit(changed);
    api.edit(ref, {{"metadata", {{"annotations", {{secrets::stateAnnotation, secrets::encodeState(changed)}}}}}});
  }

  /// Starts a process for a second certificate, which signs with the first one's CA.
  void runAsMember() {
    settings = {.service = "peer", .caSecret = "hook-ca"};
    restart();
  }

  const kube::ObjectRef peer{kube::resources::secret, "shop", "peer-tls"};
};

/// The writes, Events and deadlines of a rotation with a refused write, a rival and lost Secrets.
std::vector<std::string> storyOf(bool packs) {
  Rig rig;
  if (packs) {
    rig.compactState.emplace();
  }
  std::vector<std::string> story;
  const auto step = [&](Duration delay) {
    const auto writes = rig.reconcileAfter(delay);
    story.push_back(fmt::format("{}; {}; {} {}", writes, join(std::exchange(rig.events, {})),
                                rig.outcome->delay.count(), formatTime(rig.outcome->deadline)));
  };
  step(0s);
  rig.askForCa("1");
  rig.refuse(rig.hooks, kube::ApiError(403, "Forbidden", "no"));
  for (const auto delay : {0ms, 500ms, 600ms, 1000ms}) {
    step(delay);
  }
  rig.endFaults();
  for (const auto delay : {20s, 60s, 70s}) {
    step(delay);
  }
  for (int wipes = 0; wipes < 7; ++wipes) {
    rig.setBundle("");
    step(10ms);
  }
  const auto served = rig.chain();
  rig.api.set(rig.ca, {});
  rig.api.set(rig.tls, {});
  rig.setBundle("");
  step(1min);
  CHECK(rig.admits(served));
  return story;
}

} // namespace

TEST_CASE("a state that is packed between reconciles behaves like one that is not") {
  CHECK(storyOf(true) == storyOf(false));
}

TEST_CASE_METHOD(CompactRig, "a packed state tells its status and its hosts") {
  compactState.emplace();
  const bool isServer = GENERATE(true, false);
  settings.usages = {isServer ? "server" : "client"};
  settings.inject.clear();
  reconcile();
  CHECK(compactState->operator->() == nullptr);
  const auto packed = compactState->peek();
  CHECK(packed->status()->leaf->notAfter == chain().front().notAfter());
  CHECK(packed->spec().serves(host) == isServer);
}

TEST_CASE_METHOD(CompactRig, "the cache has a Secret's certificates and no key, with or without the pair's digest") {
  settings.keyAlgorithm = GENERATE("ecdsa-p256", "ed25519", "rsa-2048");
  settings.secretKeys = GENERATE("", "cert=cert,key=key,ca=ca");
  if (settings.keyAlgorithm == "rsa-2048") {
    // The fake loop does not wait for the thread that makes RSA keys.
    const auto signer = pki::fixtures::makeCa(loop.now(), 10000h, pki::KeyAlgorithm::Rsa2048);
    putSecret(ca, {{"tls.crt", signer.certificate.pem()}, {"tls.key", signer.key.pem(pki::KeyEncoding::Pkcs1)}});
    settings.keyAlgorithm.clear();
  }
  reconcile();
  askForCa("1");
  reconcile();
  const auto& keys = state->spec().keys;
  CHECK(cached(tls).state->pair ==
        secrets::pairDigest(dataOf(tls, keys.certificate.c_str()), dataOf(tls, keys.key.c_str())));
  // A release that wrote no digest leaves the key to be checked, which is done only for the usual data keys.
  if (GENERATE(false, true) && settings.secretKeys.empty()) {
    editState(tls, [](secrets::State& stored) { stored.pair.clear(); });
  }
  for (const auto& ref : {ca, tls}) {
    CHECK_FALSE(cachesKeyOf(ref));
    for (const auto& [key, value] : cached(ref).data) {
      CHECK((cached(ref).withheldKeys.contains(key) || value == dataOf(ref, key.c_str())));
    }
  }
  api.reads = 0;
  restart();
  CHECK(reconcile().empty());
  CHECK(api.reads == 0);
}

TEST_CASE_METHOD(CompactRig, "the digest of the pair hides no damage to it") {
  reconcile();
  auto damaged = dataOf(tls, "tls.key");
  // This character is in the private number, so the key still names the certificate's public key.
  auto& digit = damaged.at(damaged.find('\n') + 60);
  digit = digit == 'A' ? 'B' : 'A';
  SECTION("a mistyped key") { setData(tls, "tls.key", damaged); }
  SECTION("another key") { setData(tls, "tls.key", dataOf(ca, "tls.key")); }
  SECTION("a key that Go cannot load") { setData(tls, "tls.key", " " + dataOf(tls, "tls.key")); }
  SECTION("a forged digest, once there is something to write") {
    setData(tls, "tls.key", damaged);
    editState(tls, [&](secrets::State& stored) { stored.pair = secrets::pairDigest(dataOf(tls, "tls.crt"), damaged); });
    setBundle("");
  }
  CHECK_THAT(reconcile(), Mentions("patch hook-tls"));
  CHECK(pki::whyGoCannotServe(dataOf(tls, "tls.crt"), dataOf(tls, "tls.key"), "certificate", "key").empty());
}

TEST_CASE_METHOD(CompactRig, "a key stays in the cache if its Secret cannot be judged without it") {
  const auto signer = pki::fixtures::makeCa(loop.now());
  const auto key = pki::PrivateKey::generate(pki::KeyAlgorithm::EcdsaP256);
  const auto leaf =
      valueOf(pki::issueLeaf(key, signer.certificate, signer.key, {host}, {}, loop.now(), loop.now() + 100h)).pem();
  secrets::StringMap data{{"tls.crt", leaf}, {"tls.key", key.pem()}, {"ca.crt", signer.certificate.pem()}};
  SECTION("the spec names another file with the same leaf") {
    const std::string preamble = GENERATE("", "subject=CN = hook\n");
    data["fullchain.pem"] = preamble + leaf + signer.certificate.pem();
    data["tls.crt"] += GENERATE("", "\r\n");
    settings.secretKeys = "cert=fullchain.pem";
  }
  SECTION("one file has the key and the leaf") { data["tls.key"] += leaf; }
  putSecret(tls, data);
  reconcile();
  CHECK(cachesKeyOf(tls));
  CHECK(reconcile().empty());
  CHECK(state->status()->sound);
}

TEST_CASE_METHOD(CompactRig, "a key that is withheld is not taken for a password") {
  settings.pkcs12PasswordSecret = "hook-ca/tls.key";
  reconcile();
  reconcile();
  CHECK_THAT(notice("KeystorePasswordSecretNotFound"), Mentions("has no password"));
  CHECK_FALSE(api.objects.at(tls).at("data").contains("keystore.p12"));
}

TEST_CASE_METHOD(CompactRig,
                 "a member of a shared CA reads its own Secret only if it needs the key, or the write fails") {
  reconcile();
  runAsMember();
  reconcile();
  const auto key = dataOf(peer, "tls.key");
  setData(peer, "ca.crt", "");
  api.reads = 0;
  SECTION("for a new bundle") {
    CHECK(reconcile() == "patch peer-tls");
    CHECK(api.reads == 1);
    CHECK(dataOf(peer, "tls.key") == key);
  }
  SECTION("for another format") {
    settings.combinedPem = true;
    restart();
    CHECK(reconcile() == "patch peer-tls");
    CHECK(dataOf(peer, "tls-combined.pem").starts_with(key));
  }
  SECTION("when its cache is behind") {
    watching = false;
    setData(peer, "ca.crt", dataOf(ca, "ca.crt"));
    CHECK(reconcile().empty());
  }
}

} // namespace certkeeper::reconcile::fixtures
