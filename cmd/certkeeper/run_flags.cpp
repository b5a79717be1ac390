#include "run_flags.hpp"

namespace certkeeper::cmd {

FlagGroups RunFlags::groups(Shown shown) {
  const auto showIf = [](bool show, FlagGroup group) { return show ? std::move(group) : ignored(std::move(group)); };
  FlagGroup goal{"Goal"};
  goal.flags.push_back(
      {.name = "wait-for",
       .target = &waitFor,
       .placeholder = "GOAL",
       .help = "When to exit: leaf, trust or switch.\nleaf: a usable leaf is stored; trust: every target also trusts "
               "it;\nswitch (default): in a CA rotation, the leaf is also from the new CA",
       .choices = "leaf trust switch"});
  return {certificate.names(),
          certificate.lifetimes(),
          showIf(shown.delivery, delivery.group()),
          showIf(shown.daemon, serving.probes()),
          showIf(shown.daemon, serving.registration()),
          showIf(shown.daemon, daemon.group()),
          showIf(shown.timeout, timeout.group()),
          showIf(shown.timeout && shown.delivery, std::move(goal)),
          cluster.group()};
}

Result<RunOptions> RunFlags::resolve(const std::string& ns) const {
  FlagChecker check;
  RunOptions options;
  auto whole = certificate;
  options.serving = serving.resolve(check, ns, whole.settings);
  options.certificate.spec = whole.resolve(check, ns);
  check.require(validate(options.serving, options.certificate.spec));
  options.certificate.delivery = delivery.resolve(check, ns);
  options.certificate.spec.writesFiles = !options.certificate.delivery.certDir.empty();
  options.certificate.refreshMounts = whole.settings.refreshMounts;
  options.certificate.resync = daemon.resyncPeriod(check);
  options.manager = daemon.resolve(check, ns, options.certificate.spec.tlsSecret);
  options.manager.client = cluster.clientOptions(check);
  options.timeout = timeout.resolve(check);
  if (!check.result()) {
    return check.result().error();
  }
  return options;
}

} // namespace certkeeper::cmd
