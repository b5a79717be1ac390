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

Task<> rotateInto(async::Loop* loop, kube::Client* client, status::RotateOptions options, Result<>* result) {
  *result = co_await status::rotate(*loop, *client, options);
}

class RotateCommand : public Command {
public:
  [[nodiscard]] Description describe() const override {
    return {"rotate", "Ask the running controller for a new leaf or a new CA",
            R"(  certkeeper rotate -n my-system my-webhook --leaf --wait

  # A key has leaked: the old CA is out of every target 5 minutes after the switch
  certkeeper rotate -n my-system my-webhook --ca --retire-after 5m --wait)"};
  }

  FlagGroups flags() override {
    return lookup_.groups(
        {"Request",
         {{"leaf", &leaf_, "", "A new leaf, with a new key"},
          {"ca", &ca_, "", "A new CA, and leaves from it once every holder trusts it"},
          {"force", &force_, "", "With --ca: go on past a target or a server that holds it up"},
          {"wait", &wait_, "", "Until each new leaf is published or, with --retire-after, the old CA is gone"}}});
  }

  std::optional<Flag> argument() override { return lookup_.argument(); }

  Exit run() override {
    const auto& flags = lookup_.run;
    auto config = flags.cluster.load();
    const auto ns = flags.cluster.namespaceIn(config);
    FlagChecker check;
    const auto options = resolve(check, ns);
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
    loop.run(rotateInto(&loop, client->get(), options, &result));
    return result ? Exit::Success : lookup_.reportError(result.error(), ns);
  }

private:
  [[nodiscard]] status::RotateOptions resolve(FlagChecker& check, const std::string& ns) const {
    using rotation::Request;
    status::RotateOptions options{.query = lookup_.query(check, ns),
                                  .request = {.kind = ca_ ? Request::Kind::Ca : Request::Kind::Leaf, .force = force_},
                                  .wait = wait_,
                                  .timeout = lookup_.run.timeout.resolve(check),
                                  .print = printProgress};
    // For `rotate`, --retire-after belongs to the request, and does not override the controller's setting.
    if (const auto retireAfter = std::exchange(options.query.given.retireAfter, {}); !retireAfter.empty()) {
      options.request.retireAfter = check.take("retire-after", parseDuration(retireAfter));
    }
    if (leaf_ == ca_) {
      check.require(fail("give one of --leaf and --ca; a new CA brings a new leaf too"));
    }
    constexpr auto goesWithCa = "it goes with --ca. A leaf cannot be revoked, so for a leaked key rotate the CA";
    if (leaf_ && force_) {
      check.require(fail("--force: {}", goesWithCa));
    }
    // This is no error, since the user may have pasted all of the controller's flags.
    if (leaf_ && std::exchange(options.request.retireAfter, {})) {
      log::warning(fmt::format("ignoring --retire-after: {}", goesWithCa));
    }
    if (!options.query.namesAnything()) {
      check.require(
          fail("name the certificate, by its Service, its Secret, its ServingCertificate or its Certificate"));
    }
    return options;
  }

  LookupFlags lookup_;
  bool leaf_ = false;
  bool ca_ = false;
  bool force_ = false;
  bool wait_ = false;
};

} // namespace

std::unique_ptr<Command> rotateCommand() { return std::make_unique<RotateCommand>(); }

} // namespace certkeeper::cmd
