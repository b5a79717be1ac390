#include "cli/doctor/remedy.hpp"

#include "base/text.hpp"
#include "cli/terminal/output.hpp"
#include "net/url.hpp"
#include "pki/bundle.hpp"

namespace certkeeper::doctor::remedy {
namespace {

using terminal::shellWord;

/// The flags for the CA Secret of the first certkeeper CA in the bundle, or nothing.
std::string keeperFlags(const Hook& hook) {
  const auto bundle = pki::parseCertificates(hook.bundle);
  for (const auto& certificate : bundle ? *bundle : pki::Certificates()) {
    if (const auto owner = split(certificate.owner(), '/'); owner.size() == 2) {
      return fmt::format("-n {} --ca-secret {}", shellWord(owner[0]), shellWord(owner[1]));
    }
  }
  return {};
}

} // namespace

std::string copyAuthorities(const Hook& hook, const MountedSecret& secret) {
  const auto read = fmt::format(R"(kubectl get secret -n {} {} -o 'jsonpath={{.data.ca\.crt}}')",
                                shellWord(hook.destination.ns), shellWord(secret.name));
  return fmt::format(R"x(kubectl patch {} --type=json -p '[{{"op":"add","path":"{}","value":"'"$({})"'"}}]')x",
                     shellWord(hook.object()), hook.bundlePath, read);
}

std::string reissue(const Hook& hook, const Backend& backend) {
  if (const auto flags = keeperFlags(hook); !flags.empty()) {
    return fmt::format("certkeeper status {}  # certkeeper issued this CA; is it running?", flags);
  }
  const auto& destination = hook.destination;
  const auto inject = shellWord(hook.object());
  if (!destination.isService()) {
    return fmt::format("certkeeper ensure {} {} --ca-secret webhook-ca --tls-secret webhook-tls --inject {} "
                       "--cert-dir certs  # then serve those files",
                       net::isIpAddress(destination.host) ? "--ip" : "--dns-name", shellWord(destination.host), inject);
  }
  const auto command = fmt::format("certkeeper ensure -n {} --service {} --inject {}", shellWord(destination.ns),
                                   shellWord(destination.service), inject);
  if (backend.secrets.empty()) {
    return fmt::format("{}  # then serve the Secret {}; if certkeeper made that already, use the flags that it had",
                       command, shellWord(destination.service + "-tls"));
  }
  const auto& secret = backend.secrets.front();
  if (secret.managed) {
    return fmt::format("certkeeper status -n {} --tls-secret {}  # certkeeper keeps this Secret; is it running?",
                       shellWord(destination.ns), shellWord(secret.name));
  }
  return fmt::format("{} --tls-secret {} --adopt=tls", command, shellWord(secret.name));
}

std::string restartPods(const Hook& hook, const std::vector<std::string>& pods) {
  auto command = "kubectl delete pod -n " + shellWord(hook.destination.ns);
  for (const auto& pod : pods) {
    command += " " + shellWord(pod);
  }
  return command;
}

std::string inspectServer(const Hook& hook) {
  const auto& destination = hook.destination;
  if (!destination.isService()) {
    return fmt::format("openssl s_client -connect {} </dev/null  # from the API server's network",
                       shellWord(destination.text()));
  }
  return fmt::format("kubectl describe -n {} {}  # then look at the Pods that it selects", shellWord(destination.ns),
                     shellWord("service/" + destination.service));
}

std::string edit(const Hook& hook) { return "kubectl edit " + shellWord(hook.object()); }

std::string removeIfAbandoned(const Hook& hook) {
  // Deleting a CRD would delete its objects.
  if (hook.impact == Impact::BreaksConversion) {
    return edit(hook) + "  # name a Service that exists, or reinstall the webhook";
  }
  return fmt::format("kubectl delete {}  # only if its server is gone for good; else reinstall that",
                     shellWord(hook.object()));
}

std::string grantRights() { return "kubectl auth can-i --list  # then run doctor as someone who may read it"; }

std::string runInCluster() { return "certkeeper doctor  # from a Pod or a node, to see what the server presents"; }

} // namespace certkeeper::doctor::remedy
