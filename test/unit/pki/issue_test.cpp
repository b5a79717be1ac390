#include "pki/issue.hpp"

#include "pki/digest.hpp"
#include "pki/verify.hpp"
#include "support/certificates.hpp"

#include <future>

using namespace certkeeper;
using namespace certkeeper::pki;
using namespace certkeeper::pki::fixtures;

namespace {

std::string verifyStrictly(const Certificate& leaf, const Certificate& root, const std::string& subject) {
  const Workshop shop;
  shop.write("leaf", leaf.pem());
  shop.write("root", root.pem());
  return shop.run("openssl verify -no-CApath -no-CAstore -x509_strict -check_ss_sig -purpose sslserver -CAfile root " +
                  subject + " leaf 2>&1 || true");
}

} // namespace

TEST_CASE("every key algorithm signs for every other, and OpenSSL finds nothing against it") {
  const auto now = today() - 1h;
  std::vector<Pair> signers;
  signers.reserve(keyAlgorithms.size());
  for (const auto algorithm : keyAlgorithms) {
    signers.push_back(makeCa(now, 1000h, algorithm));
    const auto& [key, certificate] = signers.back();
    CHECK(*parseKeyAlgorithm(name(algorithm)) == algorithm);
    CHECK(certificate.keyAlgorithm() == algorithm);
    CHECK(certificate.isSelfSigned());
    const auto reread = PrivateKey::parse(key.pem());
    REQUIRE(reread.has_value());
    CHECK(reread->matches(certificate));
    CHECK(reread->algorithm() == algorithm);
    CHECK(reread->pem() == key.pem());
  }
  for (const auto& signer : signers) {
    for (const auto& other : signers) {
      const auto leaf = issueLeaf(other.key, signer.certificate, signer.key, {"hook.shop.svc"}, {}, now, now + 10h);
      REQUIRE(leaf.has_value());
      CHECK(verifyStrictly(*leaf, signer.certificate, "-verify_hostname hook.shop.svc") == "leaf: OK\n");
      CHECK(verifyServer({*leaf}, {signer.certificate}, "hook.shop.svc", now).has_value());
      CHECK(leaf->issuedBy(other.certificate) == (&other == &signer));
    }
  }
}

