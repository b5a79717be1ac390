#include "cluster.hpp"
#include "support/certificates.hpp"

using namespace certkeeper;
using namespace certkeeper::rotation;
using namespace certkeeper::rotation::fixtures;

namespace {

/// Files that the openssl command made, as another tool or the user would have.
const StringMap& foreignFiles() {
  static const auto files = [] {
    using pki::fixtures::asCa, pki::fixtures::asServer;
    const pki::fixtures::Workshop workshop;
    workshop.certify("root", asCa + "-set_serial 0");
    workshop.run("cp root.key renewed.key");
    workshop.certify("renewed", asCa + "-subj /CN=root -days 60");
    workshop.certify("middle", asCa, "root");
    workshop.certify("other", asCa);
    workshop.certify("narrow", asCa + "-addext 'nameConstraints=permitted;DNS:example.com'");
    workshop.certify("leaf", asServer + "-set_serial 1", "root");
    StringMap all;
    for (const std::string name : {"root", "renewed", "middle", "other", "narrow", "leaf"}) {
      all[name + ".crt"] = workshop.run("cat " + name + ".crt");
      all[name + ".key"] = workshop.run("cat " + name + ".key");
    }
    all["encrypted.key"] = workshop.run("openssl pkey -in root.key -aes128 -passout pass:secret");
    return all;
  }();
  return files;
}

const std::string& file(std::string_view name) { return foreignFiles().find(name)->second; }

SecretData theirs(StringMap data) { return {"Opaque", false, {}, std::move(data)}; }
SecretData pairOf(const std::string& name) {
  return theirs({{"tls.crt", file(name + ".crt")}, {"tls.key", file(name + ".key")}});
}

struct Existing : Cluster {
  Existing() { now = pki::fixtures::today(); }
};

} // namespace

TEST_CASE_METHOD(Existing, "another tool's Secrets are adopted without a failed call") {
  settings.adopt = "all";
  bundle() = file("root.crt");
  tls = pairOf("leaf");
  SECTION("Kyverno") {
    ca = pairOf("root");
    SECTION("with one CA") {}
    SECTION("with a renewed CA after the first") { ca->data["tls.crt"] += file("renewed.crt"); }
    SECTION("of an old version") { ca = theirs({{"rootCA.crt", file("root.crt")}, {"tls.key", file("root.key")}}); }
    CHECK_THAT(pass(), Mentions("ca Adopted"));
  }
  SECTION("cert-controller") {
    tls->data.insert({{"ca.crt", file("root.crt")}, {"ca.key", file("root.key")}});
    CHECK_THAT(pass(), Mentions("ca Adopted"));
  }
  SECTION("a CA Secret with ca.crt and ca.key") {
    ca = theirs({{"ca.crt", file("root.crt")}, {"ca.key", file("root.key")}});
    CHECK_THAT(pass(), Mentions("ca Adopted"));
    CHECK(ca->data.at("previous.key") == file("root.key"));
  }
  SECTION("kube-webhook-certgen") {
    tls = theirs({{"ca", file("root.crt")}, {"cert", file("leaf.crt")}, {"key", file("leaf.key")}});
    CHECK(pass().empty());
    CHECK_THAT(notice(last, "SecretUnreadable"), Mentions("--secret-keys"));
    settings.secretKeys = "cert=cert,key=key,ca=ca";
    CHECK(pass() == "ca Missing, target TrustMissing");
  }
  SECTION("Helm's genCA") { CHECK(pass() == "ca Missing, target TrustMissing"); }

  // Their CA, which has 30 days left, is due at once.
  CHECK_THAT(passAfter(2min), Mentions("leaf "));
  CHECK((last.sound && !last.switchPending && ca->managed && tls->managed));
  CHECK_FALSE(tls->data.contains("ca.key"));
  const auto stored = *pki::parseCertificates(tls->data.at(spec().keys.bundle));
  CHECK(pki::verifyServer(*pki::parseCertificates(file("leaf.crt")), stored, host, now).has_value());
  CHECK(passAfter(1h).empty());
  passAfter(61 * day);
  CHECK(trusted().size() == 1);
}

TEST_CASE_METHOD(Existing, "an adopted CA that is not due goes on signing") {
  settings = {.service = "hook", .caValidity = "30d", .tlsValidity = "10d", .adopt = "all"};
  bundle() = file("root.crt");
  tls = pairOf("leaf");
  tls->data.insert({{"ca.crt", file("root.crt")}, {"ca.key", file("root.key")}});
  CHECK(pass() == "ca Adopted, leaf Adopted, ca RecordsChanged");
  CHECK(bundle() == file("root.crt"));
  CHECK(ca->data.at("tls.key") == file("root.key"));
  CHECK_FALSE(tls->data.contains("ca.key"));
}

TEST_CASE_METHOD(Existing, "adoption drops no CA key that is stored nowhere else") {
  settings.adopt = "tls";
  bundle() = file("root.crt");
  ca = pairOf("other");
  tls = pairOf("leaf");
  tls->data.insert({{"ca.crt", file("root.crt")}, {"ca.key", file("root.key")}});
  pass();
  CHECK_THAT(passAfter(2min), Mentions("leaf Adopted"));
  CHECK(tls->data.at("ca.key") == file("root.key"));
  CHECK_THAT(notice(last, "StrayCaKey"), Mentions("shop/hook-tls"));
}

