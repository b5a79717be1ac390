#include "support/facts.hpp"

using namespace certkeeper;
using namespace certkeeper::rotation;
using namespace certkeeper::rotation::fixtures;

TEST_CASE_METHOD(Facts, "the user's CA signs, and is never written") {
  seen.ca.owner = Owner::User;
  seen.tls.externalSigner = true;
  CHECK(next() == "nothing");
  CHECK(planned().ca->external);
  SECTION("not on request") {
    seen.requests = {{Request::Kind::Ca, "a"}};
    CHECK(next() == "nothing");
    CHECK_THAT(notice(planned(), "RequestRefused"), Mentions("shop/hook-ca"));
  }
  SECTION("not near its end") {
    now = start + 360 * day;
    seen.tls.leaf->notAfter = start + 365 * day;
    CHECK(next() == "nothing");
    CHECK_THAT(notice(planned(), "CaExpiring"), Mentions("2031-01-01T00:00:00Z"));
  }
  SECTION("not when it cannot sign") {
    seen.ca.defect = "it is not a CA";
    CHECK(next() == "nothing");
    CHECK_THAT(notice(planned(), "CaUnusable"), Mentions("shop/hook-ca cannot sign: it is not a CA"));
    CHECK(planned().sound);
  }
  SECTION("not when it is gone") {
    seen.ca = {};
    CHECK(next() == "nothing");
    CHECK_THAT(notice(planned(), "WaitingForCa"), Mentions("create it empty"));
    seen.ca.owner = Owner::Blank;
    CHECK(next() == "ca Missing");
    spec.externalCa = true;
    CHECK(next() == "nothing");
  }
  SECTION("its loss is no problem while another Certificate is about to issue it again") {
    seen.ca = {};
    spec.dialect = Dialect::CertManager;
    CHECK_THAT(notice(planned(), "WaitingForCa"), Mentions("shop/hook-ca does not exist") && Mentions("Certificate"));
    CHECK(planned().notices.at(0).severity == Notice::Severity::Problem);
    seen.caExpectedFrom = "certificate shop/root";
    CHECK(notice(planned(), "WaitingForCa") ==
          "waiting for certificate shop/root to issue the CA in secret shop/hook-ca");
    CHECK(planned().notices.at(0).severity == Notice::Severity::Info);
    CHECK(next() == "nothing");
  }
  SECTION("a swap follows rule 1") {
    seen.ca.signer = signerNamed("next", now);
    seen.available.insert("next");
    CHECK(next() == "target TrustMissing next old");
    enter("next", now);
    CHECK(next() == "nothing");
    holdFor("next", 2min);
    CHECK(next() == "leaf SignerChanged from next");
  }
  SECTION("so does a swap back to a retired CA") {
    finishRotation(1h);
    record("old").retired = true;
    seen.ca.signer = signerNamed("old");
    inTarget().front().heldFor = 1s;
    CHECK(next() == "tls RecordsChanged");
    holdFor("old", 2min);
    CHECK(next() == "leaf SignerChanged from old");
  }
}

TEST_CASE_METHOD(Facts, "the user's leaf has its CA injected, and no CA is made") {
  seen.ca = {};
  seen.tls.owner = Owner::User;
  seen.tls.published = {seen.tls.leaf->root};
  CHECK(next() == "nothing");
  CHECK((planned().sound && planned().leaf->external && !planned().leafPropagating));
  SECTION("a new CA joins the old one, and the files wait for it") {
    seen.tls.published = {seen.tls.leaf->root = signerNamed("next").root};
    seen.available.insert("next");
    CHECK(next() == "target TrustMissing next old");
    inTarget().push_back(trusted("next", 1min));
    CHECK(planned().leafPropagating);
  }
  SECTION("with its CA unknown, the targets are left") {
    seen.tls.published.clear();
    inTarget().clear();
    CHECK(next() == "nothing");
    CHECK_THAT(notice(planned(), "UnknownCa"), Mentions("ca.crt"));
    seen.deliveredUntil = now + 1h;
    CHECK(planned().leafPropagating);
    now += 1h;
    CHECK_FALSE(planned().leafPropagating);
  }
  SECTION("its end is announced") {
    now = start + 149 * day;
    CHECK_THAT(notice(planned(), "LeafExpiring"), Mentions("shop/hook-tls"));
    now += day;
    CHECK_THAT(notice(planned(), "LeafUnusable"), Mentions("not valid now"));
    CHECK(next() == "nothing");
  }
  SECTION("its issuer may delete and create it") {
    seen.memory = planned().memory;
    seen.tls = {};
    CHECK(next() == "nothing");
    seen.memory = planned().memory;
    now += 5s;
    CHECK(next() == "ca Missing");
  }
}

TEST_CASE_METHOD(Facts, "adoption keeps a CA whose key is at hand, and never overwrites a key that may be of use") {
  seen.ca.owner = seen.tls.owner = Owner::User;
  spec.adopt = Adoption::All;
  CHECK(step<WriteCa>().signer == WriteCa::SignerFrom::Stored);
  spec.adopt = Adoption::Tls;
  CHECK(next() == "leaf Adopted from old");

  spec.adopt = Adoption::All;
  seen.ca.signer.reset();
  seen.ca.defect = "its key is encrypted";
  CHECK(next() == "nothing");
  seen.ca.holdsKey = false;
  CHECK(step<WriteCa>().signer == WriteCa::SignerFrom::New);
  CHECK(step<WriteCa>().history.find("old")->leavesUntil == seen.tls.leaf->notAfter);
}

TEST_CASE_METHOD(Facts, "a leaf whose CA may be in an unreadable target is not adopted until that can be read") {
  spec.adopt = Adoption::All;
  record("old").activeSince.reset();
  seen.tls = {{.owner = Owner::User}, Leaf{.id = "theirs", .notBefore = start, .notAfter = start + 100 * day}};
  seen.targets.front() = {.name = "crd/widgets", .defect = "crd/widgets is forbidden"};
  CHECK(next() == "nothing");
  CHECK((planned().usable && planned().held));
  now = start + 75 * day;
  CHECK(next() == "leaf Adopted from old");
}

TEST_CASE_METHOD(Facts, "another certificate's CA is borrowed until its owner is overdue") {
  seen.ca.owner = Owner::OtherCertificate;
  seen.ca.ownersRenewBefore = 100 * day;
  now = start + 315 * day - 1ms;
  CHECK(next() == "leaf Expired from old");
  now += 1ms;
  CHECK(next() == "ca Adopted");
}

TEST_CASE_METHOD(Facts, "while a Secret cannot be read, only trust is mended") {
  finishRotation(1h);
  spec.retireAfter = 1s;
  seen.ca = {{.owner = Owner::Unknown, .defect = "is forbidden"}};
  CHECK(next() == "nothing");
  CHECK(notice(planned(), "SecretUnreadable") == "secret shop/hook-ca is forbidden");
  inTarget().clear();
  CHECK(next() == "target TrustMissing next old");
}
