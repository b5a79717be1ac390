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
    require(fail("--{}: {} is not a whole number from 1 to 1000000", flag, quote(text)));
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
                  {{"kubeconfig", &config.kubeconfig, "FILE",
                    "The kubeconfig to use (default: as kubectl, or the Pod's service account)"},
                   {"context", &config.context, "NAME", "The kubeconfig's context to use"},
                   {"kube-api-qps", &qps, "N", "API requests per second (default 50; the operator has no limit)"},
                   {"kube-api-burst", &burst, "N", "API requests allowed in a burst (default 100)"}}};
  if (withNamespace) {
    group.flags.insert(
        group.flags.begin(),
        {"namespace", &ns, "NAME", "The namespace of the Secrets (default: the context's or the Pod's)", 'n'});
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
      check.require(fail("--kube-api-qps: {} is not a number from 0.1 to 1000000", quote(qps)));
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
      {{"cert-dir", &given.certDir, "DIR",
        "Write tls.crt, tls.key and ca.crt to this directory, like a mounted Secret"},
       {"file-mode", &fileMode, "MODE", "The permissions of those files, in octal (default 0640)"},
       {"reload-signal", &reloadSignal, "SIGNAL", "Send the server this signal, such as HUP, when the files change"},
       {"reload-pid-file", &given.reloadPidFile, "FILE", "The file that holds the ID of the process to signal"},
       {"reload-url", &given.reloadUrl, "URL", "Send a POST request to this URL when the files change"},
       {"restart", &restart, "KIND/NAME",
        "Restart a deployment, statefulset or daemonset for each new leaf (repeatable)"}}};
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
  return {"Running",
          {{"listen", &listen, "ADDRESS", "Serve /healthz, /readyz and /metrics, for example on :8080 (default off)"},
           {"resync", &resync, "TIME", "Reconcile every certificate this often, even without a change (default 12h)"},
           {"leader-elect", &leaderElect, "", "Elect one replica to write; the others stand by"},
           {"lease-name", &leaseName, "NAME",
            "The election's Lease (default: the TLS Secret's name, or certkeeper-operator)"},
           {"lease-namespace", &leaseNamespace, "NAME", "The Lease's namespace (default: certkeeper's own namespace)"},
           {"lease-duration", &leaseDuration, "TIME",
            "A standby takes over a Lease that is not renewed for this long (default 15s)"},
           {"renew-deadline", &renewDeadline, "TIME",
            "The leader steps down if it cannot renew the Lease for this long (default 10s)"},
           {"retry-period", &retryPeriod, "TIME", "The time between attempts to take or renew the Lease (default 2s)"},
           {"owner-role", &ownerRole, "NAME",
            "Make this role own the Lease, so that an uninstall deletes both.\nWith --unregister-on-exit, it owns the "
            "webhook configurations too"}}};
}

runtime::ManagerOptions DaemonFlags::resolve(FlagChecker& check, const std::string& ns,
                                             const std::string& defaultLease) const {
  runtime::ManagerOptions options{.listen = listen, .ownerRole = ownerRole};
  if (!ownerRole.empty() && !kube::isPathSegment(ownerRole)) {
    check.require(
        fail("--owner-role: {} is not a valid role name: give the name alone, without a kind", quote(ownerRole)));
  }
  if (!listen.empty()) {
    check.take("listen", net::parseListenAddress(listen));
  }
  runtime::ElectionOptions election{leaseNamespace.empty() ? ns : leaseNamespace,
                                    leaseName.empty() ? defaultLease : leaseName};
  if (!kube::isDnsSubdomain(election.leaseName)) {
    check.require(fail("--lease-name: {} is not a valid Lease name: use lower-case letters, digits, '-' and '.'",
                       quote(election.leaseName)));
  }
  if (!kube::isDnsLabel(election.leaseNamespace)) {
    check.require(fail("--lease-namespace: {} is not a valid namespace: use lower-case letters, digits and '-'",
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
  return {
      "Waiting",
      {{"timeout", &timeout, "TIME", "Give up after this long, not counting a rotation's planned waits (default 2m)"}}};
}

} // namespace certkeeper::cmd
