#include "cli/doctor/report.hpp"

#include "base/text.hpp"
#include "cli/terminal/table.hpp"

#include <algorithm>

namespace certkeeper::doctor {
namespace {

using terminal::Color;

std::string_view consequenceOf(const Hook& hook) {
  switch (hook.impact) {
  case Impact::RefusesRequests: return "blocks the requests that it matches (failurePolicy: Fail)";
  case Impact::SkipsWebhook: return "blocks nothing, but requests pass unreviewed (failurePolicy: Ignore)";
  case Impact::NeverCalled:
    return hook.webhook.empty() ? "blocks nothing: the CRD has one version, so nothing is converted"
                                : "blocks nothing: the webhook has no rules";
  case Impact::BreaksConversion: return "blocks reads and writes of this kind in any but its stored version";
  case Impact::BreaksApi: return "blocks this API, and can stall discovery and the deletion of namespaces";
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

Json toDocument(const std::vector<Verdict>& verdicts) {
  auto findings = Json::array();
  auto examined = Json::array();
  for (const auto& [hook, hookFindings, expiry] : verdicts) {
    const Json identity{{"kind", hook.kind}, {"name", hook.name}, {"webhook", hook.webhook}};
    for (const auto& finding : hookFindings) {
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
    if (!isWholeKind(hook)) {
      examined.emplace_back(identity).update({{"server", hook.destination.text()},
                                              {"healthy", hookFindings.empty()},
                                              {"expires", expiry ? Json(formatTime(*expiry)) : Json()}});
    }
  }
  return {{"findings", findings}, {"examined", examined}};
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

std::string overview(const std::vector<Verdict>& verdicts, WallTime now, terminal::Style style) {
  std::vector<terminal::Row> rows{{"NAME", "WEBHOOK", "SERVER", "EXPIRES", "STATUS"}};
  for (const auto& verdict : verdicts) {
    const auto& hook = verdict.hook;
    rows.push_back({objectOf(hook), hook.webhook.empty() ? "-" : hook.webhook,
                    isWholeKind(hook) ? "-" : hook.destination.text(),
                    verdict.expiry ? formatRoughly(*verdict.expiry - now) : "-", statusOf(verdict)});
  }
  return terminal::renderTable(rows, style);
}

std::string detail(const Hook& hook, const Finding& finding, terminal::Style style) {
  const auto subject = hook.webhook.empty() ? objectOf(hook) : objectOf(hook) + ", webhook " + hook.webhook;
  auto text = fmt::format(
      "\n{} {}\n  Cause:   {}\n",
      style.paint(fmt::format("{} {}:", wordFor(finding.severity), finding.code), colorFor(finding.severity)),
      style.paint(subject, Color::Bold), style.paint(finding.message));
  if (!isWholeKind(hook)) {
    const bool isCertain = finding.severity == Severity::Error || hook.impact == Impact::NeverCalled;
    text += fmt::format("  Effect:  {}{}\n", isCertain ? "" : "if calls fail, it ", consequenceOf(hook));
  }
  return text + fmt::format("  Remedy:  {}\n", style.paint(finding.remedy));
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

} // namespace

std::string renderReport(const std::vector<Verdict>& verdicts, WallTime now, terminal::OutputFormat format,
                         terminal::Style style) {
  if (format != terminal::OutputFormat::Table) {
    return terminal::renderDocument(toDocument(verdicts), format);
  }
  if (verdicts.empty()) {
    return "This cluster has no webhooks and no aggregated APIs.\n";
  }
  auto text = overview(verdicts, now, style);
  for (const auto severity : {Severity::Error, Severity::Warning}) {
    for (const auto& verdict : verdicts) {
      for (const auto& finding : verdict.findings) {
        text += finding.severity == severity ? detail(verdict.hook, finding, style) : "";
      }
    }
  }
  const auto healthy = std::ranges::count_if(verdicts, [](const Verdict& verdict) { return verdict.findings.empty(); });
  return text + fmt::format("\n{} of {} healthy; {}, {}\n", healthy, verdicts.size(),
                            counted(countFindings(verdicts, Severity::Error), "error"),
                            counted(countFindings(verdicts, Severity::Warning), "warning"));
}

} // namespace certkeeper::doctor
