#include "cli/doctor/owner.hpp"

#include "base/text.hpp"
#include "cli/terminal/output.hpp"
#include "kube/resource.hpp"

namespace certkeeper::doctor {
namespace {

constexpr auto openShiftServiceCa = "OpenShift's service CA";

std::string annotationOf(const Json& object, const char* key) {
  return stringAt(object, {"metadata", "annotations", key});
}

std::string labelOf(const Json& object, const char* key) { return stringAt(object, {"metadata", "labels", key}); }

std::string describeCommand(const std::string& ns, const std::string& object, std::string_view advice) {
  return fmt::format("kubectl describe {}{}  # {}", ns.empty() ? "" : "-n " + terminal::shellWord(ns) + " ",
                     terminal::shellWord(object), advice);
}

SecretOwner certManager(const std::string& ns, const std::string& certificate) {
  return {"cert-manager's Certificate " + quote(certificate),
          describeCommand(ns, "certificates.cert-manager.io/" + certificate,
                          "then correct the Certificate, or renew it with cmctl renew")};
}

SecretOwner certkeeperWith(const std::string& ns, std::string_view flag, const std::string& secret) {
  return {"certkeeper",
          fmt::format(
              "certkeeper status -n {} {} {}  # then check that the certkeeper which issued the certificate is running",
              terminal::shellWord(ns), flag, terminal::shellWord(secret))};
}

} // namespace

std::optional<SecretOwner> ownerOfSecret(const Json& secret) {
  const auto ns = kube::namespaceOf(secret);
  const auto name = kube::nameOf(secret);
  const auto ownedBy = [&](std::string owner, std::string_view advice) {
    return SecretOwner{std::move(owner), describeCommand(ns, "secret/" + name, advice)};
  };
  if (labelOf(secret, "certkeeper.dev/managed") == "true") {
    return certkeeperWith(ns, "--tls-secret", name);
  }
  if (const auto certificate = annotationOf(secret, "cert-manager.io/certificate-name"); !certificate.empty()) {
    return certManager(ns, certificate);
  }
  if (!annotationOf(secret, "service.beta.openshift.io/originating-service-name").empty() ||
      !annotationOf(secret, "service.alpha.openshift.io/originating-service-name").empty()) {
    return ownedBy(openShiftServiceCa, "then delete the Secret; the service CA recreates it, if it is running");
  }
  if (const auto& references = itemsAt(secret, {"metadata", "ownerReferences"}); !references.empty()) {
    const auto& reference = references.front();
    return ownedBy(fmt::format("the {} {}", shorten(printable(stringAt(reference, {"kind"})), 64),
                               quote(stringAt(reference, {"name"}))),
                   "then have the Secret's owner renew it, or stop that controller and take the Secret over with "
                   "certkeeper run --adopt");
  }
  constexpr auto changeTheSource = "then renew the certificate in the chart or repository that deploys this Secret, or "
                                   "remove it there and take it over with certkeeper run --adopt";
  if (const auto release = annotationOf(secret, "meta.helm.sh/release-name"); !release.empty()) {
    return ownedBy("the Helm release " + quote(release), changeTheSource);
  }
  if (labelOf(secret, "app.kubernetes.io/managed-by") == "Helm") {
    return ownedBy("a Helm chart", changeTheSource);
  }
  if (!annotationOf(secret, "argocd.argoproj.io/tracking-id").empty()) {
    return ownedBy("Argo CD", changeTheSource);
  }
  if (!labelOf(secret, "kustomize.toolkit.fluxcd.io/name").empty()) {
    return ownedBy("Flux", changeTheSource);
  }
  return std::nullopt;
}

SecretOwner ownerOfCertificate(const std::string& ns, const std::string& name, bool keptByUs) {
  if (!keptByUs) {
    return certManager(ns, name);
  }
  return {"certkeeper, for the Certificate " + quote(name),
          fmt::format("certkeeper status -n {} {}  # then check that the operator is running; certkeeper rotate issues "
                      "a new certificate",
                      terminal::shellWord(ns), terminal::shellWord(name))};
}

std::optional<SecretOwner> ownerOfBundle(const Json& object, const std::string& objectName) {
  if (const auto source = split(annotationOf(object, "cert-manager.io/inject-ca-from"), '/'); source.size() == 2) {
    return certManager(source[0], source[1]);
  }
  constexpr auto advice = "the annotations say where the CA comes from; renew the certificate there";
  if (!annotationOf(object, "cert-manager.io/inject-ca-from-secret").empty()) {
    return SecretOwner{"cert-manager's CA injector", describeCommand("", objectName, advice)};
  }
  if (annotationOf(object, "service.beta.openshift.io/inject-cabundle") == "true") {
    return SecretOwner{openShiftServiceCa, describeCommand("", objectName, advice)};
  }
  return std::nullopt;
}

std::optional<SecretOwner> ownerOfCa(std::string_view caSecret) {
  const auto parts = split(caSecret, '/');
  return parts.size() == 2 ? std::optional(certkeeperWith(parts[0], "--ca-secret", parts[1])) : std::nullopt;
}

} // namespace certkeeper::doctor
