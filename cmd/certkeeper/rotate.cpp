#include "cli/status/rotate.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "lookup_flags.hpp"

#include <cstdio>

namespace certkeeper::cmd {
namespace {

void printProgress(const std::string& line) {
  fmt::print("{}\n", printable(line));
  std::fflush(stdout);
}

Task<> rotateInto(Task<Result<>> task, Result<>* result) { *result = co_await std::move(task); }

class RotateCommand : public Command {
public:
  [[nodiscard]] Description describe() const override {
    return {"rotate", "Ask the running controller to replace leaf certificates or CAs now",
            R"(  certkeeper rotate -n my-system my-webhook --leaf --wait

  # Show what a CA rotation would do, and when
  certkeeper rotate -n my-system my-webhook --ca --dry-run

  # A key has leaked: stop trusting the old CA 5 minutes after the new leaf is issued
  certkeeper rotate -n my-system my-webhook --ca --retire-after 5m --wait

  # The same for all of a team's certificates
  certkeeper rotate -A -l team=shop --ca --retire-after 5m --wait)"};
  }

  FlagGroups flags() override {
    FlagGroup request{
        "Request",
        {{"leaf", &leaf_, "", "Issue a new leaf certificate, with a new key"},
         {"ca", &ca_, "", "Create a new CA, and issue leaves from it once every target trusts it"},
         {"force", &force_, "",
          "With --ca: do not wait for a target that lacks the new CA, or a server\nthat still uses the old one. Their "
          "calls will fail"},
         {"wait", &wait_, "", "Wait until each new leaf is stored; with --retire-after, until the old CA is removed"},
         {"dry-run", &dryRun_, "", "Show what would happen and when, and change nothing"}}};
    return lookup_.groups(std::move(request), /*allNamespacesInEnvironment=*/false);
  }

  std::optional<Flag> argument() override { return lookup_.argument(); }

  Exit run() override {
    const auto& flags = lookup_.run;
    auto config = flags.cluster.load();
    const auto ns = flags.cluster.namespaceIn(config);
    FlagChecker check;
    const auto options = resolve(check, ns);
    const auto wanted = status::withLabels(lookup_.labelSelector(check));
    const auto clientOptions = flags.cluster.clientOptions(check);
    if (!check.result()) {
      return usageError(check.result().error());
    }
    async::Loop loop;
    const auto client = config ? kube::connect(loop, std::move(*config), clientOptions) : config.error();
    if (!client) {
      return lookup_.reportError(client.error(), ns);
    }
    Result<> result;
    auto task = lookup_.selectsMany()
                    ? status::rotateMany(loop, **client, options, wanted, lookup_.nothingFound(options.query.ns))
                    : status::rotate(loop, **client, options);
    loop.run(rotateInto(std::move(task), &result));
    return result ? Exit::Success : lookup_.reportError(result.error(), ns);
  }

private:
  [[nodiscard]] status::RotateOptions resolve(FlagChecker& check, const std::string& ns) const {
    using rotation::Request;
    status::RotateOptions options{.query = lookup_.query(check, ns),
                                  .request = {.kind = ca_ ? Request::Kind::Ca : Request::Kind::Leaf, .force = force_},
                                  .wait = wait_,
                                  .dryRun = dryRun_,
                                  .timeout = lookup_.run.timeout.resolve(check),
                                  .print = printProgress};
    // For `rotate`, --retire-after belongs to the request, and does not override the controller's setting.
    if (const auto retireAfter = std::exchange(options.query.given.retireAfter, {}); !retireAfter.empty()) {
      options.request.retireAfter = check.take("retire-after", parseDuration(retireAfter));
    }
    if (leaf_ == ca_) {
      check.require(fail("give exactly one of --leaf and --ca; --ca issues a new leaf too"));
    }
    constexpr auto goesWithCa =
        "it applies only to --ca. A leaf cannot be revoked, so if a key has leaked, rotate the CA";
    if (leaf_ && force_) {
      check.require(fail("--force: {}", goesWithCa));
    }
    // This is no error, since the user may have pasted all of the controller's flags.
    if (leaf_ && std::exchange(options.request.retireAfter, {})) {
      log::warning(fmt::format("ignoring --retire-after: {}", goesWithCa));
    }
    if (!options.query.namesAnything() && !lookup_.selectsMany()) {
      check.require(fail("name the certificate by its Service, Secret, ServingCertificate or Certificate, or select "
                         "several with --selector or --all-namespaces"));
    }
    return options;
  }

  LookupFlags lookup_;
  bool leaf_ = false;
  bool ca_ = false;
  bool force_ = false;
  bool wait_ = false;
  bool dryRun_ = false;
};

} // namespace

std::unique_ptr<Command> rotateCommand() { return std::make_unique<RotateCommand>(); }

} // namespace certkeeper::cmd
