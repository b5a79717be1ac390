#include "cli/status/render.hpp"

#include <array>

namespace certkeeper::status {
namespace {

constexpr std::array sourceNames{"flags", "leaf", "resource", "adoption", "certificate"};
constexpr std::array stateNames{"InSync", "OutOfSync", "Untrusting", "Defective", "Absent", "Unknown"};
constexpr std::array severityNames{"info", "warning", "error", "error"};

Json jsonOf(const pki::Certificate& certificate) {
  return {{"fingerprint", certificate.fingerprint()},
          {"subject", certificate.subject()},
          {"notBefore", formatTime(certificate.notBefore())},
          {"notAfter", formatTime(certificate.notAfter())}};
}

Json jsonOf(const CertificateLine& line) {
  auto json = jsonOf(line.certificate);
  json["role"] = line.role;
  json["external"] = line.external;
  if (line.renewAt) {
    json["renewalTime"] = formatTime(*line.renewAt);
  }
  if (line.retireAt) {
    json["retirementTime"] = formatTime(*line.retireAt);
  }
  return json;
}

Json jsonOf(const TargetLine& line) {
  Json json{{"name", line.name},
            {"state", stateNames.at(static_cast<std::size_t>(line.state))},
            {"inSync", line.state == TargetLine::State::InSync},
            {"unknownCas", Json::array()}};
  for (const auto& ca : line.unknownCas) {
    json["unknownCas"].push_back(jsonOf(ca));
  }
  return json;
}

Json jsonOf(const rotation::Notice& notice) {
  return {{"severity", severityNames.at(static_cast<std::size_t>(notice.severity))},
          {"code", notice.code},
          {"message", notice.message}};
}

template <class T>
Json arrayOf(const std::vector<T>& items) {
  auto array = Json::array();
  for (const auto& item : items) {
    array.push_back(jsonOf(item));
  }
  return array;
}

/// The item of a list names at most so many of those that it waits for, or the list would grow with their square.
constexpr std::size_t maxWaitedForInList = 10;

Json jsonOf(const Report& report, bool inList) {
  const auto& spec = report.config.spec;
  const auto profile = spec.profile();
  auto waitingFor = report.waitingFor;
  if (inList && report.sharedCa) {
    waitingFor.resize(std::min(waitingFor.size(), maxWaitedForInList));
  }
  Json json{{"namespace", spec.ns},
            {"tlsSecret", spec.tlsSecret},
            {"caSecret", spec.caSecret},
            {"caNamespace", spec.caNs()},
            {"service", spec.service},
            {"dnsNames", spec.dnsNames},
            {"ips", spec.ips},
            {"uris", profile.names.uris},
            {"subject", pki::formatSubject(profile.subject)},
            {"usages", usagesOf(profile)},
            {"settingsFrom", sourceNames.at(static_cast<std::size_t>(report.config.source))},
            {"sound", report.sound()},
            {"stage", name(report.stage)},
            {"waitingFor", waitingFor},
            {"next", Json::array()},
            {"certificates", arrayOf(report.certificates)},
            {"targets", arrayOf(report.targets)},
            {"notices", arrayOf(report.notices)},
            {"notChecked", report.notChecked}};
  if (!report.config.resource.empty()) {
    json[report.config.declarer() == Declarer::Certificate ? "certificate" : "servingCertificate"] =
        report.config.resource;
  }
  for (const auto& action : report.next) {
    json["next"].push_back({{"time", formatTime(action.at.value_or(report.time))},
                            {"estimated", action.estimated},
                            {"reason", action.reason},
                            {"description", action.description}});
    if (!action.after.empty()) {
      json["next"].back()["after"] = action.after;
    }
  }
  if (report.sharedCa) {
    json["sharedCa"] = toJson(*report.sharedCa, !inList);
  }
  return json;
}

} // namespace

Json toJson(const Report& report) { return jsonOf(report, false); }

Json toJson(const Listing& list) {
  auto items = Json::array();
  for (const auto& each : list.items) {
    items.push_back(each.inspection ? jsonOf(reportOf(*each.inspection), true)
                                    : Json{{"namespace", each.ns},
                                           {"tlsSecret", each.tlsSecret},
                                           {"sound", false},
                                           {"error", each.inspection.error().message}});
  }
  return {{"items", std::move(items)}, {"notChecked", list.notChecked}};
}

} // namespace certkeeper::status
