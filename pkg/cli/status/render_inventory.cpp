#include "base/text.hpp"
#include "cli/status/render.hpp"
#include "cli/terminal/table.hpp"

#include <algorithm>
#include <array>

namespace certkeeper::status {
namespace {

terminal::Cell stateCell(InventoryEntry::State state) {
  using enum terminal::Color;
  constexpr std::array colors{Red, Red, Yellow, Yellow, Yellow, Green};
  return {std::string(name(state)), colors.at(static_cast<std::size_t>(state))};
}

std::string nextText(const Report& report) {
  const auto& action = report.next.front();
  if (!action.after.empty()) {
    return fmt::format("{} (waiting)", action.summary);
  }
  if (action.at && *action.at < report.time) {
    return fmt::format("{} (overdue)", action.summary);
  }
  return fmt::format("{} {}", action.summary, action.at ? relative(*action.at, report.time) : "now");
}

terminal::Row inventoryRow(const InventoryEntry& entry, bool wide) {
  const auto& report = entry.report;
  const bool seen = entry.inspected && entry.state != InventoryEntry::State::Unknown;
  const std::string missing = seen || entry.state == InventoryEntry::State::NotIssued ? "<none>" : "<unknown>";
  const auto expiry = [&](std::optional<WallTime> end) { return end ? relative(*end, report.time) : missing; };
  const auto inSync = std::ranges::count(report.targets, TargetLine::State::InSync, &TargetLine::state);
  terminal::Row row{entry.object.text(),
                    stateCell(entry.state),
                    entry.issuer.empty() ? missing : shorten(entry.issuer, wide ? 200 : 50),
                    entry.leaf ? keyTypeOf(*entry.leaf) : missing,
                    expiry(report.leafEnd),
                    entry.targetsKnown ? fmt::format("{}/{}", inSync, report.targets.size()) : "<unknown>",
                    report.next.empty() ? (seen ? "<none>" : "<unknown>") : nextText(report)};
  if (wide) {
    std::vector<std::string> targetNames;
    std::ranges::transform(report.targets, std::back_inserter(targetNames), &TargetLine::name);
    row.insert(row.end(),
               {entry.leaf ? entry.leaf->serial() : missing, entry.tlsSecret,
                entry.service.empty() ? "<none>" : entry.service, expiry(report.caEnd), std::string(name(report.stage)),
                entry.targetsKnown ? (targetNames.empty() ? "<none>" : firstFew(targetNames)) : "<unknown>"});
  }
  return row;
}

/// One line for each certificate keeps a long list readable.
std::string worstNotice(const InventoryEntry& entry, terminal::Style style) {
  if (!entry.error.empty()) {
    return renderNotice(rotation::Notice::Severity::Problem, entry.error, style);
  }
  const auto& notices = entry.report.notices;
  if (notices.empty() || notices.front().severity == rotation::Notice::Severity::Info) {
    return {};
  }
  return renderNotice(notices.front().severity,
                      fmt::format("{}: {}", entry.object.textIn(entry.ns), notices.front().message), style);
}

} // namespace

std::string renderText(const Inventory& inventory, Columns columns, terminal::Style style) {
  std::vector<terminal::Row> rows{{"NAME", "STATE", "ISSUER", "KEY", "EXPIRES", "TARGETS", "NEXT"}};
  if (columns.wide) {
    rows.back().insert(rows.back().end(), {"SERIAL", "SECRET", "SERVICE", "CA EXPIRES", "ROTATION", "TARGET NAMES"});
  }
  if (columns.withNamespace) {
    rows.back().emplace(rows.back().begin(), "NAMESPACE");
  }
  std::string notices;
  auto notChecked = inventory.notChecked;
  for (const auto& entry : inventory.entries) {
    rows.push_back(inventoryRow(entry, columns.wide));
    if (columns.withNamespace) {
      rows.back().emplace(rows.back().begin(), entry.ns);
    }
    notices += worstNotice(entry, style);
    for (const auto& skipped : entry.report.notChecked) {
      if (std::ranges::count(notChecked, skipped) == 0) {
        notChecked.push_back(skipped);
      }
    }
  }
  return withFooter(terminal::renderTable(rows, style), notices, notChecked, style);
}

} // namespace certkeeper::status
