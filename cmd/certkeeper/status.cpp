#include "async/pending.hpp"
#include "base/text.hpp"
#include "cli/status/render.hpp"
#include "cli/terminal/output.hpp"
#include "lookup_flags.hpp"

#include <cstdio>
#include <unistd.h>

namespace certkeeper::cmd {
namespace {

struct StatusRequest {
  status::Query query;
  bool allNamespaces = false;
  terminal::OutputFormat format = terminal::OutputFormat::Table;
};

Task<Result<Exit>> printOne(async::Loop& loop, kube::Client& client, StatusRequest request) {
  status::Reader reader(client, loop.now());
  const auto inspected = co_await status::inspectFully(loop, reader, request.query);
  if (!inspected) {
    co_return inspected.error();
  }
  const auto report = status::reportOf(*inspected);
  fmt::print("{}", request.format == terminal::OutputFormat::Table
                       ? status::renderText(report, terminal::Style::of(STDOUT_FILENO))
                       : terminal::renderDocument(status::toJson(report), request.format));
  co_return report.sound() ? Exit::Success : Exit::Failure;
}

Task<Result<Exit>> printList(async::Loop& loop, kube::Client& client, StatusRequest request) {
  const auto ns = request.allNamespaces ? "" : request.query.ns;
  request.query.ns = ns;
  const auto list = co_await status::inspectAll(loop, client, request.query);
  if (!list) {
    co_return list.error();
  }
  if (request.format != terminal::OutputFormat::Table) {
    fmt::print("{}", terminal::renderDocument(status::toJson(*list), request.format));
  } else if (list->items.empty()) {
    fmt::print(stderr, "Found no certificate of certkeeper's in {}.{}\n",
               ns.empty() ? "this cluster" : "namespace " + ns,
               list->notChecked.empty() ? "" : " Not checked: " + join(list->notChecked, "; "));
  } else {
    fmt::print("{}", status::renderText(*list, request.allNamespaces, terminal::Style::of(STDOUT_FILENO)));
  }
  co_return Exit::Success;
}

class StatusCommand : public Command {
public:
  [[nodiscard]] Description describe() const override {
    return {"status", "Show one certificate, its targets and what happens next; or list them all",
            R"(  # The controller's flags need not be repeated; exits 1 if the certificate is not sound
  certkeeper status -n my-system my-webhook

  # Everything that certkeeper manages
  certkeeper status -A)"};
  }

  FlagGroups flags() override {
    return lookup_.groups(
        {"Output",
         {output_.flag(), {"all-namespaces", &allNamespaces_, "", "List the certificates of every namespace", 'A'}}});
  }

  std::optional<Flag> argument() override { return lookup_.argument(); }

  Exit run() override {
    const auto& flags = lookup_.run;
    auto config = flags.cluster.load();
    const auto ns = flags.cluster.namespaceIn(config);
    FlagChecker check;
    const StatusRequest request{lookup_.query(check, ns), allNamespaces_, output_.resolve(check)};
    const auto timeout = flags.timeout.resolve(check);
    const auto clientOptions = flags.cluster.clientOptions(check, 0);
    if (allNamespaces_ && request.query.namesAnything()) {
      check.require(fail("--all-namespaces: it lists certificates; to see one, give its namespace with -n"));
    }
    if (!check.result()) {
      return usageError(check.result().error());
    }
    async::Loop loop;
    const auto client = config ? kube::connect(loop, std::move(*config), clientOptions) : config.error();
    if (!client) {
      return lookup_.reportError(client.error(), ns);
    }
    const auto print = request.query.namesAnything() ? printOne : printList;
    const auto late = fail("the cluster was not read within {}; raise --timeout", formatDuration(timeout));
    const auto exit = async::runWithin(loop, print(loop, **client, request), timeout, {late});
    return exit ? *exit : lookup_.reportError(exit.error(), ns);
  }

private:
  LookupFlags lookup_;
  OutputFlag output_;
  bool allNamespaces_ = false;
};

} // namespace

std::unique_ptr<Command> statusCommand() { return std::make_unique<StatusCommand>(); }

} // namespace certkeeper::cmd
