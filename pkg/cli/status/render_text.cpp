#include "base/text.hpp"
#include "cli/status/render.hpp"
#include "cli/terminal/table.hpp"

#include <algorithm>

namespace certkeeper::status {
namespace {

using terminal::Cell;
using terminal::Color;
using terminal::Row;

constexpr std::size_t barWidth = 30;
constexpr std::size_t fingerprintWidth = 8;
constexpr std::size_t maxTargetsShown = 30;

std::string shortId(const pki::Certificate& certificate) {
  return certificate.fingerprint().substr(0, fingerprintWidth);
}

Color colorOf(const CertificateLine& line, WallTime now) {
  if (now > line.certificate.notAfter()) {
    return Color::Red;
  }
  if (!line.renewAt) {
    return Color::Dim;
  }
  return now >= *line.renewAt ? Color::Yellow : Color::Green;
}

std::string renewalText(const CertificateLine& line, WallTime now) {
  if (line.retireAt) {
    return "retires " + relative(*line.retireAt, now);
  }
  if (line.external) {
    return "managed elsewhere";
  }
  if (!line.renewAt) {
    return "-";
  }
  return now < *line.renewAt ? relative(*line.renewAt, now) : "due " + relative(*line.renewAt, now);
}

Cell cellOf(TargetLine::State state) {
  switch (state) {
  case TargetLine::State::InSync: return {"in sync", Color::Green};
  case TargetLine::State::OutOfSync: return {"out of sync", Color::Yellow};
  case TargetLine::State::Untrusting: return {"does not trust the leaf", Color::Red};
  case TargetLine::State::Defective: return {"cannot be checked", Color::Red};
  case TargetLine::State::Unknown: return {"unknown", Color::Yellow};
  case TargetLine::State::Absent: break;
  }
  return {"does not exist", Color::Yellow};
}

std::string whenOf(const Action& action, WallTime now) {
  if (!action.after.empty()) {
    return "after " + action.after;
  }
  if (!action.at) {
    return "now";
  }
  return action.estimated ? "in about " + relative(*action.at, now).substr(3)
                          : fmt::format("{} ({})", relative(*action.at, now), formatTime(*action.at));
}

std::string sourceOf(const CertificateConfig& config) {
  switch (config.source) {
  case CertificateConfig::Source::Resource: return "from servingcertificate/" + config.resource;
  case CertificateConfig::Source::Certificate: return "from certificate.cert-manager.io/" + config.resource;
  case CertificateConfig::Source::Leaf: return "as the controller last stored them in the TLS Secret";
  case CertificateConfig::Source::Adoption:
    return "as stored when --adopt began to take over; keep that flag until the leaf is replaced";
  case CertificateConfig::Source::Flags: break;
  }
  return "from this command's flags alone, which must match the controller's";
}

Cell cellOf(Health health) {
  switch (health) {
  case Health::Valid: return {"Valid", Color::Green};
  case Health::NeedsAttention: return {"Valid, but needs attention: see the messages below", Color::Yellow};
  case Health::Unknown: return {"Unknown: a Secret, target or resource could not be read", Color::Yellow};
  case Health::Invalid: break;
  }
  return {"Not valid", Color::Red};
}

std::vector<Row> summaryRows(const Report& report) {
  const auto& spec = report.config.spec;
  auto names = spec.dnsNames;
  names.insert(names.end(), spec.ips.begin(), spec.ips.end());
  const auto profile = spec.profile();
  names.insert(names.end(), profile.names.uris.begin(), profile.names.uris.end());
  std::vector<Row> rows;
  const auto add = [&rows](const char* label, std::string text) {
    rows.push_back({Cell(label), Cell(std::move(text))});
  };
  add("Secrets:", fmt::format("{}/{}{}", spec.ns, spec.tlsSecret, spec.selfSigned ? "" : ", " + spec.caKey()));
  add("Names:", names.empty() ? "<none>" : shorten(join(names), 400));
  if (spec.extras->profile) {
    const auto usages = usagesOf(profile);
    add("Subject:", profile.subject.empty() ? "<none>" : shorten(pki::formatSubject(profile.subject), 400));
    add("Usages:", usages.empty() ? "not for TLS" : join(usages));
  }
  add("Settings:", sourceOf(report.config));
  rows.push_back({"Status:", cellOf(report.health)});
  add("Rotation:", fmt::format("{}: {}", name(report.stage), describeStage(report)));
  if (report.sharedCa) {
    add("Shared CA:", summaryOf(*report.sharedCa));
  }
  for (const auto& action : report.next) {
    add(&action == &report.next.front() ? "Next:" : "Then:",
        fmt::format("{}: {}", whenOf(action, report.time), action.description));
  }
  return rows;
}

std::vector<Row> certificateRows(const Report& report, bool wide) {
  std::vector<Row> rows{{"ROLE", "SHA-256", "LIFETIME (| now, R renewal)", "EXPIRES", "RENEWAL"}};
  if (wide) {
    rows.back().insert(rows.back().end(), {"KEY", "SERIAL", "ISSUER"});
  }
  for (const auto& line : report.certificates) {
    rows.push_back({line.role, shortId(line.certificate),
                    Cell(lifetimeBar(line, report.time), colorOf(line, report.time)),
                    relative(line.certificate.notAfter(), report.time), renewalText(line, report.time)});
    if (const auto& certificate = line.certificate; wide) {
      rows.back().insert(rows.back().end(),
                         {keyTypeOf(certificate), certificate.serial(), shorten(certificate.issuer(), 200)});
    }
  }
  return rows;
}

std::vector<Row> targetRows(const Report& report) {
  std::vector<Row> rows{{"TARGET", "STATE", "UNKNOWN CAS"}};
  auto shown = report.targets;
  if (shown.size() > maxTargetsShown) {
    std::ranges::stable_partition(shown,
                                  [](const TargetLine& line) { return line.state != TargetLine::State::InSync; });
    shown.resize(maxTargetsShown);
  }
  for (const auto& target : shown) {
    const bool read = target.state != TargetLine::State::Unknown && target.state != TargetLine::State::Defective;
    rows.push_back({target.name, cellOf(target.state), read ? "<none>" : "-"});
    for (const auto& ca : target.unknownCas) {
      if (&ca != &target.unknownCas.front()) {
        rows.push_back({"", "", ""});
      }
      rows.back().back() = Cell(fmt::format("{} {}, expires {}", shortId(ca), shorten(ca.subject(), 60),
                                            relative(ca.notAfter(), report.time)),
                                Color::Yellow);
    }
  }
  if (shown.size() < report.targets.size()) {
    rows.push_back({fmt::format("and {} more, which -o json lists", report.targets.size() - shown.size())});
  }
  return rows;
}

} // namespace

std::string relative(WallTime time, WallTime now) {
  const auto span = formatRoughly(std::chrono::ceil<std::chrono::seconds>(std::chrono::abs(time - now)));
  return time >= now ? "in " + span : span + " ago";
}

std::string renderNotice(rotation::Notice::Severity severity, const std::string& message, terminal::Style style) {
  using enum rotation::Notice::Severity;
  const auto label = severity >= Problem   ? style.paint("Problem:", Color::Red)
                     : severity == Warning ? style.paint("Warning:", Color::Yellow)
                                           : "Note:";
  return fmt::format("{} {}\n", label, style.paint(message));
}

std::string withFooter(const std::string& text, std::string notices, const std::vector<std::string>& notChecked,
                       terminal::Style style) {
  if (!notChecked.empty()) {
    notices += style.paint("Not checked: " + join(notChecked, "; "), Color::Dim) + '\n';
  }
  return notices.empty() ? text : text + '\n' + notices;
}

std::string lifetimeBar(const CertificateLine& line, WallTime now) {
  const auto end = line.certificate.notAfter();
  const auto place = [&](WallTime time) {
    const auto fraction = std::chrono::duration<double>(time - line.start) / std::max(end - line.start, 1ms);
    return static_cast<std::size_t>(std::clamp(fraction * barWidth, 0.0, barWidth - 1.0));
  };
  std::string bar(place(now), '=');
  bar.resize(barWidth, '-');
  if (const auto mark = line.retireAt ? line.retireAt : line.renewAt) {
    auto at = place(*mark);
    // Move the mark by one column, so that it does not hide the mark for now.
    if (at == place(now)) {
      at = (*mark > now && at + 1 < barWidth) || at == 0 ? at + 1 : at - 1;
    }
    bar[at] = line.retireAt ? 'X' : 'R';
  }
  bar[place(now)] = '|';
  return '[' + bar + ']';
}

std::string renderText(const Report& report, terminal::Style style, bool wide) {
  auto text = terminal::renderTable(summaryRows(report), style);
  if (!report.certificates.empty()) {
    text += '\n' + terminal::renderTable(certificateRows(report, wide), style);
  }
  if (!report.targets.empty()) {
    text += '\n' + terminal::renderTable(targetRows(report), style);
  } else if (!report.sharedCa) {
    text += "\nTargets: none known\n";
  }
  if (report.sharedCa) {
    text += '\n' + renderText(*report.sharedCa, style);
  }
  std::string footer;
  for (const auto& notice : report.notices) {
    footer += renderNotice(notice.severity, notice.message, style);
  }
  return withFooter(text, footer, report.notChecked, style);
}

} // namespace certkeeper::status
