#include "pki/constraint_text.hpp"
#include "pki/verify.hpp"
#include "support/certificates.hpp"

namespace certkeeper::pki {
namespace {

using namespace fixtures;

Profile fullProfile() {
  return {.subject = makeSubject({.commonName = "Zoë", .organizations = {"a", "b"}, .countries = {"DE"}}),
          .names = {{"a.example"}, {"10.0.0.1", "fd00::1"}, {"zoe@a.example"}, {"spiffe://a.example/zoe"}},
          .otherNames = {{"1.3.6.1.4.1.311.20.2.3", "zoe@corp"}},
          .keyUsages = {KeyUsage::DigitalSignature, KeyUsage::CertSign, KeyUsage::DecipherOnly},
          .extendedUsages = {ExtendedUsage::ClientAuth, ExtendedUsage::IpsecUser, ExtendedUsage::NetscapeSgc},
          .isCa = true,
          .nameConstraints = {valueOf(parseSubtrees({"example", "10.1.2.3/8", "uri:.example"})),
                              valueOf(parseSubtrees({"email:b.example", "fd00::/9"}))}};
}

std::string describedByOpenssl(const Certificate& certificate) {
  const Workshop shop;
  shop.write("it.crt", certificate.pem());
  return shop.run("openssl x509 -in it.crt -noout -text -nameopt utf8,sep_comma_plus");
}

} // namespace

TEST_CASE("a certificate says all that its profile does") {
  const auto key = PrivateKey::generate(KeyAlgorithm::EcdsaP521);
  auto profile = fullProfile();
  CHECK(valueOf(issueSelfSigned(profile, key, epoch, epoch + 1h)).profile() == profile);

  profile.nameConstraintsAreCritical = true;
  profile.crlDistributionPoints = {"http://a.example/crl"};
  profile.ocspServers = {"http://a.example/ocsp"};
  profile.issuingCertificateUrls = {"http://a.example/ca"};
  profile.backdatedBy = 0s;
  const auto certificate = valueOf(issueSelfSigned(profile, key, epoch, epoch + 1h));
  CHECK((certificate.isSelfSigned() && certificate.notBefore() == epoch));
  const auto text = describedByOpenssl(certificate);
  for (const auto* expected :
       {"Subject: C=DE,O=a+O=b,CN=Zoë", "ecdsa-with-SHA512", "CA:TRUE\n",
        "Digital Signature, Certificate Sign, Decipher Only",
        "TLS Web Client Authentication, IPSec User, Netscape Server Gated Crypto", "DNS:a.example, email:zoe@a.example",
        "URI:spiffe://a.example/zoe", "UPN:", "zoe@corp", "Name Constraints: critical", "IP:10.0.0.0/255.0.0.0",
        "URI:.example", "email:b.example", "URI:http://a.example/crl", "OCSP - URI:http://a.example/ocsp",
        "CA Issuers - URI:http://a.example/ca", "Authority Key Identifier"}) {
    CHECK_THAT(text, Mentions(expected));
  }
}

TEST_CASE("a self-signed leaf without a subject has critical names, and verifies beside its predecessor") {
  const Profile profile{.names = {.dnsNames = {"hook.shop.svc"}}};
  const auto make = [&profile] {
    return valueOf(issueSelfSigned(profile, PrivateKey::generate(KeyAlgorithm::EcdsaP256), today() - 1h, today() + 9h));
  };
  const auto old = make();
  const auto next = make();
  const auto text = describedByOpenssl(next);
  CHECK_THAT(text, Mentions("Alternative Name: critical") && !Mentions("Key Usage"));
  CHECK(verifyServer({next}, {old, next}, "hook.shop.svc", today()).has_value());
  const Workshop shop;
  shop.write("bundle", old.pem() + next.pem());
  shop.write("old", old.pem());
  shop.write("next", next.pem());
  CHECK(shop.run("openssl verify -CAfile bundle old next") == "old: OK\nnext: OK\n");
}

TEST_CASE("a profile that no certificate can hold is refused by its value") {
  const std::vector<std::pair<Profile, std::string>> rows{
      {Profile(), "neither a subject nor"},
      {{.subject = {{{"2.5.4.3", "\xFF"}}}}, "is not a valid UTF-8"},
      {{.otherNames = {{"1.40", "a"}}}, "\"1.40\" is not a valid object identifier"},
      {{.names = {.dnsNames = {"bü.example"}}}, "is not a valid DNS name"},
      {{.names = {.emailAddresses = {"Zoe <z@a>"}}}, "is not a valid email address"},
      {{.names = {.uris = {"https://a/%zz"}}}, "is not a valid URI"},
      {{.names = {.dnsNames = {"a"}}, .nameConstraints = {.excluded = {.uris = {"10.0.0.1"}}}},
       "is not a valid domain"},
      {{.names = {.dnsNames = {"a"}}, .ocspServers = {"a b"}}, "is not a valid URL"},
  };
  const auto key = PrivateKey::generate(KeyAlgorithm::Ed25519);
  for (const auto& [profile, cause] : rows) {
    CHECK_THAT(errorOf(issueSelfSigned(profile, key, epoch, epoch + 1h)), Mentions(cause));
  }
}

TEST_CASE("a chain is judged for the usage that it is to have") {
  const Workshop shop;
  const auto ca = shop.makeSigner("clients", asCa + "-addext extendedKeyUsage=clientAuth");
  const Profile client{.subject = makeSubject({.commonName = "web"}), .extendedUsages = {ExtendedUsage::ClientAuth}};
  auto peer = client;
  peer.extendedUsages.insert(ExtendedUsage::ServerAuth);
  CHECK(checkSigner({ca.certificate}, client, today()).has_value());
  CHECK_THAT(errorOf(checkSigner({ca.certificate}, peer, today())), Mentions("without serverAuth"));

  const auto key = PrivateKey::generate(KeyAlgorithm::EcdsaP256);
  const auto leaf = valueOf(issue(client, key, ca.certificate, ca.key, today(), today() + 1h));
  CHECK(verifyClient({leaf}, {ca.certificate}, today()).has_value());
  const auto ours = makeCa();
  CHECK_THAT(errorOf(verifyClient({makeLeaf(ours)}, {ours.certificate}, epoch)), Mentions("without clientAuth"));
}

TEST_CASE("a key is written in each encoding as openssl writes it") {
  const Workshop shop;
  const auto algorithm = GENERATE(KeyAlgorithm::EcdsaP521, KeyAlgorithm::Ed25519, *rsaAlgorithm(2056));
  const auto key = PrivateKey::generate(algorithm);
  CHECK(key.algorithm() == algorithm);
  shop.write("key", key.pem(KeyEncoding::Pkcs1));
  CHECK(shop.run("openssl pkey -in key") == key.pem());
  CHECK(shop.run(algorithm == KeyAlgorithm::Ed25519 ? "openssl pkey -in key" : "openssl pkey -in key -traditional") ==
        key.pem(KeyEncoding::Pkcs1));
  CHECK((!rsaAlgorithm(2047) && !rsaAlgorithm(8193) && name(*rsaAlgorithm(8192)) == "rsa-8192"));
}

TEST_CASE("a subject is read from its text form") {
  const auto [text, plain] = GENERATE(table<std::string, std::string>({
      {"", ""},
      {" cn = a b , O=x;dc=org", "CN=a b,O=x,DC=org"},
      {R"(CN=a\,b\+c+UID=7,OU=\ x\ )", R"(CN=a\,b\+c+UID=7,OU=\ x\ )"},
      {R"(CN=Zo\C3\AB=1,L=)", R"(CN=Zoë\=1,L=)"},
      {"2.5.4.3=#0C0161,1.2.840.113549.1.9.1=a@b", "CN=a,1.2.840.113549.1.9.1=a@b"},
  }));
  CHECK(formatSubject(valueOf(parseSubject(text))) == plain);
  CHECK(valueOf(parseSubject("CN=a,O=b")) == makeSubject({.commonName = "a", .organizations = {"b"}}));
}

TEST_CASE("a malformed subject is refused with its cause") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {"CN=a,", "is not TYPE=VALUE"},
      {"O=Acme, Inc.", "write a comma"},
      {"EMAIL=a@b", "\"EMAIL\" is not a known attribute"},
      {"1.02=a", "is not a known attribute"},
      {"CN=a\\", "backslash"},
      {"CN=\\FF", "not UTF-8"},
      {"CN=#0C02", "hex form"},
      {"CN=" + std::string(9000, 'a'), "at most 8192 bytes"},
  }));
  CHECK_THAT(errorOf(parseSubject(text)), Mentions(cause));
}

} // namespace certkeeper::pki
