#include "rig.hpp"
#include "support/catch.hpp"

namespace certkeeper::reconcile::fixtures {

TEST_CASE("a leaf that ends with a shared CA waits for the owner, however long its own renewal window is") {
  Rig rig;
  auto owner = rig.settings;
  owner.caValidity = "30d";
  owner.tlsValidity = "20d";
  const api::Settings member{.service = "peer", .caSecret = "hook-ca"};
  const kube::ObjectRef peer{kube::resources::secret, "shop", "peer-tls"};
  const auto runAs = [&rig](const api::Settings& settings) {
    rig.settings = settings;
    rig.restart();
    rig.reconcile();
  };
  runAs(owner);
  runAs(member);
  const auto leaf = rig.dataOf(peer, "tls.crt");

  rig.loop.advance(std::chrono::days(21));
  runAs(owner);
  runAs(member);
  rig.reconcileAfter(1h);
  CHECK(valueOf(pki::parseCertificates(rig.dataOf(peer, "ca.crt"))).size() == 2);
  CHECK(rig.dataOf(peer, "tls.crt") == leaf);

  // The owner never commits, and the leaf must not expire for that.
  rig.reconcileAfter(std::chrono::days(5));
  CHECK(rig.dataOf(peer, "tls.crt") != leaf);
}

} // namespace certkeeper::reconcile::fixtures
