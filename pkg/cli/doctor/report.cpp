#include "cli/doctor/report.hpp"

#include "base/text.hpp"
#include "cli/doctor/group.hpp"
#include "cli/terminal/table.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace certkeeper::doctor {
namespace {

using terminal::Color;

/// A longer list of rows, objects or commands is cut short. JSON and YAML have all of it.
constexpr std::size_t maxListedItems = 4;

std::string_view consequenceOf(const Hook& hook) {
  switch (hook.impact) {
  case Impact::RefusesRequests: return "the API server rejects matching requests (failurePolicy: Fail)";
  case Impact::SkipsWebhook: return "the API server lets matching requests pass unreviewed (failurePolicy: Ignore)";
  case Impact::NeverCalled:
    return hook.webhook.empty() ? "none for now: the CRD has one version, so the API server converts nothing"
                                : "none for now: the API server never calls a webhook that has no rules";
  case Impact::BreaksConversion: return "clients can read and write this resource only in its stored version";
  case Impact::BreaksApi:
    return "clients cannot use this API, which can also stall API discovery and the deletion of namespaces";
  }
  return {};
}

bool isBlocking(const Hook& hook, const Finding& finding) {
  return finding.severity == Severity::Error && hook.impact != Impact::SkipsWebhook;
}

std::string_view wordFor(Severity severity) { return severity == Severity::Error ? "error" : "warning"; }
Color colorFor(Severity severity) { return severity == Severity::Error ? Color::Red : Color::Yellow; }

/// A hook without a name stands for all objects of a kind that could not be listed.
bool isWholeKind(const Hook& hook) { return hook.name.empty(); }
std::string objectOf(const Hook& hook) { return hook.object() + (isWholeKind(hook) ? "*" : ""); }
Json identityOf(const Hook& hook) { return {{"kind", hook.kind}, {"name", hook.name}, {"webhook", hook.webhook}}; }

Json groupDocument(const FindingGroup& group) {
  auto affected = Json::array();
  bool blocking = false;
  for (const auto& [hook, finding] : group.members) {
    affected.push_back(identityOf(*hook));
    blocking |= isBlocking(*hook, *finding);
  }
  const auto& lead = group.lead();
  return {
      {"severity", wordFor(lead.severity)}, {"code", lead.code},   {"message", lead.message}, {"blocking", blocking},
      {"remedies", group.remedies()},       {"affected", affected}};
}

Json toDocument(const std::vector<Verdict>& verdicts, const std::vector<FindingGroup>& groups, Severity least) {
  auto findings = Json::array();
  auto examined = Json::array();
  auto unexamined = Json::array();
  for (const auto& [hook, hookFindings, expiry] : verdicts) {
    const auto identity = identityOf(hook);
    for (const auto& finding : hookFindings) {
      if (finding.severity > least) {
        continue;
      }
      findings.emplace_back(identity).update({{"severity", wordFor(finding.severity)},
                                              {"code", finding.code},
                                              {"message", finding.message},
                                              {"blocking", isBlocking(hook, finding)},
                                              {"remedy", finding.remedy}});
      if (const auto& shared = finding.sharedCa) {
        findings.back()["sharedCa"] = {{"secret", shared->secret},
                                       {"behind", shared->namesOf(status::Member::State::Behind)},
                                       {"lacking", shared->lackingRoot()}};
      }
    }
    if (isWholeKind(hook)) {
      unexamined.push_back(hook.kind);
    } else {
      examined.emplace_back(identity).update({{"server", hook.destination.text()},
                                              {"healthy", hookFindings.empty()},
                                              {"expires", expiry ? Json(formatTime(*expiry)) : Json()}});
    }
  }
  auto grouped = Json::array();
  std::ranges::transform(groups, std::back_inserter(grouped), groupDocument);
  return {{"findings", findings}, {"groups", grouped}, {"examined", examined}, {"unexaminedKinds", unexamined}};
}

terminal::Cell statusOf(const Verdict& verdict) {
  if (verdict.findings.empty()) {
    return {"OK", Color::Green};
  }
  std::vector<std::string> codes;
  for (const auto& finding : verdict.findings) {
    if (std::ranges::find(codes, finding.code) == codes.end()) {
      codes.push_back(finding.code);
    }
  }
  return {join(codes, ","), colorFor(verdict.findings.front().severity)};
}

/// Many rows that differ only in the webhook's name become one.
std::vector<terminal::Row> mergeAlikeRows(const std::vector<terminal::Row>& rows) {
  const auto keyOf = [](const terminal::Row& row) {
    return std::vector{row[0].text, row[2].text, row[3].text, row[4].text};
  };
  std::map<std::vector<std::string>, std::size_t> counts;
  for (const auto& row : rows) {
    ++counts[keyOf(row)];
  }
  std::vector<terminal::Row> merged;
  for (const auto& row : rows) {
    if (auto& count = counts[keyOf(row)]; count > maxListedItems) {
      merged.emplace_back(row)[1].text = fmt::format("({} webhooks)", std::exchange(count, 0));
    } else if (count > 0) {
      merged.push_back(row);
    }
  }
  return merged;
}

std::string overview(const std::vector<Verdict>& verdicts, WallTime now, terminal::Style style, Severity least) {
  std::vector<terminal::Row> rows{{"NAME", "WEBHOOK", "SERVER", "EXPIRES", "STATUS"}};
  for (const auto& verdict : verdicts) {
    const auto& hook = verdict.hook;
    if (least == Severity::Warning || (!verdict.findings.empty() && verdict.findings.front().severity == least)) {
      rows.push_back({objectOf(hook), hook.webhook.empty() ? "-" : hook.webhook,
                      isWholeKind(hook) ? "-" : hook.destination.text(),
                      verdict.expiry ? formatRoughly(*verdict.expiry - now) : "-", statusOf(verdict)});
    }
  }
  return rows.size() == 1 ? "" : terminal::renderTable(mergeAlikeRows(rows), style) + '\n';
}

std::string subjectOf(const FindingGroup& group) {
  const auto& first = *group.members.front().hook;
  if (group.members.size() == 1) {
    return first.webhook.empty() ? objectOf(first) : objectOf(first) + ", webhook " + first.webhook;
  }
  const auto isApi = [](const FindingGroup::Member& member) { return member.hook->impact == Impact::BreaksApi; };
  const auto* noun = std::ranges::none_of(group.members, isApi)  ? "webhooks"
                     : std::ranges::all_of(group.members, isApi) ? "aggregated APIs"
                                                                 : "webhooks and aggregated APIs";
  const auto& server = first.destination;
  return fmt::format("{} {} that call {}", group.members.size(), noun,
                     server.isService() ? fmt::format("the Service {}/{}", server.ns, server.service) : server.host);
}

/// One line for each object, with the names of its webhooks.
std::vector<std::string> affectedBy(const FindingGroup& group) {
  std::map<std::string, std::vector<std::string>> webhooksByObject;
  for (const auto& member : group.members) {
    webhooksByObject[objectOf(*member.hook)].push_back(member.hook->webhook);
  }
  std::vector<std::string> lines;
  lines.reserve(webhooksByObject.size());
  for (const auto& [object, webhooks] : webhooksByObject) {
    lines.push_back(webhooks.front().empty() ? object : fmt::format("{} ({})", object, status::firstFew(webhooks)));
  }
  return lines;
}

std::vector<std::string> effectsOf(const FindingGroup& group) {
  std::map<std::string, std::size_t> counts;
  for (const auto& [hook, finding] : group.members) {
    const bool isCertain = finding->severity == Severity::Error || hook->impact == Impact::NeverCalled;
    if (!isWholeKind(*hook)) {
      ++counts[fmt::format("{}{}", isCertain ? "" : "if calls fail, ", consequenceOf(*hook))];
    }
  }
  std::vector<std::string> lines;
  lines.reserve(counts.size());
  for (const auto& [effect, count] : counts) {
    lines.push_back(counts.size() == 1 ? effect : fmt::format("for {} of them, {}", count, effect));
  }
  return lines;
}

std::vector<std::string> cutShort(std::vector<std::string> lines, std::string_view noun) {
  if (const auto count = lines.size(); count > maxListedItems) {
    lines.resize(maxListedItems - 1);
    lines.push_back(fmt::format("and {} more {}, which -o json lists", count - lines.size(), noun));
  }
  return lines;
}

std::string detail(const FindingGroup& group, terminal::Style style) {
  const auto& lead = group.lead();
  auto text = fmt::format(
      "{} {}\n", style.paint(fmt::format("{} {}:", wordFor(lead.severity), lead.code), colorFor(lead.severity)),
      style.paint(subjectOf(group), Color::Bold));
  const auto add = [&](std::string_view label, const std::vector<std::string>& lines) {
    for (const auto& line : lines) {
      text += fmt::format("  {:9}{}\n", std::exchange(label, ""), style.paint(line));
    }
  };
  add("Cause:", {lead.message});
  if (group.members.size() > 1) {
    add("Affects:", cutShort(affectedBy(group), "objects"));
  }
  add("Effect:", effectsOf(group));
  add("Remedy:", cutShort(group.remedies(), "commands"));
  return text + '\n';
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

} // namespace

std::string renderReport(const std::vector<Verdict>& verdicts, WallTime now, terminal::OutputFormat format,
                         terminal::Style style, Severity least) {
  auto groups = groupByCause(verdicts);
  const auto errors = static_cast<std::size_t>(
      std::ranges::count(groups, Severity::Error, [](const FindingGroup& group) { return group.lead().severity; }));
  const auto warnings = groups.size() - errors;
  if (least == Severity::Error) {
    groups.resize(errors);
  }
  if (format != terminal::OutputFormat::Table) {
    return terminal::renderDocument(toDocument(verdicts, groups, least), format);
  }
  if (verdicts.empty()) {
    return "This cluster has no webhooks and no aggregated APIs.\n";
  }
  auto text = overview(verdicts, now, style, least);
  for (const auto& group : groups) {
    text += detail(group, style);
  }
  const auto healthy = std::ranges::count_if(verdicts, [](const Verdict& verdict) { return verdict.findings.empty(); });
  return text + fmt::format("{} of {} healthy; {}, {}{}\n", healthy, verdicts.size(), counted(errors, "error"),
                            counted(warnings, "warning"),
                            least == Severity::Error && warnings > 0 ? " (hidden by --severity)" : "");
}

} // namespace certkeeper::doctor
