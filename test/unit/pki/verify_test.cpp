#include "pki/verify.hpp"

#include "support/certificates.hpp"

using namespace certkeeper;
using namespace certkeeper::pki;
using namespace certkeeper::pki::fixtures;

TEST_CASE("a server is verified by name, time and authority") {
  const auto ca = makeCa();
  const auto stranger = makeCa().certificate;
  const auto leaf = makeLeaf(ca);
  const auto kindAt = [&](const Certificates& roots, const char* host, WallTime now) {
    const auto result = verifyServer({leaf, ca.certificate}, roots, host, now);
    return result ? std::nullopt : std::optional(result.error().kind);
  };
  CHECK(kindAt({stranger, ca.certificate}, "hook.shop.svc", leaf.notBefore()) == std::nullopt);
  CHECK(kindAt({ca.certificate}, "hook.shop.svc", leaf.notAfter()) == std::nullopt);
  CHECK(kindAt({leaf}, "hook.shop.svc", epoch) == std::nullopt);
  CHECK(kindAt({ca.certificate}, "hook.shop.svc", leaf.notAfter() + 1ms) == Fault::Kind::Expired);
  CHECK(kindAt({ca.certificate}, "hook.shop.svc", leaf.notBefore() - 1ms) == Fault::Kind::NotYetValid);
  CHECK(kindAt({ca.certificate}, "hook.shop", epoch) == Fault::Kind::NameMismatch);
  CHECK(kindAt({stranger}, "hook.shop.svc", epoch) == Fault::Kind::UnknownAuthority);
  CHECK(kindAt({}, "hook.shop.svc", epoch) == Fault::Kind::UnknownAuthority);
  CHECK(verifyServer({}, {stranger}, "hook.shop.svc", epoch).has_error());
}

TEST_CASE("any certificate of the bundle is an anchor, and the chain that lasts longest counts") {
  const Workshop shop;
  const auto shortRoot = shop.certify("root", asCa + "-days 1");
  const auto longRoot = shop.certify("root", asCa + "-days 10");
  const auto namesake = shop.certify("namesake", asCa + "-subj /CN=root");
  const auto issuer = shop.certify("issuer", asCa, "root");
  const auto leaf = shop.certify("leaf", asServer, "issuer");
  const auto* host = "hook.shop.svc";

  const auto verified = verifyServer({leaf, issuer}, {namesake, shortRoot, longRoot}, host, today());
  CHECK(valueOf(verified).chain == Certificates{leaf, issuer, longRoot});
  CHECK(valueOf(verified).expiry == longRoot.notAfter());
  CHECK(verifyServer({leaf}, {issuer}, host, today()).has_value());
  CHECK(verifyServer({leaf, issuer}, {shortRoot, longRoot}, host, today() + 48h).has_value());
  CHECK_THAT(errorOf(verifyServer({leaf, issuer}, {shortRoot}, host, today() + 48h)), Mentions("\"root\" expired"));
  CHECK_THAT(errorOf(verifyServer({leaf}, {longRoot}, host, today())), Mentions("unknown authority, \"CN=issuer\""));
  CHECK_THAT(errorOf(verifyServer({leaf, issuer}, {namesake}, host, today())), Mentions("authority, \"CN=root\""));
}

TEST_CASE("a leaf that Go refuses is refused with the cause") {
  const Workshop shop;
  const auto root = shop.certify("root", asCa);
  for (const auto& [options, cause] : std::vector<std::pair<std::string, std::string>>{
           {asServer + "-addext extendedKeyUsage=anyExtendedKeyUsage", "no error"},
           {"-subj /CN=hook.shop.svc", "no subject alternative name"},
           {asServer + "-addext extendedKeyUsage=clientAuth", "without serverAuth"},
           {asServer + "-sha1", "SHA1"},
           {asServer + "-set_serial -1", "negative serial"},
           {asServer + "-addext subjectKeyIdentifier=critical,hash", "critical subjectKeyIdentifier"},
           {asServer + "-addext 1.2.3.4=critical,ASN1:NULL", "critical 1.2.3.4"}}) {
    CHECK_THAT(errorOf(verifyServer({shop.certify("leaf", options, "root")}, {root}, "hook.shop.svc", today())),
               Mentions(cause));
  }
}

