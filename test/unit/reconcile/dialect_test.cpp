#include "base/file.hpp"
#include "reconcile/refusal.hpp"
#include "rig.hpp"

#include <filesystem>

namespace certkeeper::reconcile::fixtures {
namespace {

/// The rig's certificate, as one who uses this dialect would have declared it.
void restartInDialect(Rig& rig, rotation::Dialect dialect) {
  rig.restart();
  auto spec = rig.state->spec();
  spec.dialect = dialect;
  rig.state.emplace(std::move(spec));
}

/// Returns the text of the string literals in C++ code, except those in comments and in calls of `setting`.
std::string messagesInSource(const std::string& source) {
  std::string messages;
  for (const auto& line : split(source, '\n')) {
    bool quoted = false;
    for (std::size_t at = 0; at < line.size(); ++at) {
      const auto rest = std::string_view(line).substr(at);
      if (!quoted && (rest.starts_with("//") || rest.starts_with("setting("))) {
        break;
      }
      if (quoted) {
        messages += line[at];
      }
      quoted = quoted != (line[at] == '"');
      at += line[at] == '\\' ? 1 : 0;
    }
  }
  return messages;
}

} // namespace

// This reads the project's files, so run it from the top of the repository.
TEST_CASE("code that serves every mode has no flag or field in its messages, except through Policy::setting") {
  REQUIRE(messagesInSource(R"(f("set --ip", spec.ips); // "a")") == "set --ip\"");
  for (const auto* package : {"pkg/rotation", "pkg/secrets", "pkg/reconcile", "pkg/issuer", "pkg/targets", "pkg/pki"}) {
    for (const auto& file : std::filesystem::directory_iterator(package)) {
      const auto messages = messagesInSource(valueOf(readFile(file.path())));
      std::vector<std::string> named;
      for (const auto& setting : api::allSettings()) {
        for (const auto& name : {fmt::format("--{}", setting.flag), fmt::format("spec.{}", setting.field)}) {
          if (messages.find(name) != std::string::npos) {
            named.push_back(name);
          }
        }
      }
      CAPTURE(file.path());
      CAPTURE(named);
      CHECK(named.empty());
    }
  }
}

TEST_CASE("advice for a refused write names the reader's own settings, or none") {
  using enum rotation::Dialect;
  const kube::ObjectRef secret(kube::resources::secret, "shop", "a");
  const auto advice = [&secret](const kube::ApiError& error, rotation::Dialect dialect) {
    const auto message = explainRefusal(secret, error, dialect).message;
    return message.substr(message.find("; ") + 2);
  };
  const kube::ApiError denied(422, "Invalid", "ValidatingAdmissionPolicy 'p' denied request");
  CHECK(advice(denied, Flags).ends_with("with --secret-label or --secret-annotation"));
  CHECK(advice(denied, Resource).ends_with("with spec.secretLabels or spec.secretAnnotations"));
  CHECK(advice(denied, CertManager).ends_with("with spec.secretTemplate.labels or spec.secretTemplate.annotations"));

  const kube::ApiError tooLarge(413, "RequestEntityTooLarge", "too large");
  CHECK(advice(tooLarge, Flags) == "set --retire-after to drop old CAs sooner, or split the object");
  CHECK(advice(tooLarge, Resource) == "set spec.retireAfter to drop old CAs sooner, or split the object");
  CHECK(advice(tooLarge, CertManager) == "split the object");

  const kube::ApiError noNamespace(404, "NotFound", "no such namespace");
  CHECK(advice(noNamespace, Flags) == "create the namespace, or correct --namespace");
  CHECK(advice(noNamespace, Resource) == "create the namespace");
  CHECK(advice(noNamespace, CertManager) == "create the namespace");
}

TEST_CASE_METHOD(Rig, "a wrong Secret or target is reported with the reader's own setting") {
  using enum rotation::Dialect;
  const auto [dialect, tlsSetting, caSetting, nameSetting] =
      GENERATE(table<rotation::Dialect, std::string, std::string, std::string>(
          {{Flags, "--tls-secret", "--ca-secret", "--dns-name"},
           {Resource, "spec.tlsSecret", "spec.caSecret", "spec.dnsNames"},
           {CertManager, "spec.secretName", "the issuer's spec.ca.secretName", "spec.dnsNames"}}));
  const Json pullSecret{{"type", "kubernetes.io/dockerconfigjson"}};
  std::string code = "SecretUnreadable";
  std::string ending;
  SECTION("the TLS Secret") {
    api.set(tls, pullSecret);
    ending = "name another Secret in " + tlsSetting;
  }
  SECTION("the CA Secret") {
    api.set(ca, pullSecret);
    ending = "name another Secret in " + caSetting;
  }
  SECTION("a target that calls another Service") {
    api.set(hooks, {{"webhooks", {webhook("check", "other")}}});
    code = "TargetMismatch";
    ending = "add that name with " + nameSetting;
  }
  restartInDialect(*this, dialect);
  reconcile();
  CHECK_THAT(notice(code), Mentions(ending));
}

} // namespace certkeeper::reconcile::fixtures
