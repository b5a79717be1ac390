#include "api/certmanager/injection.hpp"

#include "support/certificates.hpp"

namespace certkeeper::certmanager {

TEST_CASE("The first of the injector's annotations decides") {
  Json object;
  auto& annotations = object["metadata"]["annotations"];
  const auto source = [&object] { return pki::fixtures::valueOf(caSourceOf(object)); };
  annotations["certmanager.k8s.io/inject-ca-from"] = "shop/old";
  CHECK(source() == CaSource{});
  annotations[injectApiServerCaAnnotation] = "true";
  CHECK(source() == CaSource{CaSource::Kind::ApiServer});
  annotations[injectFromAnnotation] = "shop/web";
  CHECK(source() == CaSource{CaSource::Kind::Certificate, "shop", "web"});
  annotations[injectFromSecretAnnotation] = "shop/web-tls";
  CHECK(source() == CaSource{CaSource::Kind::Secret, "shop", "web-tls"});
  annotations[injectFromSecretAnnotation] = "web-tls";
  CHECK_THAT(pki::fixtures::errorOf(caSourceOf(object)), Mentions("NAMESPACE/NAME"));
}

TEST_CASE("A merge keeps the CAs that are there, and drops junk and expired ones") {
  using pki::fixtures::epoch;
  const auto brief = pki::fixtures::makeCa(epoch, 1h).certificate;
  const auto next = pki::fixtures::makeCa().certificate;
  const auto both = brief.pem() + next.pem();
  CHECK(mergeBundle(brief.pem(), {next}, epoch) == both);
  CHECK_FALSE(mergeBundle(both, {next, brief}, epoch));
  CHECK(mergeBundle(both, {next}, epoch + 2h) == next.pem());
  CHECK(mergeBundle("junk", {next}, epoch) == next.pem());
  CHECK_FALSE(mergeBundle(brief.pem(), {brief}, epoch + 2h));
}

} // namespace certkeeper::certmanager