TEST_CASE("a signer is refused exactly when its leaves would be") {
  const Workshop shop;
  const auto constrained = asCa + "-addext 'nameConstraints=critical,";
  struct Row {
    std::string root;
    std::string issuer;
    std::string cause;
  };
  for (const auto& row : std::vector<Row>{
           {asCa, asCa, "no error"},
           {asCa + "-sha1", asCa, "no error"},
           {"", asCa, "no error"},
           {asCa, asCa + "-sha1", "\"issuer\" is signed with ecdsa-with-SHA1"},
           {asCa, "-addext basicConstraints=CA:FALSE", "\"issuer\" is not a CA"},
           {asServer, asCa, "\"root\" is not a CA"},
           {asCa, asCa + "-addext keyUsage=digitalSignature", "keyCertSign"},
           {asCa + "-addext extendedKeyUsage=clientAuth", asCa, "serverAuth"},
           {asCa + "-days 1", asCa, "\"root\" expired"},
           {"-addext basicConstraints=CA:TRUE,pathlen:0", asCa, "path length of 0"},
           {"-addext basicConstraints=CA:TRUE,pathlen:1", "-addext basicConstraints=CA:TRUE,pathlen:0", "no error"},
           {constrained + "permitted;DNS:.SVC,permitted;IP:10.0.0.0/255.0.0.0'", asCa, "no error"},
           {constrained + "permitted;DNS:shop.svc'", asCa, "exclude \"*.pods.svc\""},
           {constrained + "permitted;DNS:hop.svc,permitted;DNS:pods.svc'", asCa, "exclude \"hook.shop.svc\""},
           {asCa, constrained + "excluded;DNS:secret.pods.svc'", "exclude \"*.pods.svc\""},
           {asCa, constrained + "excluded;IP:10.0.0.0/255.255.0.0'", "exclude \"10.0.0.1\""},
           {asCa, constrained + "permitted;IP:10.1.0.0/255.255.0.0'", "exclude \"10.0.0.1\""},
           {asCa, constrained + "permitted;RID:1.2.3'", "does not understand"}}) {
    INFO(row.root << " | " << row.issuer);
    const auto now = today() + 48h;
    const auto root = shop.certify("root", row.root);
    const auto issuer = shop.makeSigner("issuer", row.issuer, "root");
    const auto leaf = makeLeaf(issuer, {"hook.shop.svc", "*.pods.svc"}, {"10.0.0.1"}, now);
    CHECK_THAT(errorOf(checkSigner({issuer.certificate, root}, leaf.dnsNames(), leaf.ipAddresses(), now)),
               Mentions(row.cause));
    CHECK_THAT(errorOf(verifyServer({leaf, issuer.certificate}, {root}, "hook.shop.svc", now)), Mentions(row.cause));
  }
}

TEST_CASE("a signer is judged by its time and its key") {
  const auto ca = makeCa().certificate;
  CHECK(checkSigner({ca}, {"a"}, {}, epoch - 2h).error().kind == Fault::Kind::NotYetValid);
  CHECK(checkSigner({ca}, {"a"}, {}, epoch + 1001h).error().kind == Fault::Kind::Expired);

  const Workshop shop;
  shop.run("openssl genrsa -out weak.key 512 && openssl genrsa -out strong.key 2048");
  CHECK_THAT(errorOf(checkSigner({shop.certify("weak", asCa)}, {"a"}, {}, today())), Mentions("512 bits"));
  const auto root = shop.certify("strong", asCa);
  const auto leaf =
      shop.certify("leaf", asServer + "-sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:-1", "strong");
  CHECK(verifyServer({leaf}, {root}, "hook.shop.svc", today()).has_value());
}
