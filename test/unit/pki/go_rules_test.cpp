#include "pki/go_rules.hpp"

#include "pki/verify.hpp"
#include "support/certificates.hpp"

using namespace certkeeper;
using namespace certkeeper::pki;
using namespace certkeeper::pki::fixtures;

namespace {

/// The same certificate with other bytes of the same length. Its signature no longer holds.
Certificate patched(const Certificate& certificate, std::string_view from, std::string_view to) {
  auto der = certificate.der();
  REQUIRE(der.find(from) != std::string::npos);
  for (auto at = der.find(from); at != std::string::npos; at = der.find(from)) {
    der.replace(at, from.size(), to);
  }
  return *Certificate::fromDer(der);
}

/// A PKCS#1 key whose other numbers are all 3.
std::string rsaKeyWith(const Workshop& shop, std::size_t modulusBytes, std::size_t primeBytes) {
  shop.write("key.cnf", fmt::format("asn1=SEQUENCE:k\n[k]\nv=INT:0\nn=INT:0x{}\ne=INT:3\nd=INT:3\np=INT:0x{}\nq=INT:3\n"
                                    "dp=INT:3\ndq=INT:3\ni=INT:3\n",
                                    std::string(modulusBytes * 2, 'F'), std::string(primeBytes * 2, 'F')));
  return shop.run("openssl asn1parse -genconf key.cnf -noout -out key.der && cat key.der");
}

} // namespace

TEST_CASE("a CA with an underscore in a PrintableString is read, but neither trusted nor signed with") {
  const auto ca = patched(Workshop().certify("a_b", asCa),
                          "\x0C\x03"
                          "a_b",
                          "\x13\x03"
                          "a_b");
  CHECK(ca.isCa());
  CHECK(parseBundle(ca.pem())->readByGo.empty());
  CHECK_THAT(errorOf(checkSigner({ca}, {"a"}, {}, today())), Mentions("\"_\" in a PrintableString"));
}

TEST_CASE("a certificate that the chain does not need must still parse") {
  const auto ca = makeCa();
  const auto extra = Workshop().certify("extra", asCa + "-set_serial -1");
  CHECK_THAT(errorOf(verifyServer({makeLeaf(ca), extra}, {ca.certificate}, "hook.shop.svc", epoch)),
             Mentions("\"extra\" has a negative serial"));
}

TEST_CASE("a signer is refused if its policy constraints need a policy in the leaf") {
  const Workshop shop;
  const auto strict = asCa + "-addext policyConstraints=requireExplicitPolicy:0 -addext certificatePolicies=1.2.3";
  const auto root = shop.certify("root", strict);
  CHECK(checkSigner({root}, {"a"}, {}, today()).has_value());
  CHECK_THAT(errorOf(checkSigner({shop.certify("issuer", strict, "root"), root}, {"a"}, {}, today())),
             Mentions("policy constraints"));
}

TEST_CASE("an RSA key over 8192 bits may be a root's, but not an intermediate's") {
  const Workshop shop;
  shop.run("openssl genrsa -primes 5 -out root.key 8200 && cp root.key issuer.key");
  const auto root = shop.makeSigner("root", asCa);
  CHECK(checkSigner({root.certificate}, {"a"}, {}, today()).has_value());
  const auto leaf = makeLeaf(root, {"a"}, {}, today());
  CHECK(verifyServer({leaf}, {root.certificate}, "a", today()).has_value());
  CHECK_THAT(errorOf(verifyServer({leaf, root.certificate}, {root.certificate}, "a", today())), Mentions("8200 bits"));
  const auto top = shop.certify("top", asCa);
  CHECK_THAT(errorOf(checkSigner({shop.certify("issuer", asCa, "top"), top}, {"a"}, {}, today())),
             Mentions("8200 bits"));
}

TEST_CASE("a key that would be slow to use is refused before it is used") {
  const Workshop shop;
  CHECK_THAT(errorOf(PrivateKey::parse(rsaKeyWith(shop, 4096, 1))), Mentions("limit of 16384"));
  CHECK_THAT(errorOf(PrivateKey::parse(rsaKeyWith(shop, 256, 8000))), Mentions("damaged"));
  shop.run("openssl genpkey -algorithm DH -pkeyopt group:ffdhe2048 -out dh.key");
  CHECK_THAT(errorOf(PrivateKey::parse(shop.run("cat dh.key"))), Mentions("dhKeyAgreement"));

  shop.run("openssl genpkey -algorithm RSA -pkeyopt rsa_keygen_bits:1024 -pkeyopt "
           "rsa_keygen_pubexp:0x1000000000000000000000001 -out slow.key");
  const auto slow = shop.certify("slow", asCa);
  const auto leaf = shop.certify("leaf", asServer, "slow");
  CHECK_FALSE(leaf.issuedBy(slow));
  CHECK_THAT(errorOf(verifyServer({leaf}, {slow}, "hook.shop.svc", today())), Mentions("public key"));
}

