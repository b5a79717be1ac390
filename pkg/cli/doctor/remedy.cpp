#include "cli/doctor/remedy.hpp"

#include "base/text.hpp"
#include "cli/doctor/evidence.hpp"
#include "cli/terminal/output.hpp"
#include "net/url.hpp"
#include "pki/bundle.hpp"
#include "pki/verify.hpp"

#include <algorithm>

namespace certkeeper::doctor::remedy {
namespace {

using terminal::shellWord;

/// Without a limit, the work would grow with the square of the number of hooks that call one Service.
constexpr std::size_t maxOtherBundles = 4;

/// `value` is shell text that expands to the bundle in base64.
std::string setBundle(const Hook& hook, const std::string& value) {
  // The API server refuses a bundle beside this field.
  const auto* verify = hook.skipsVerification ? R"(,{"op":"remove","path":"/spec/insecureSkipTLSVerify"})" : "";
  return fmt::format(R"(kubectl patch {} --type=json -p '[{{"op":"add","path":"{}","value":"'{}'"}}{}]')",
                     shellWord(hook.object()), hook.bundlePath, value, verify);
}

std::string readField(const std::string& object, const std::string& jsonPath) {
  return fmt::format(R"x("$(kubectl get {} -o 'jsonpath={{{}}}')")x", object, jsonPath);
}

std::string spellOut(const pki::Certificates& certificates) {
  return fmt::format(R"x("$(printf '%b' '{}\n' | openssl base64 -A)")x",
                     join(split(pki::encodeBundle(certificates), '\n'), "\\n"));
}

std::string jsonPathOf(const std::string& pointer) {
  std::string path;
  for (const auto& step : split(pointer, '/')) {
    path += parseUnsigned(step) ? "[" + step + "]" : "." + step;
  }
  return path;
}

std::string nameFlag(const Destination& destination) {
  const auto name = destination.serverName();
  return (net::isIpAddress(name) ? " --ip " : " --dns-name ") + shellWord(name);
}

/// Whether the hook's object also has hooks that call another server.
bool hasOtherServers(const Hook& hook, const Survey& survey) {
  return std::ranges::any_of(survey.hooks, [&hook](const Hook& other) {
    return other.object() == hook.object() && other.destination.serverName() != hook.destination.serverName();
  });
}

/// Tries the repairs of one hook, from the least invasive on.
class RepairSearch {
public:
  RepairSearch(const Hook& hook, const Survey& survey, WallTime time)
      : hook_(hook), survey_(survey), backend_(survey.backends.at(hook.destination)), evidence_(evidenceOf(backend_)),
        siblings_(findSiblings()), time_(time) {}

  [[nodiscard]] Repair run() const {
    for (const auto attempt : {&RepairSearch::reloadServers, &RepairSearch::correctSource, &RepairSearch::repairBundle,
                               &RepairSearch::askOwner}) {
      if (auto repair = (this->*attempt)()) {
        return *repair;
      }
    }
    return {issueAgain(), ""};
  }

private:
  [[nodiscard]] bool verifies(const std::vector<Evidence>& evidence, const pki::Certificates& roots) const {
    return allVerify(evidence, roots, hook_.destination, survey_.time) &&
           allVerify(evidence, roots, hook_.destination, time_);
  }

  [[nodiscard]] bool verifies(const MountedSecret& secret, const pki::Certificates& roots) const {
    return verifies({{.chain = secret.chain, .secret = &secret}}, roots);
  }

  [[nodiscard]] std::optional<Repair> reloadServers() const {
    const auto roots = rootsOf(hook_);
    const auto secret =
        std::ranges::find_if(backend_.mounts.secrets, [&](const auto& each) { return verifies(each, roots); });
    if (secret == backend_.mounts.secrets.end() || verifies(evidence_, roots)) {
      return std::nullopt;
    }
    std::vector<std::string> pods;
    for (const auto& each : evidence_) {
      if (!verifies({each}, roots)) {
        pods.insert(pods.end(), each.pods.begin(), each.pods.end());
      }
    }
    const auto reason =
        fmt::format("the Secret {} holds a valid certificate, but the server has not loaded it", secret->name);
    // A Pod without a controller would not come back.
    if (pods.empty() ||
        !std::ranges::all_of(pods, [&](const auto& pod) { return backend_.mounts.replaceablePods.contains(pod); })) {
      return Repair{inspectServer(hook_, "then restart the servers behind this Service"), reason};
    }
    return Repair{fmt::format("kubectl delete pod -n {} {}", shellWord(hook_.destination.ns), join(pods, " ")), reason};
  }

