#include "rig.hpp"

#include <random>

namespace certkeeper::reconcile::fixtures {
namespace {

using pki::fixtures::asCa;

/// CAs as they turn up in users' Secrets and bundles, some of which Go skips.
struct CaPool {
  CaPool() {
    const pki::fixtures::Workshop workshop;
    signers = {workshop.makeSigner("root", asCa),
               workshop.makeSigner("issuer", asCa, "root"),
               workshop.makeSigner("negative", asCa + "-set_serial -5"),
               workshop.makeSigner("critical", asCa + "-addext subjectKeyIdentifier=critical,hash"),
               pki::fixtures::makeCa(now),
               pki::fixtures::makeCa(now - 2000h)};
    const auto key = pki::PrivateKey::generate(pki::KeyAlgorithm::EcdsaP256);
    for (int count = 1; count <= 145; ++count) {
      systemBundle += valueOf(pki::issueCa(key, "", now, now + 1000h)).pem();
      manyCas = count <= 20 ? systemBundle : manyCas;
    }
  }

  WallTime now = pki::fixtures::today();
  std::vector<pki::fixtures::Pair> signers;
  std::string manyCas;
  std::string systemBundle;
};

const CaPool& caPool() {
  static const CaPool pool;
  return pool;
}

secrets::StringMap usersLeaf(const pki::fixtures::Pair& signer, const std::string& bundle, WallTime now) {
  const auto key = pki::PrivateKey::generate(pki::KeyAlgorithm::EcdsaP256);
  const auto leaf = pki::issueLeaf(key, signer.certificate, signer.key, {Rig::host}, {}, now, now + 100h);
  return {{"tls.crt", leaf ? leaf->pem() : "junk"}, {"tls.key", key.pem()}, {"ca.crt", bundle}};
}

} // namespace

TEST_CASE_METHOD(Rig, "whatever the Secrets and the bundle hold, the writes come to an end") {
  const auto seed = GENERATE(range(0U, 60U));
  CAPTURE(seed);
  const auto& pool = caPool();
  loop.wallStart = pool.now;
  std::mt19937 random(seed);
  const auto oneIn = [&random](unsigned odds) { return random() % odds == 0; };
  const auto anySigner = [&] { return pool.signers[random() % pool.signers.size()]; };
  const auto anyBundle = [&] {
    std::string bundle = oneIn(5) ? "junk\n" : "";
    for (auto count = random() % 5; count > 0; --count) {
      bundle += anySigner().certificate.pem();
    }
    return bundle + (oneIn(8) ? pool.manyCas : "");
  };
  if (const auto signer = anySigner(); oneIn(2)) {
    putSecret(ca, {{"tls.crt", signer.certificate.pem()}, {"tls.key", signer.key.pem()}, {"ca.crt", anyBundle()}});
  }
  if (const auto signer = anySigner(); !oneIn(4)) {
    putSecret(tls, usersLeaf(signer, (oneIn(4) ? "" : signer.certificate.pem()) + anyBundle(), pool.now));
  }
  for (const auto& secret : {ca, tls}) {
    if (api.objects.contains(secret) && oneIn(4)) {
      api.edit(secret, {{"metadata", {{"labels", {{secrets::managedLabel, "true"}}}}}});
    }
  }
  setBundle(anyBundle());
  settings.adopt = std::array{"", "tls", "all"}.at(random() % 3);
  settings.retireAfter = oneIn(3) ? "1m" : "";

  for (int rounds = 0; rounds < 4; ++rounds) {
    reconcileAfter(2min);
  }
  CHECK(api.attempts <= 12);
  CHECK(reconcileAfter(2min).empty());
  CHECK(state->status()->idle);
  if (state->status()->sound) {
    CHECK(admits(chain()));
  }
  restart();
  reconcile();
  CHECK(reconcileAfter(2min).empty());
}

TEST_CASE_METHOD(Rig, "a user's leaf is trusted after one write, whatever else its ca.crt holds") {
  const auto& pool = caPool();
  loop.wallStart = pool.now;
  const auto others =
      GENERATE_REF(pool.signers[2].certificate.pem(), pool.signers[3].certificate.pem(), pool.systemBundle);
  putSecret(tls, usersLeaf(pool.signers[0], others + pool.signers[0].certificate.pem(), pool.now));
  CHECK(reconcile() == "patch hooks");
  CHECK(admits(chain()));
  CHECK(trusted().size() == (others == pool.systemBundle ? 128 : 1));
  CHECK((notice("TooManyCas") != "none") == (others == pool.systemBundle));
  CHECK(reconcileAfter(2s).empty());
  restart();
  CHECK(reconcile().empty());
}

TEST_CASE_METHOD(Rig, "unknown CAs that were removed for being too many stay if they come back") {
  const auto& pool = caPool();
  loop.wallStart = pool.now;
  reconcile();
  const auto ours = dataOf(tls, "ca.crt");
  setBundle(ours + pool.manyCas);
  CHECK(reconcile() == "patch hooks");
  CHECK(trusted().size() == 1 + 16);
  setBundle(ours + pool.manyCas);
  CHECK(reconcile().empty());
}

TEST_CASE_METHOD(Rig, "a ConfigMap keeps the CAs of any number of other certificates") {
  const auto& pool = caPool();
  loop.wallStart = pool.now;
  const kube::ObjectRef map(kube::resources::configMap, "shop", "trust");
  api.set(map, {{"data", {{"ca.crt", pool.manyCas}}}});
  settings.inject = {"configmap/trust"};
  reconcile();
  CHECK(valueOf(pki::parseBundle(stringAt(api.objects.at(map), {"data", "ca.crt"}))).readByGo.size() == 1 + 20);
}

TEST_CASE_METHOD(Rig, "a Secret that a Go server cannot load is not sound") {
  const auto& pool = caPool();
  loop.wallStart = pool.now;
  SECTION("the user's is reported and left alone") {
    auto data = usersLeaf(pool.signers[1], pool.signers[0].certificate.pem(), pool.now);
    data["tls.crt"] = pool.signers[1].certificate.pem() + data["tls.crt"];
    putSecret(tls, data);
    CHECK(reconcile() == "patch hooks");
    CHECK_FALSE(state->status()->sound);
    CHECK_THAT(notice("LeafNotLoadable"), Mentions("wrong order"));
  }
  SECTION("ours is issued again") {
    reconcile();
    api.edit(tls, {{"data", {{"tls.crt", encodeBase64(dataOf(tls, "tls.crt") + pool.signers[2].certificate.pem())}}}});
    CHECK(reconcile() == "patch hook-tls");
    CHECK(valueOf(pki::parseCertificates(dataOf(tls, "tls.crt"))).size() == 1);
  }
}

} // namespace certkeeper::reconcile::fixtures
