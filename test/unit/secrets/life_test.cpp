#include "cluster.hpp"

using namespace certkeeper;
using namespace certkeeper::rotation;
using namespace certkeeper::rotation::fixtures;

TEST_CASE_METHOD(Cluster, "a first start takes three writes") {
  if (GENERATE(false, true)) {
    ca = tls = SecretData{"Opaque", false, {}, {{"tls.crt", "\n"}, {"note", "kept"}}};
  }
  CHECK(pass() == "ca Missing, target TrustMissing, leaf Missing");
  CHECK(last.sound);
  CHECK(pki::verifyServer(chain(), trusted(), host, now).has_value());
  CHECK(tls->data.at("ca.crt") == bundle());
  CHECK(storedSettings(*tls)->service == "hook");
  CHECK(passAfter(99 * day).empty());
}

TEST_CASE_METHOD(Cluster, "three years pass from deadline to deadline without a failed call") {
  std::vector<std::string> passes;
  for (pass(); now < start + 3 * 365 * day;) {
    passes.push_back(passAfter(last.next->at - now));
    REQUIRE(last.sound);
    REQUIRE(passes.size() < 50);
  }
  passes.resize(5);
  CHECK(passes == std::vector<std::string>{"leaf Due", "leaf Due", "ca Due, target TrustMissing, tls BundleChanged",
                                           "leaf SignerChanged, ca SwitchDone", "leaf Due"});
  CHECK(trusted().size() <= 2);
}

TEST_CASE_METHOD(Cluster, "damage to our Secrets is mended without a failed call") {
  pass();
  now += day;
  SECTION("both are lost") {
    ca = tls = std::nullopt;
    CHECK(pass() == "ca Missing, target TrustMissing");
    CHECK(passAfter(2s) == "leaf Missing, ca RecordsChanged");
    CHECK(trusted().size() == 2);
  }
  SECTION("the CA's key is corrupt") {
    ca->data["tls.key"] = "junk";
    CHECK(pass() == "ca Unreadable, target TrustMissing, tls BundleChanged");
    CHECK(passAfter(2min) == "leaf SignerChanged, ca RecordsChanged");
  }
  SECTION("the leaf is in a shape that servers cannot load") {
    const auto* key = GENERATE("tls.crt", "tls.key");
    tls->data[key] = encodeBase64(tls->data[key]);
    CHECK(pass() == "leaf Unreadable");
  }
  SECTION("the records are gone") {
    ca->state.reset();
    tls->state = decodeState("{");
    CHECK(pass() == "tls RecordsChanged, ca RecordsChanged");
  }
  SECTION("the bundle holds junk, and a duplicate") {
    bundle() = "junk\n" + bundle() + bundle();
    CHECK(pass() == "target Junk");
  }
  CHECK(last.sound);
  CHECK(passAfter(day).empty());
}

TEST_CASE_METHOD(Cluster, "a change of settings reissues the leaf once") {
  pass();
  settings.dnsNames = {"extra.example"};
  CHECK(pass() == "leaf MissingName");
  settings.dnsNames.clear();
  CHECK(pass().empty());
  settings.tlsValidity = "30d";
  CHECK(pass() == "leaf ValidityChanged");
  CHECK(chain().front().covers("extra.example"));
  tls->annotations[rotateLeafAnnotation] = "now";
  CHECK(pass() == "leaf Requested, ca RecordsChanged");
  CHECK_FALSE(chain().front().covers("extra.example"));
}

TEST_CASE_METHOD(Cluster, "a Secret of a newer format is left alone") {
  pass();
  tls->state = decodeState(R"({"version":2})");
  CHECK(passAfter(200 * day).empty());
  CHECK_THAT(notice(last, "SecretUnreadable"), Mentions("a newer certkeeper in format 2"));
}

TEST_CASE_METHOD(Cluster, "a target that we cannot serve is named, and left alone") {
  SECTION("it calls another name") {
    configs.front().destination.host = "other.shop.svc";
    CHECK_THAT(pass(), !Mentions("target"));
    CHECK_THAT(notice(last, "TargetMismatch"),
               Mentions("calls other.shop.svc, but the certificate is for hook.shop.svc"));
  }
  SECTION("its bundle is past the limit") {
    bundle().assign(pki::maxFileBytes + 1, 'x');
    CHECK(observed().facts.targets.front().misconfigured);
  }
}