  /// A hook that is injected from another Certificate than its server's would lose its trust with the next CA again.
  [[nodiscard]] std::optional<Repair> correctSource() const {
    const auto& secrets = backend_.mounts.secrets;
    if (!hook_.injected || hook_.caSource.kind != certmanager::CaSource::Kind::Certificate ||
        hasOtherServers(hook_, survey_) || secrets.empty() || secrets.front().certificate.empty() ||
        verifies(evidence_, *hook_.injected) || !verifies(evidence_, secrets.front().authorities)) {
      return std::nullopt;
    }
    const auto served = hook_.destination.ns + '/' + secrets.front().certificate;
    const auto named = hook_.caSource.ns + '/' + hook_.caSource.name;
    if (served == named) {
      return std::nullopt;
    }
    return Repair{fmt::format("kubectl annotate --overwrite {} {}={}", shellWord(hook_.object()),
                              certmanager::injectFromAnnotation, shellWord(served)),
                  fmt::format("caBundle is injected from the Certificate {}, but the server uses the Certificate {}",
                              named, served)};
  }

  /// The right CA may be in the bundle in a form that Go skips, in the server's Secret, or in another hook's bundle.
  [[nodiscard]] std::optional<Repair> repairBundle() const {
    if (const auto all = pki::parseCertificates(hook_.bundle); all && *all != rootsOf(hook_)) {
      const auto plain = pki::parseBundle(pki::encodeBundle(*all))->readByGo;
      if (evidence_.empty() ? !plain.empty() && plain != rootsOf(hook_) : verifies(evidence_, plain)) {
        return Repair{setBundle(hook_, spellOut(plain)), ""};
      }
    }
    for (const auto& secret : backend_.mounts.secrets) {
      if (verifies(evidence_, secret.authorities) && verifies(secret, secret.authorities)) {
        const auto object = fmt::format("secret -n {} {}", shellWord(hook_.destination.ns), shellWord(secret.name));
        const auto key = secret.bundleKey == "ca.crt" ? R"(ca\.crt)" : secret.bundleKey;
        const bool isOverdue = hook_.injected && verifies(evidence_, *hook_.injected);
        return Repair{setBundle(hook_, readField(object, ".data." + key)),
                      isOverdue ? "certkeeper should have put the right CA in caBundle: check that the operator runs"
                                : ""};
      }
    }
    std::set<std::string_view> tried{hook_.bundle};
    for (const auto* other : siblings_) {
      if (tried.size() <= maxOtherBundles && tried.insert(other->bundle).second &&
          verifies(evidence_, rootsOf(*other))) {
        return Repair{setBundle(hook_, readField(shellWord(other->object()), jsonPathOf(other->bundlePath))),
                      "the right CA is in the caBundle of " + other->object()};
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<SecretOwner> findOwner() const {
    if (!backend_.mounts.secrets.empty() && backend_.mounts.secrets.front().owner) {
      return backend_.mounts.secrets.front().owner;
    }
    for (const auto* other : siblings_) {
      if (other->bundleOwner) {
        return other->bundleOwner;
      }
    }
    auto seen = rootsOf(hook_);
    for (const auto& each : evidence_) {
      seen.insert(seen.begin(), each.chain.front());
    }
    for (const auto& certificate : seen) {
      if (auto owner = ownerOfCa(certificate.issuerOwner())) {
        return owner;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Repair> askOwner() const {
    if (const auto owner = findOwner()) {
      return Repair{owner->remedy, "the certificate is managed by " + owner->name};
    }
    // A new certificate from us would end the trust in the system's roots, which an empty bundle stands for.
    for (const auto* other : siblings_) {
      if (reliesOnSystemRoots(*other)) {
        return Repair{inspectServer(hook_), "the certificate is from a public CA, so get the next one from that CA"};
      }
    }
    if (backend_.mounts.secretsUnread || !survey_.unreadableKinds.empty()) {
      return Repair{grantRights(), "doctor suggests no repair, because it could not read which other webhooks use the "
                                   "certificate, or which tool renews it"};
    }
    if (const auto* other = skippedUserOfLeaf()) {
      return Repair{"certkeeper doctor  # without filters, to get a repair that is safe for both",
                    other->object() + " may use the same certificate, and the filters left it out"};
    }
    return std::nullopt;
  }

  /// A hook whose server was not contacted, and could be presenting the same leaf under another of its names.
  [[nodiscard]] const Hook* skippedUserOfLeaf() const {
    const auto found = std::ranges::find_if(survey_.hooks, [this](const Hook& other) {
      const auto name = other.destination.serverName();
      return survey_.backends.at(other.destination).skipped && name != hook_.destination.serverName() &&
             std::ranges::any_of(evidence_, [&name](const Evidence& each) { return each.chain.front().covers(name); });
    });
    return found == survey_.hooks.end() ? nullptr : &*found;
  }

  [[nodiscard]] bool reliesOnSystemRoots(const Hook& hook) const {
    const auto evidence =
        hook.bundle.empty() ? evidenceOf(survey_.backends.at(hook.destination)) : std::vector<Evidence>();
    return !evidence.empty() && allVerify(evidence, survey_.systemRoots, hook.destination,
                                          std::min(survey_.time, evidence.front().chain.front().notAfter()));
  }

  /// The hooks that a new certificate would affect, this one included: they call the same name or see the same leaf.
  [[nodiscard]] std::vector<const Hook*> findSiblings() const {
    std::set<std::string> leaves;
    for (const auto& each : evidence_) {
      leaves.insert(each.chain.front().fingerprint());
    }
    const auto isOurs = [&leaves](const Evidence& each) { return leaves.contains(each.chain.front().fingerprint()); };
    std::vector<const Hook*> found;
    for (const auto& other : survey_.hooks) {
      if (other.destination.serverName() == hook_.destination.serverName() ||
          std::ranges::any_of(evidenceOf(survey_.backends.at(other.destination)), isOurs)) {
        found.push_back(&other);
      }
    }
    return found;
  }

  [[nodiscard]] std::string issueAgain() const {
    const auto& destination = hook_.destination;
    std::set<std::string> flags;
    bool leavesOneUnverified = false;
    for (const auto* other : siblings_) {
      if (!destination.isService() || other->destination.serverName() != destination.serverName()) {
        flags.insert(nameFlag(other->destination));
      }
      // Injecting turns verification on at once, which would break an API whose server still has its old certificate.
      if (other->skipsVerification) {
        leavesOneUnverified = true;
      } else {
        flags.insert(" --inject " + shellWord(other->object()));
      }
    }
    auto command = "certkeeper ensure" +
                   (destination.isService()
                        ? fmt::format(" -n {} --service {}", shellWord(destination.ns), shellWord(destination.service))
                        : "");
    command += join({flags.begin(), flags.end()}, "");
    const auto* next =
        leavesOneUnverified ? "run doctor again" : "start certkeeper run with the same flags, to keep it renewed";
    if (!backend_.mounts.secrets.empty()) {
      const auto& secret = backend_.mounts.secrets.front();
      const auto keys =
          fmt::format("cert={},key={},ca={}", secret.certificateKey, secret.privateKeyKey, secret.bundleKey);
      command += keys == "cert=tls.crt,key=tls.key,ca=ca.crt" ? "" : " --secret-keys " + shellWord(keys);
      return fmt::format("{} --tls-secret {} --adopt=tls  # then {}", command, shellWord(secret.name), next);
    }
    // The usual names may be taken by Secrets of another tool, which ensure would leave as they are.
    auto stem = (destination.isService() ? destination.service : destination.host) + "-certkeeper";
    std::ranges::replace(stem, ':', 'x');
    return fmt::format("{} --ca-secret {} --tls-secret {}{}  # then make the server load {}, and {}", command,
                       shellWord(stem + "-ca"), shellWord(stem + "-tls"),
                       destination.isService() ? "" : " --cert-dir certs",
                       destination.isService() ? "that TLS Secret" : "those files", next);
  }

  const Hook& hook_;
  const Survey& survey_;
  const Backend& backend_;
  std::vector<Evidence> evidence_;
  std::vector<const Hook*> siblings_;
  WallTime time_;
};

} // namespace

Repair repairCertificate(const Hook& hook, const Survey& survey, WallTime time) {
  return RepairSearch(hook, survey, time).run();
}

std::string inspectServer(const Hook& hook, std::string_view advice) {
  const auto& destination = hook.destination;
  if (!destination.isService()) {
    return fmt::format("openssl s_client -connect {} </dev/null  # run it from the API server's network",
                       shellWord(destination.text()));
  }
  return fmt::format("kubectl describe -n {} {}  # {}", shellWord(destination.ns),
                     shellWord("service/" + destination.service), advice);
}

std::string edit(const Hook& hook) { return "kubectl edit " + shellWord(hook.object()); }

std::string removeIfAbandoned(const Hook& hook, const Survey& survey) {
  // Deleting a CRD would delete its objects.
  if (hook.kind == kube::resources::customResourceDefinition.kind) {
    return edit(hook) + "  # point spec.conversion at a Service that exists, or reinstall the webhook's server";
  }
  constexpr auto caution = "  # only if the server was removed on purpose; otherwise reinstall the server";
  if (!hasOtherServers(hook, survey)) {
    return "kubectl delete " + shellWord(hook.object()) + caution;
  }
  const Json patch{{"webhooks", Json::array({{{"name", hook.webhook}, {"$patch", "delete"}}})}};
  return fmt::format("kubectl patch {} -p {}{}", shellWord(hook.object()), shellWord(patch.dump()), caution);
}

std::string grantRights() {
  return "kubectl auth can-i --list  # shows your rights; certkeeper rbac doctor prints the role that doctor needs";
}

std::string runInCluster() {
  return "certkeeper doctor  # run it in a Pod or on a node, where it can reach the server";
}

} // namespace certkeeper::doctor::remedy