TEST_CASE("at most 100 issuers of one name are tried, and first the one that the key identifier names") {
  const Workshop shop;
  const auto root = shop.certify("root", asCa + "-set_serial 0x5a5a5a5a5a -addext subjectKeyIdentifier=hash");
  const auto named = shop.certify("named", asServer + "-addext authorityKeyIdentifier=keyid", "root");
  const auto unnamed = shop.certify("unnamed", asServer + "-addext authorityKeyIdentifier=none", "root");
  const auto namesake = shop.certify(
      "namesake", asCa + "-subj /CN=root -days 90 -set_serial 0x5a5a5a5a5a -addext subjectKeyIdentifier=hash");
  Certificates roots{root};
  for (int count = 1; count <= maxSignatureChecks; ++count) {
    roots.insert(roots.begin(), patched(namesake, "ZZZZZ", fmt::format("{:05}", count)));
    if (count >= maxSignatureChecks - 1) {
      const bool withinLimit = count < maxSignatureChecks;
      CHECK(anchorsOf({unnamed}, roots).empty() != withinLimit);
      CHECK(orderChain(roots, unnamed).size() == (withinLimit ? 2 : 1));
      CHECK_THAT(errorOf(verifyServer({unnamed}, roots, "hook.shop.svc", today())),
                 Mentions(withinLimit ? "no error" : "gives up after 100"));
    }
  }
  CHECK(anchorsOf({named}, roots) == Certificates{root});
  CHECK(orderChain(roots, named) == Certificates{named, root});
  CHECK(verifyServer({named}, roots, "hook.shop.svc", today()).has_value());
}

TEST_CASE("files that a Go server cannot serve are refused with the cause and the remedy") {
  const Workshop shop;
  shop.certify("root", asCa);
  shop.certify("issuer", asCa, "root");
  shop.certify("odd", asCa + "-set_serial -1");
  shop.certify("leaf", asServer + "-days 1", "issuer");
  shop.run("mv leaf.crt old.crt");
  shop.certify("leaf", asServer, "issuer");
  struct Row {
    const char* certificates;
    const char* key;
    std::string cause;
  };
  for (const auto& [certificates, key, cause] : std::vector<Row>{
           {"cat leaf.crt issuer.crt", "cat leaf.key", ""},
           {"cat leaf.key leaf.crt root.crt issuer.crt", "cat leaf.crt leaf.key", ""},
           {"sed '1a Note: a' leaf.crt", "sed 's/PRIVATE/RSA PRIVATE/' leaf.key", ""},
           {"cat leaf.crt issuer.crt; sed 's/^/ /' root.crt", "openssl ec -in leaf.key", ""},
           {"cat issuer.crt leaf.crt", "cat leaf.key", "tls.crt in the wrong order"},
           {"cat old.crt leaf.crt", "cat leaf.key", "tls.crt in the wrong order"},
           {"printf '\\357\\273\\277'; cat leaf.crt issuer.crt", "cat leaf.key", "skips certificate \"leaf\""},
           {"cat leaf.crt; sed 's/^/ /' issuer.crt", "cat leaf.key", "skips certificate \"issuer\""},
           {"openssl x509 -in leaf.crt -outform DER", "cat leaf.key", "not DER"},
           {"cat leaf.crt odd.crt", "cat leaf.key", "\"odd\" has a negative serial"},
           {"cat leaf.crt; sed 3d root.crt", "cat leaf.key", "damaged certificate, number 2"},
           {"echo", "cat leaf.key", "has a tls.crt that is empty"},
           {"cat leaf.crt", "sed 's/PRIVATE KEY/KEY/' leaf.key", "tls.key that is not in a form"},
           {"cat leaf.crt", "openssl pkey -in leaf.key -outform DER", "tls.key that is not in a form"},
           {"cat leaf.crt", "openssl ec -in leaf.key -param_enc explicit", "curve is spelled out"},
           {"cat leaf.crt", "openssl pkey -in root.key -aes128 -passout pass:word; cat leaf.key", "starts with a key"},
           {"cat leaf.crt", "cat root.key leaf.key", "not the key of any certificate"}}) {
    INFO(certificates << " | " << key);
    const auto found = whyGoCannotServe(shop.run(certificates), shop.run(key));
    CHECK_THAT(found, Mentions(cause));
    CHECK(found.empty() == cause.empty());
  }
  const auto repaired =
      shop.run("openssl ec -in leaf.key -param_enc explicit | openssl pkey -ec_param_enc named_curve");
  CHECK(whyGoCannotServe(shop.run("cat leaf.crt"), repaired).empty());
}
