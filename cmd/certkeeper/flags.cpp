#include "flags.hpp"

#include "base/text.hpp"
#include "build_info.hpp"
#include "net/server.hpp"

#include <cstdlib>

namespace certkeeper::cmd {

Duration FlagChecker::duration(std::string_view flag, const std::string& text, Duration otherwise) {
  const auto value = text.empty() ? otherwise : take(flag, parseDuration(text));
  if (value <= 0ms) {
    require(fail("--{}: must be longer than 0", flag));
  }
  return value;
}

int FlagChecker::count(std::string_view flag, const std::string& text, int otherwise) {
  const auto value = text.empty() ? otherwise : parseUnsigned(trim(text)).value_or(0);
  if (value < 1 || value > 1'000'000) {
    require(fail("--{}: {} is no whole number from 1 to 1000000", flag, quote(text)));
    return otherwise;
  }
  return static_cast<int>(value);
}

Result<std::pair<std::string, std::string>> parseNamespacedName(std::string_view text, std::string_view kind) {
  const auto parts = split(text, '/');
  if (parts.empty() || parts.size() > 2 || !kube::isDnsSubdomain(parts.back()) ||
      (parts.size() == 2 && !kube::isDnsLabel(parts.front()))) {
    return fail("{} is not NAME or NAMESPACE/NAME of a {}", quote(text), kind);
  }
  return std::pair(parts.size() == 2 ? parts.front() : "", parts.back());
}

FlagGroup ClusterFlags::group(bool withNamespace) {
  FlagGroup group{"Cluster",
                  {{"kubeconfig", &config.kubeconfig, "FILE", "As kubectl; in a Pod, its service account"},
                   {"context", &config.context, "NAME", "The kubeconfig's context to use"},
                   {"kube-api-qps", &qps, "N", "Requests in a second (default 50; the operator has no limit)"},
                   {"kube-api-burst", &burst, "N", "Requests at once (default 100)"}}};
  if (withNamespace) {
    group.flags.insert(group.flags.begin(),
                       {"namespace", &ns, "NAME", "Of the Secrets (default: the context's or the Pod's)", 'n'});
  }
  return group;
}

std::string ClusterFlags::namespaceIn(const Result<kube::Config>& loaded) const {
  if (!ns.empty()) {
    return std::string(trim(ns));
  }
  return loaded ? loaded->defaultNamespace : "default";
}

kube::ClientOptions ClusterFlags::clientOptions(FlagChecker& check, double defaultQps) const {
  kube::ClientOptions options{.qps = defaultQps,
                              .burst = check.count("kube-api-burst", burst, 100),
                              .userAgent = fmt::format("certkeeper/{}", version())};
  if (!qps.empty()) {
    char* end = nullptr;
    options.qps = std::strtod(qps.c_str(), &end);
    const bool sensible = options.qps >= 0.1 && options.qps <= 1e6;
    if (*end != '\0' || !sensible) {
      check.require(fail("--kube-api-qps: {} is no number from 0.1 to 1000000", quote(qps)));
    }
  }
  return options;
}

FlagGroup CertificateFlags::group(api::Setting::Group group, std::string_view title) {
  FlagGroup flags{title};
  for (const auto& setting : api::allSettings()) {
    if (setting.group == group) {
      const auto target =
          std::visit([this](auto member) { return decltype(Flag::target)(&(settings.*member)); }, setting.member);
      flags.flags.push_back({setting.flag, target, setting.placeholder, setting.help, 0, setting.implied,
                             setting.choices, setting.delimiter});
    }
  }
  return flags;
}

secrets::Spec CertificateFlags::resolve(FlagChecker& check, const std::string& ns) const {
  auto spec = api::resolve(settings, ns);
  if (!spec) {
    check.require(spec.error());
    return {};
  }
  return std::move(*spec);
}

FlagGroup DeliveryFlags::group() {
  return {
      "Delivery",
      {{"cert-dir", &given.certDir, "DIR", "Write tls.crt, tls.key and ca.crt here, as a mounted Secret has them"},
       {"file-mode", &fileMode, "MODE", "Of those files, in octal (default 0640)"},
       {"reload-signal", &reloadSignal, "SIGNAL", "Send this, such as HUP, when the files have changed"},
       {"reload-pid-file", &given.reloadPidFile, "FILE", "Names the process that gets the signal"},
       {"reload-url", &given.reloadUrl, "URL", "POST to this when the files have changed"},
       {"restart", &restart, "KIND/NAME", "Roll a deployment, statefulset or daemonset for each leaf (repeatable)"}}};
}

delivery::Options DeliveryFlags::resolve(FlagChecker& check, const std::string& ns) const {
  auto options = given;
  if (!fileMode.empty()) {
    options.fileMode = check.take("file-mode", delivery::parseFileMode(fileMode));
  }
  if (!reloadSignal.empty()) {
    options.reloadSignal = check.take("reload-signal", delivery::parseSignal(reloadSignal));
  }
  if (!given.reloadUrl.empty()) {
    options.reloadUrl = check.take("reload-url", delivery::parseReloadUrl(given.reloadUrl));
  }
  for (const auto& workload : restart) {
    options.restart.push_back(check.take("restart", delivery::parseWorkload(workload, ns)));
  }
  check.require(delivery::validate(options));
  return options;
}

FlagGroup DaemonFlags::group() {
  return {
      "Running",
      {{"listen", &listen, "ADDRESS", "Serve /healthz, /readyz and /metrics, such as on :8080 (default off)"},
       {"resync", &resync, "TIME", "Judge every certificate afresh this often (default 12h)"},
       {"leader-elect", &leaderElect, "", "Let one replica write; the others stand by"},
       {"lease-name", &leaseName, "NAME", "Default: the TLS Secret's name, or certkeeper-operator"},
       {"lease-namespace", &leaseNamespace, "NAME", "Default: our namespace"},
       {"lease-duration", &leaseDuration, "TIME", "Standbys wait this long for a silent leader (default 15s)"},
       {"renew-deadline", &renewDeadline, "TIME", "A leader that cannot renew for this long stands by (default 10s)"},
       {"retry-period", &retryPeriod, "TIME", "Between renewals (default 2s)"},
       {"owner-role", &ownerRole, "NAME",
        "Deleting this role deletes the Lease, and what --unregister-on-exit would"}}};
}

runtime::ManagerOptions DaemonFlags::resolve(FlagChecker& check, const std::string& ns,
                                             const std::string& defaultLease) const {
  runtime::ManagerOptions options{.listen = listen, .ownerRole = ownerRole};
  if (!ownerRole.empty() && !kube::isPathSegment(ownerRole)) {
    check.require(fail("--owner-role: {} is no role's name: give the name alone, without a kind", quote(ownerRole)));
  }
  if (!listen.empty()) {
    check.take("listen", net::parseListenAddress(listen));
  }
  runtime::ElectionOptions election{leaseNamespace.empty() ? ns : leaseNamespace,
                                    leaseName.empty() ? defaultLease : leaseName};
  if (!kube::isDnsSubdomain(election.leaseName)) {
    check.require(fail("--lease-name: {} is no Lease's name: use lower-case letters, digits, '-' and '.'",
                       quote(election.leaseName)));
  }
  if (!kube::isDnsLabel(election.leaseNamespace)) {
    check.require(fail("--lease-namespace: {} is no namespace: use lower-case letters, digits and '-'",
                       quote(election.leaseNamespace)));
  }
  auto& timing = election.timing;
  timing.leaseDuration = check.duration("lease-duration", leaseDuration, timing.leaseDuration);
  timing.renewDeadline = check.duration("renew-deadline", renewDeadline, timing.renewDeadline);
  timing.retryPeriod = check.duration("retry-period", retryPeriod, timing.retryPeriod);
  check.require(runtime::validate(timing));
  if (leaderElect) {
    options.election = std::move(election);
  }
  return options;
}

Flag OutputFlag::flag() {
  return {.name = "output",
          .target = &format,
          .placeholder = "FORMAT",
          .help = "table (default), json or yaml",
          .letter = 'o',
          .choices = "table json yaml"};
}

terminal::OutputFormat OutputFlag::resolve(FlagChecker& check) const {
  return check.take("output", terminal::parseOutputFormat(format.empty() ? "table" : format));
}

FlagGroup TimeoutFlag::group() {
  return {"Waiting",
          {{"timeout", &timeout, "TIME", "Give up after this long, besides a rotation's planned waits (default 2m)"}}};
}

} // namespace certkeeper::cmd
