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
  kube::LabelSelector selector;
  status::InventoryOptions inventory;
  terminal::OutputFormat format = terminal::OutputFormat::Table;
  status::Columns columns;
  bool exitCode = false;
  std::string nothingFound;
};

Task<Result<Exit>> printOne(async::Loop& loop, kube::Client& client, StatusRequest request) {
  status::Reader reader(client, loop.now());
  const auto inspected = co_await status::inspectFully(loop, reader, request.query);
  if (!inspected) {
    co_return inspected.error();
  }
  const auto report = status::reportOf(*inspected);
  fmt::print("{}", request.format == terminal::OutputFormat::Table
                       ? status::renderText(report, terminal::Style::of(STDOUT_FILENO), request.columns.wide)
                       : terminal::renderDocument(status::toJson(report), request.format));
  co_return report.sound() ? Exit::Success : Exit::Failure;
}

void explainEmptyList(const status::Inventory& inventory, const StatusRequest& request) {
  const auto finding = inventory.expiringLater == 0
                           ? "Found " + request.nothingFound
                           : fmt::format("No certificate expires within {} ({} checked)",
                                         formatDuration(*request.inventory.expiringWithin), inventory.expiringLater);
  fmt::print(stderr, "{}.{}\n", finding,
             inventory.notChecked.empty() ? "" : " Not checked: " + join(inventory.notChecked, "; "));
}

Task<Result<Exit>> printList(async::Loop& loop, kube::Client& client, StatusRequest request) {
  const auto wanted = status::withLabels(request.selector);
  const auto listing = co_await status::inspectAll(loop, client, request.query, wanted);
  if (!listing) {
    co_return listing.error();
  }
  const auto inventory = status::inventoryOf(*listing, request.inventory);
  if (request.format != terminal::OutputFormat::Table) {
    fmt::print("{}", terminal::renderDocument(status::toJson(inventory), request.format));
  } else if (inventory.entries.empty()) {
    explainEmptyList(inventory, request);
  } else {
    fmt::print("{}", status::renderText(inventory, request.columns, terminal::Style::of(STDOUT_FILENO)));
  }
  std::fflush(stdout);
  const auto checked = request.exitCode ? status::checkInventory(inventory, request.inventory) : Result<>();
  co_return checked ? Exit::Success : failure(checked.error());
}

class StatusCommand : public Command {
public:
  [[nodiscard]] Description describe() const override {
    return {"status", "List certificates, or show one with its targets and what happens next",
            R"(  # One certificate. Exits 1 if it is not valid, or a target does not trust it
  certkeeper status -n my-system my-webhook
  certkeeper status -n my-system certificate/my-webhook

  # Every certificate that certkeeper manages, the first to expire on top
  certkeeper status -A -o wide --sort-by expiry

  # For a script: exits 1 if one of the team's certificates expires within 30 days
  certkeeper status -A -l team=shop --expiring-within 30d --exit-code)"};
  }

  FlagGroups flags() override {
    auto output = output_.flag();
    output.help = "table (default), wide, json or yaml";
    output.choices = "table wide json yaml";
    // In the environment, the flags of a list would break `status NAME`, or change what a script sees.
    FlagGroup own{"Output",
                  {output,
                   {.name = "sort-by",
                    .target = &sortBy_,
                    .placeholder = "COLUMN",
                    .help = "Sort a list by namespace (default), name, state, issuer, key, expiry or next",
                    .choices = status::sortKeyNames,
                    .inEnvironment = false},
                   {.name = "expiring-within",
                    .target = &expiringWithin_,
                    .placeholder = "TIME",
                    .help = "List only certificates that expire within this time, or have no known expiry",
                    .choices = "7d 30d 90d",
                    .inEnvironment = false},
                   {.name = "exit-code",
                    .target = &exitCode_,
                    .help = "Exit 1 if a listed certificate is not valid, or if --expiring-within lists any",
                    .inEnvironment = false}}};
    return lookup_.groups(std::move(own), /*allNamespacesInEnvironment=*/true);
  }

  std::optional<Flag> argument() override { return lookup_.argument(); }

  Exit run() override {
    const auto& flags = lookup_.run;
    auto config = flags.cluster.load();
    const auto ns = flags.cluster.namespaceIn(config);
    FlagChecker check;
    const auto request = resolve(check, ns);
    const auto timeout = flags.timeout.resolve(check);
    const auto clientOptions = flags.cluster.clientOptions(check, 0);
    if (!check.result()) {
      return usageError(check.result().error());
    }
    async::Loop loop;
    const auto client = config ? kube::connect(loop, std::move(*config), clientOptions) : config.error();
    if (!client) {
      return lookup_.reportError(client.error(), ns);
    }
    const auto print = request.query.namesAnything() ? printOne : printList;
    const auto late = fail("reading the cluster took longer than {}: raise --timeout", formatDuration(timeout));
    const auto exit = async::runWithin(loop, print(loop, **client, request), timeout, {late});
    return exit ? *exit : lookup_.reportError(exit.error(), ns);
  }

private:
  [[nodiscard]] StatusRequest resolve(FlagChecker& check, const std::string& ns) const {
    StatusRequest request{.query = lookup_.query(check, ns),
                          .selector = lookup_.labelSelector(check),
                          .columns = {lookup_.allNamespaces, lowerCase(output_.format) == "wide"},
                          .exitCode = exitCode_};
    request.nothingFound = lookup_.nothingFound(request.query.ns);
    if (const auto format = terminal::parseOutputFormat(output_.format)) {
      request.format = *format;
    } else if (!output_.format.empty() && !request.columns.wide) {
      check.require(fail("--output: {} is not an output format: use table, wide, json or yaml", quote(output_.format)));
    }
    const bool sorts = sortBy_ != LookupFlags::notGiven;
    const bool filters = expiringWithin_ != LookupFlags::notGiven;
    if (sorts) {
      request.inventory.sortBy = check.take("sort-by", status::parseSortKey(sortBy_));
    }
    if (trim(expiringWithin_).empty()) {
      check.require(fail("--expiring-within: it is empty; give a time such as 30d, or leave the flag out"));
    } else if (filters) {
      request.inventory.expiringWithin = check.take("expiring-within", parseDuration(expiringWithin_));
    }
    if (request.query.namesAnything() && (sorts || filters)) {
      check.require(fail("{} applies only to a list: leave out the certificate's name",
                         sorts ? "--sort-by" : "--expiring-within"));
    }
    return request;
  }

  LookupFlags lookup_;
  OutputFlag output_;
  std::string sortBy_ = LookupFlags::notGiven;
  std::string expiringWithin_ = LookupFlags::notGiven;
  bool exitCode_ = false;
};

} // namespace

std::unique_ptr<Command> statusCommand() { return std::make_unique<StatusCommand>(); }

} // namespace certkeeper::cmd
