#include "controllers/single/ensure.hpp"

#include "base/log.hpp"
#include "run_flags.hpp"
#include "start.hpp"

namespace certkeeper::cmd {
namespace {

Task<> ensureAndStop(runtime::Manager* manager, controllers::SingleCertificate* controller,
                     controllers::EnsureGoal goal, Duration timeout, Exit* exit) {
  const auto failed = co_await controllers::ensure(*manager, *controller, goal, timeout);
  if (!failed) {
    const auto& state = controller->state();
    log::info(goal == controllers::EnsureGoal::Leaf ? "a usable leaf is stored"
                                                    : "the certificate is valid, and every target trusts it",
              {{"secret", state.spec().ns + '/' + state.spec().tlsSecret},
               {"expires", formatTime(state.status()->leaf->notAfter)}});
  } else if (!failed->logged) {
    log::error(failed->message);
  }
  *exit = failed ? Exit::Failure : Exit::Success;
  co_await manager->shutDown();
}

class EnsureCommand : public Command {
public:
  [[nodiscard]] Description describe() const override {
    return {"ensure",
            "Issue or renew one certificate and inject its CA, then exit: for a Job, a CronJob or an init container",
            R"(  # Issue or renew what is due, and inject it; a second run writes nothing
  certkeeper ensure -n my-system --service my-webhook --inject validatingwebhookconfiguration/my-webhook

  # As an init container
  certkeeper ensure --service my-webhook --inject crd/widgets.example.com --cert-dir /certs --wait-for trust)"};
  }

  FlagGroups flags() override { return flags_.groups({.delivery = true, .timeout = true}); }

  Exit run() override {
    auto config = flags_.cluster.load();
    auto options = flags_.resolve(flags_.cluster.namespaceIn(config));
    if (!options) {
      return usageError(options.error());
    }
    const auto goal = controllers::parseEnsureGoal(flags_.waitFor);
    if (!goal) {
      return usageError(fail("--wait-for: {}", goal.error().message));
    }
    async::Loop loop;
    const auto manager = startManager(loop, "ensure", std::move(config), {.client = options->manager.client});
    if (!manager) {
      return failure(manager.error());
    }
    // A target of --register is created only once the server runs, and the server may be waiting for our files.
    options->certificate.awaitTargets =
        *goal != controllers::EnsureGoal::Leaf && options->serving.manifest.configurations.empty();
    options->certificate.delivery.serverMayWait = true;
    auto& controller = startCertificate(**manager, std::move(options->certificate), options->serving);
    auto exit = Exit::Failure;
    loop.run(ensureAndStop(manager->get(), &controller, *goal, options->timeout, &exit));
    return exit;
  }

private:
  RunFlags flags_;
};

} // namespace

std::unique_ptr<Command> ensureCommand() { return std::make_unique<EnsureCommand>(); }

} // namespace certkeeper::cmd
