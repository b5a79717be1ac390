#include "pki/issue.hpp"
#include "rig.hpp"

namespace certkeeper::reconcile::fixtures {
namespace {

/// The rig's certificate as its own root, the way a cert-manager Certificate of a `selfSigned` Issuer is kept.
struct SelfSignedRig : Rig {
  SelfSignedRig() { restartSelfSigned(); }

  void restartSelfSigned() {
    restart();
    auto spec = state->spec();
    spec.selfSigned = true;
    spec.adopt = rotation::Adoption::InPlace;
    std::tie(spec.caSecret, spec.caValidity, spec.caRenewBefore) =
        std::tie(spec.tlsSecret, spec.tlsValidity, spec.renewBefore);
    spec.extras = std::make_shared<const secrets::Extras>(extras);
    state.emplace(std::move(spec));
  }

  void askForLeaf(const std::string& token) {
    api.edit(tls, {{"metadata", {{"annotations", {{secrets::rotateLeafAnnotation, token}}}}}});
  }

  secrets::Extras extras{.profile = pki::Profile{.keyUsages = {pki::KeyUsage::DigitalSignature}},
                         .certManager = secrets::CertManagerIdentity{"hook", "issuer"}};
};

} // namespace

TEST_CASE_METHOD(SelfSignedRig, "a self-signed certificate is trusted before its Secret is created, in one write") {
  CHECK(reconcile() == "patch hooks, create hook-tls");
  CHECK(chain().front().isSelfSigned());
  CHECK(admits(chain()));
  CHECK(dataOf(tls, "ca.crt") == dataOf(tls, "tls.crt"));
  CHECK(dataOf(tls, "next.key").empty());
  restartSelfSigned();
  CHECK(reconcile().empty());
  CHECK(state->status()->sound);
}

TEST_CASE_METHOD(SelfSignedRig, "a self-signed certificate's successor waits in its Secret for the delay") {
  const bool restarts = GENERATE(false, true);
  reconcile();
  const auto old = chain();
  SECTION("on request") { askForLeaf("one"); }
  SECTION("when it is due") {
    CHECK(state->status()->next->at == state->status()->leaf->renewAt);
    loop.advance(state->status()->next->at - loop.now());
  }
  SECTION("for a new name") {
    settings.dnsNames = {"hook.example.com"};
    restartSelfSigned();
  }
  SECTION("for a longer validity") {
    settings.tlsValidity = "200d";
    restartSelfSigned();
  }
  CHECK(reconcile() == "patch hook-tls, patch hooks");
  const auto successor = dataOf(tls, "next.crt");
  CHECK(chain() == old);
  CHECK(trusted().size() == 2);
  CHECK(dataOf(tls, "ca.crt") == old.front().pem() + successor);

  if (restarts) {
    loop.advance(1min);
    restartSelfSigned();
    CHECK(reconcile().empty());
  }
  CHECK(reconcileAfter(2min - 1s).empty());
  CHECK(reconcileAfter(1s) == "patch hook-tls");
  CHECK(dataOf(tls, "tls.crt") == successor);
  CHECK(dataOf(tls, "ca.crt") == successor + old.front().pem());
  CHECK(dataOf(tls, "next.key").empty());
  CHECK((admits(chain()) && admits(old)));
  CHECK(reconcileAfter(1h).empty());

  CHECK(reconcileAfter(old.front().notAfter() - loop.now()).find("patch hooks") != std::string::npos);
  CHECK(std::ranges::count(trusted(), old.front()) == 0);
}

TEST_CASE_METHOD(SelfSignedRig, "a self-signed successor that is no longer wanted is dropped") {
  reconcile();
  SECTION("when the spec changes back") {
    settings.tlsValidity = "200d";
    restartSelfSigned();
    reconcile();
    settings.tlsValidity.clear();
  }
  SECTION("when another tool has renewed the certificate since") {
    askForLeaf("one");
    reconcile();
    api.edit(tls, {{"metadata", {{"annotations", {{secrets::rotateLeafAnnotation, nullptr}}}}}});
    loop.advance(1min);
    const auto key = pki::PrivateKey::generate(pki::KeyAlgorithm::EcdsaP256);
    const auto theirs = valueOf(pki::issueSelfSigned(state->spec().profile(), key, loop.now(), loop.now() + 150 * 24h));
    api.edit(tls, {{"data", {{"tls.crt", encodeBase64(theirs.pem())}, {"tls.key", encodeBase64(key.pem())}}}});
  }
  const auto stored = chain();
  CHECK_FALSE(dataOf(tls, "next.key").empty());
  restartSelfSigned();
  reconcile();
  CHECK(dataOf(tls, "next.key").empty());
  CHECK(reconcileAfter(1h).empty());
  CHECK((chain() == stored && admits(stored)));
}

TEST_CASE_METHOD(SelfSignedRig, "a self-signed certificate that is restored from before a change is replaced") {
  reconcile();
  const auto backup = api.objects.at(tls);
  settings.tlsValidity = "200d";
  restartSelfSigned();
  reconcile();
  reconcileAfter(2min);
  api.set(tls, backup);
  reconcile();
  reconcileAfter(2min);
  CHECK(chain().front().notAfter() > loop.now() + 199 * 24h);
}

TEST_CASE_METHOD(SelfSignedRig, "a lost self-signed Secret comes back whole, after its root is published") {
  reconcile();
  const auto old = chain();
  api.set(tls, Json());
  CHECK(reconcile() == "patch hooks");
  CHECK_FALSE(api.objects.contains(tls));
  if (GENERATE(false, true)) {
    restartSelfSigned();
    CHECK(reconcile() == "patch hooks");
  }
  CHECK(reconcileAfter(2s) == "create hook-tls");
  CHECK(chain() != old);
  CHECK((admits(chain()) && admits(old)));
  CHECK(reconcileAfter(1h).empty());
}

TEST_CASE_METHOD(SelfSignedRig, "another tool's self-signed certificate stays if it matches the spec") {
  const auto key = pki::PrivateKey::generate(pki::KeyAlgorithm::EcdsaP256);
  auto profile = state->spec().profile();
  const bool matches = GENERATE(true, false);
  if (!matches) {
    profile.names.dnsNames = {host};
  }
  const auto theirs = valueOf(pki::issueSelfSigned(profile, key, loop.now(), loop.now() + 30 * 24h));
  putSecret(tls, {{"tls.crt", theirs.pem()}, {"tls.key", key.pem()}, {"ca.crt", theirs.pem()}});
  setBundle(theirs.pem());
  reconcile();
  CHECK(chain().front() == theirs);
  reconcileAfter(2min);
  CHECK((chain().front() == theirs) == matches);
  CHECK((admits(chain()) && admits({theirs})));
  restartSelfSigned();
  CHECK(reconcile().empty());
}

TEST_CASE_METHOD(SelfSignedRig, "a leaf under a self-signed root gets its successor first, and follows its switch") {
  extras.profile = {.keyUsages = {pki::KeyUsage::CertSign}, .isCa = true};
  settings.inject.clear();
  restartSelfSigned();
  reconcile();
  std::optional<CertificateState> other(
      std::in_place, valueOf(api::resolve({.service = "leaf", .caSecret = "hook-tls", .externalCa = true}, "shop")));
  const auto reconcileLeaf = [&] {
    std::swap(state, other);
    auto writes = reconcile();
    std::swap(state, other);
    return writes;
  };
  const kube::ObjectRef leaf(kube::resources::secret, "shop", "leaf-tls");
  const auto leafIsFromRoot = [&] {
    return valueOf(pki::parseCertificates(dataOf(leaf, "tls.crt"))).front().issuedBy(chain().front());
  };
  CHECK(reconcileLeaf() == "create leaf-tls");

  askForLeaf("one");
  CHECK(reconcile() == "patch hook-tls");
  CHECK(reconcileLeaf() == "patch leaf-tls");
  CHECK(dataOf(leaf, "ca.crt") == dataOf(tls, "next.crt") + dataOf(tls, "tls.crt"));
  api.set(leaf, Json());
  CHECK(reconcileLeaf() == "create leaf-tls");
  loop.advance(1h);
  CHECK(reconcileLeaf().empty());
  CHECK(leafIsFromRoot());

  CHECK(reconcile() == "patch hook-tls");
  CHECK_FALSE(leafIsFromRoot());
  CHECK(reconcileLeaf() == "patch leaf-tls");
  CHECK(leafIsFromRoot());
}

} // namespace certkeeper::reconcile::fixtures
