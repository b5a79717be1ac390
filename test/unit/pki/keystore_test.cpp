#include "pki/keystore.hpp"

#include "support/certificates.hpp"

namespace certkeeper::pki {
namespace {

using namespace fixtures;

/// A leaf, and a bundle as it is during a rotation.
struct KeystoreContents {
  Pair ca = makeCa();
  Certificates bundle{makeCa().certificate, ca.certificate};
  PrivateKey key = PrivateKey::generate(KeyAlgorithm::EcdsaP256);
  Certificate leaf = valueOf(issueLeaf(key, ca.certificate, ca.key, {"a"}, {}, epoch, epoch + 1h));
  Workshop shop;

  /// What the real keytool reads, with the lines that PEM has here.
  [[nodiscard]] std::string list(const std::string& file) const {
    return shop.run(keytool + " -list -rfc -storepass s3cret -keystore " + file + " | tr -d '\\r'");
  }
  /// Has keytool decrypt the key, which a listing does not.
  [[nodiscard]] std::string keyThroughKeytool(const std::string& file) const {
    return shop.run(keytool + " -importkeystore -noprompt -srcstorepass s3cret -srckeystore " + file +
                    " -deststorepass another -destkeystore copy.p12 && openssl pkcs12 -in copy.p12 -passin "
                    "pass:another -nocerts -noenc");
  }

  /// These options halve the time that Java takes to start.
  const std::string keytool = "keytool -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -J-Duser.language=en";
};

} // namespace

TEST_CASE_METHOD(KeystoreContents, "openssl reads PKCS#12 in each profile") {
  const auto [profile, cipher, mac] = GENERATE(table<Pkcs12Profile, std::string, std::string>({
      {Pkcs12Profile::LegacyRc2, "data: pbeWithSHA1And40BitRC2-CBC", "MAC: sha1"},
      {Pkcs12Profile::LegacyDes, "data: pbeWithSHA1And3-KeyTripleDES-CBC", "MAC: sha1"},
      {Pkcs12Profile::Modern2023, "data: PBES2, PBKDF2, AES-256-CBC", "MAC: sha256"},
      {Pkcs12Profile::Modern2026, "data: PBES2, PBKDF2, AES-256-CBC", "MAC: PBMAC1"},
  }));
  shop.write("store", pkcs12Keystore(key, {leaf, ca.certificate}, "sécret", profile));
  // OpenSSL checks a PBMAC1 only since 3.4.
  const std::string options = profile == Pkcs12Profile::Modern2026 ? "-nomacver" : "";
  const auto text = shop.run("openssl pkcs12 -legacy -info -noenc -in store -passin pass:sécret 2>&1 " + options);
  CHECK_THAT(text, Mentions(cipher) && Mentions(mac));
  CHECK_THAT(text, Mentions(key.pem()) && Mentions(leaf.pem()) && Mentions(ca.certificate.pem()));
}

TEST_CASE_METHOD(KeystoreContents, "a PBMAC1 is the HMAC of the contents under a key from PBKDF2") {
  shop.write("store", pkcs12Truststore(bundle, "sécret", Pkcs12Profile::Modern2026));
  // The file's OCTET STRINGs are the contents, the salt, the code, and a salt that is not used.
  const auto codes = shop.run(R"(set -- $(openssl asn1parse -inform DER -in store | sed -n 's/.*HEX DUMP\]://p') &&
    key=$(openssl kdf -keylen 32 -kdfopt digest:SHA256 -kdfopt pass:sécret -kdfopt hexsalt:$2 -kdfopt iter:2048 PBKDF2) &&
    echo $3 && echo $1 | basenc --base16 -d | openssl mac -digest SHA256 -macopt hexkey:$(echo $key | tr -d :) HMAC)");
  REQUIRE(codes.size() == 130);
  CHECK(codes.substr(0, 65) == codes.substr(65));
}

TEST_CASE_METHOD(KeystoreContents, "keytool reads PKCS#12, and trusts each CA of a truststore") {
  const auto profile = GENERATE(Pkcs12Profile::LegacyRc2, Pkcs12Profile::Modern2023);
  shop.write("key.p12", pkcs12Keystore(key, {leaf, ca.certificate}, "s3cret", profile));
  shop.write("trust.p12", pkcs12Truststore(bundle, "s3cret", profile));
  CHECK_THAT(list("key.p12"), Mentions("1 entry") && Mentions("chain length: 2") && Mentions(leaf.pem()));
  CHECK_THAT(keyThroughKeytool("key.p12"), Mentions(key.pem()));
  CHECK_THAT(list("trust.p12"), Mentions("2 entries") && Mentions("Alias name: ca-1") && Mentions("trustedCertEntry") &&
                                    Mentions(bundle[0].pem()) && Mentions(bundle[1].pem()));
}

TEST_CASE_METHOD(KeystoreContents, "keytool reads JKS, even if the key has the alias of a CA") {
  shop.write("key.jks", jksKeystore(key, {leaf}, "CA", bundle, "s3cret"));
  shop.write("trust.jks", jksTruststore(bundle, "s3cret"));
  CHECK_THAT(list("key.jks"), Mentions("type: JKS") && Mentions("3 entries") && Mentions("Alias name: ca\n") &&
                                  Mentions("Alias name: ca-2") && Mentions(leaf.pem()));
  CHECK_THAT(keyThroughKeytool("key.jks"), Mentions(key.pem()));
  CHECK_THAT(list("trust.jks"), Mentions("2 entries") && Mentions(bundle[0].pem()) && Mentions(bundle[1].pem()));
}

} // namespace certkeeper::pki