TEST_CASE("keys and fingerprints are what OpenSSL says they are") {
  const Workshop shop;
  const auto ca =
      makeCa(epoch, 1000h, GENERATE(KeyAlgorithm::EcdsaP256, KeyAlgorithm::EcdsaP384, KeyAlgorithm::Ed25519));
  shop.write("key", ca.key.pem());
  shop.write("crt", ca.certificate.pem());
  CHECK(shop.run("openssl pkey -in key") == ca.key.pem());
  CHECK(shop.run("openssl x509 -in crt") == ca.certificate.pem());
  CHECK(shop.run("openssl pkey -in key -pubout") == shop.run("openssl x509 -in crt -noout -pubkey"));
  CHECK(shop.run("openssl x509 -in crt -outform DER | sha256sum").starts_with(ca.certificate.fingerprint()));
  CHECK(sha256Hex("abc") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST_CASE("a certificate starts an hour back, ends on the second, and never outlives its signer") {
  const auto ca = makeCa(epoch + 999ms, 50h);
  CHECK(ca.certificate.notBefore() == epoch - backdate);
  CHECK(ca.certificate.notAfter() == epoch + 50h);
  CHECK(makeLeaf(ca).notAfter() == ca.certificate.notAfter());
  CHECK(makeLeaf(makeCa()).notAfter() == epoch + 100h);
  CHECK(makeCa(epoch, 24h * 365 * 100).certificate.notAfter() == epoch + 24h * 365 * 100);
  CHECK(formatTime(makeCa(epoch, 24h * 365 * 9000).certificate.notAfter()) == "9999-12-31T23:59:59Z");
}

TEST_CASE("a CA names its Secret, however long the name, in a subject of its own") {
  const auto key = PrivateKey::generate(KeyAlgorithm::EcdsaP256);
  const auto owner =
      GENERATE(std::string("a/b"), "shop/" + std::string(59, 'x'), std::string(63, 'n') + "/" + std::string(253, 's'));
  const auto first = issueCa(key, owner, epoch, epoch + 1h);
  const auto second = issueCa(key, owner, epoch, epoch + 1h);
  CHECK(first->owner() == owner);
  CHECK(first->isCa());
  CHECK(first->subject() != second->subject());
  CHECK(makeLeaf({key, *first}).owner().empty());
}

TEST_CASE("another's CA has no owner") {
  CHECK(Workshop().certify("root", asCa + "-subj /O=Example/OU=shop/CN=root").owner().empty());
}

TEST_CASE("leaves with long names, wildcards or addresses alone are strictly valid") {
  const auto now = today() - 1h;
  const auto ca = makeCa(now);
  const auto longName = std::string(63, 'a') + ".shop.svc";
  CHECK(verifyStrictly(makeLeaf(ca, {longName}, {}, now), ca.certificate, "-verify_hostname " + longName) ==
        "leaf: OK\n");
  CHECK(verifyStrictly(makeLeaf(ca, {"*.shop.svc"}, {}, now), ca.certificate, "-verify_hostname a.shop.svc") ==
        "leaf: OK\n");
  const auto byAddress = makeLeaf(ca, {}, {"10.0.0.1", "fd00::1"}, now);
  CHECK(verifyStrictly(byAddress, ca.certificate, "-verify_ip fd00::1") == "leaf: OK\n");
  CHECK(byAddress.ipAddresses() == std::vector<std::string>{"10.0.0.1", "fd00::1"});
  CHECK_FALSE(byAddress.isCa());
}

TEST_CASE("a leaf suits a signer with SHA-1 key identifiers, or with none") {
  const Workshop shop;
  const auto usage = asCa + "-addext keyUsage=critical,keyCertSign ";
  const auto usual = shop.makeSigner("usual", usage + "-addext subjectKeyIdentifier=hash");
  CHECK(verifyStrictly(makeLeaf(usual, {"a.b"}, {}, today() - 1h), usual.certificate, "") == "leaf: OK\n");

  const auto bare =
      shop.makeSigner("bare", usage + "-addext subjectKeyIdentifier=none -addext authorityKeyIdentifier=none");
  const auto leaf = makeLeaf(bare, {"a.b"}, {}, today() - 1h);
  // OpenSSL's one complaint is about the signer, at depth 1.
  CHECK_THAT(verifyStrictly(leaf, bare.certificate, ""), Mentions("1 depth lookup: Missing Subject Key Identifier"));
  CHECK_THAT(verifyStrictly(leaf, bare.certificate, ""), !Mentions("0 depth"));
  CHECK(verifyServer({leaf}, {bare.certificate}, "a.b", today()).has_value());
}

TEST_CASE("nothing is issued with the wrong key or without good names") {
  const auto ca = makeCa();
  const auto other = makeCa();
  const auto end = epoch + 1h;
  CHECK_THAT(errorOf(issueLeaf(ca.key, ca.certificate, other.key, {"a"}, {}, epoch, end)),
             Mentions("not the signer's"));
  CHECK_THAT(errorOf(issueLeaf(other.key, ca.certificate, ca.key, {}, {}, epoch, end)), Mentions("without a name"));
  CHECK_THAT(errorOf(issueLeaf(other.key, ca.certificate, ca.key, {}, {"x"}, epoch, end)), Mentions("IP address"));
}

TEST_CASE("keys are made and read on several threads at once") {
  const auto roundTrips = [] {
    int good = 0;
    for (int round = 0; round < 20; ++round) {
      const auto key = PrivateKey::generate(KeyAlgorithm::EcdsaP256);
      good += PrivateKey::parse(key.pem())->publicKeyId() == key.publicKeyId() ? 1 : 0;
    }
    return good;
  };
  auto other = std::async(std::launch::async, roundTrips);
  CHECK(roundTrips() + other.get() == 40);
}