TEST_CASE_METHOD(Existing, "adoption leaves alone what it does not understand") {
  settings.adopt = "all";
  SECTION("a CA's key under an unknown name") {
    ca = theirs({{"ca-cert.pem", file("root.crt")}, {"ca-key.pem", file("root.key")}});
    CHECK(pass().empty());
    CHECK_THAT(notice(last, "CaUnusable"), Mentions("no tls.crt, only ca-cert.pem, ca-key.pem"));
  }
  SECTION("a Secret of another type") {
    (GENERATE(true, false) ? ca : tls) =
        SecretData{"kubernetes.io/dockerconfigjson", false, {}, {{".dockerconfigjson", "{}"}}};
    CHECK(pass().empty());
    CHECK_THAT(notice(last, "SecretUnreadable"), Mentions("dockerconfigjson"));
  }
}

TEST_CASE_METHOD(Existing, "a name that the user's leaf lacks does not stop the webhooks that it serves") {
  settings.dnsNames = {"more.example.com"};
  tls = pairOf("leaf");
  tls->data["ca.crt"] = file("root.crt");
  configs.push_back({"more", {.host = "more.example.com"}});
  const auto planned = plan(spec(), observed().facts, now);
  CHECK((planned.usable && !planned.sound && planned.step));
  CHECK_THAT(notice(planned, "TargetMismatch"), Mentions("shop/hook-tls") && Mentions("more.example.com"));
}

TEST_CASE_METHOD(Existing, "the user's intermediate is served with the leaf, however its files were saved") {
  const std::vector<std::string (*)(const std::string&)> manglings{
      [](const std::string& text) { return text; },
      [](const std::string& text) { return "\xEF\xBB\xBF" + join(split(text, '\n'), "\r\n"); },
      [](const std::string& text) { return "Bag Attributes\n  " + join(split(text, '\n'), "\n  ") + "\nend"; },
      [](const std::string& text) { return encodeBase64(text); },
  };
  const auto mangle = manglings[GENERATE(0, 1, 2, 3)];
  const auto [chainText, rootText] = GENERATE(std::pair(file("middle.crt"), file("root.crt")),
                                              std::pair(file("middle.crt") + file("root.crt"), std::string()),
                                              std::pair(file("root.crt") + file("middle.crt"), std::string()));
  ca = theirs({{"tls.crt", mangle(chainText)}, {"tls.key", mangle(file("middle.key"))}, {"ca.crt", mangle(rootText)}});
  CHECK(pass() == "target TrustMissing, leaf Missing");
  CHECK(bundle() == file("root.crt"));
  REQUIRE(chain().size() == 2);
  CHECK(chain().back().pem() == file("middle.crt"));
  CHECK(pki::verifyServer(chain(), trusted(), host, now).has_value());
  CHECK(passAfter(29 * day).empty());
}

TEST_CASE_METHOD(Existing, "a CA that cannot sign is refused with the cause, and nothing is written") {
  const auto [certificate, key, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"leaf.crt", "leaf.key", "CA"},
      {"root.crt", "other.key", "is not the key of"},
      {"root.crt", "encrypted.key", "encrypted"},
      {"narrow.crt", "narrow.key", "hook.shop.svc"},
  }));
  settings.adopt = GENERATE("", "all");
  ca = theirs({{"tls.crt", file(certificate)}, {"tls.key", file(key)}});
  CHECK(pass().empty());
  const auto message = notice(last, "CaUnusable");
  CHECK_THAT(message.substr(0, message.find(". This certificate does not own")),
             Mentions("shop/hook-ca") && Mentions(cause));
}

TEST_CASE_METHOD(Existing, "the user's CA, applied over ours, is rotated to and never written") {
  pass();
  ca->data["tls.crt"] = file("other.crt");
  ca->data["tls.key"] = file("other.key");
  CHECK(pass() == "target TrustMissing, tls BundleChanged");
  CHECK(passAfter(2min) == "leaf SignerChanged");
  ca.reset();
  CHECK(pass().empty());
  CHECK(notice(last, "WaitingForCa") != "none");
}

TEST_CASE_METHOD(Existing, "our leaf under the user's CA is still ours after a change of keys is rolled back") {
  ca = pairOf("root");
  pass();
  settings.secretKeys = "cert=cert,key=key,ca=ca";
  CHECK(pass() == "leaf Unreadable");
  settings.secretKeys.clear();
  CHECK(pass() == "tls RecordsChanged");
  CHECK_FALSE(last.leaf->external);
}

TEST_CASE_METHOD(Existing, "the user's leaf is checked, and its CA injected") {
  tls = pairOf("leaf");
  CHECK(pass().empty());
  CHECK(notice(last, "UnknownCa") != "none");
  tls->data["ca.crt"] = file("root.crt");
  CHECK(pass() == "target TrustMissing");
  CHECK(last.sound);
  tls->data["tls.key"] = file("other.key");
  CHECK(pass().empty());
  CHECK_THAT(notice(last, "LeafUnusable"), Mentions("is not the key of"));
}
