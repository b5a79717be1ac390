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
          {"issuer", certificate.issuer()},
          {"serial", certificate.serial()},
          {"keyType", keyTypeOf(certificate)},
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

Json nextOf(const Report& report) {
  auto next = Json::array();
  for (const auto& action : report.next) {
    next.push_back({{"time", formatTime(action.at.value_or(report.time))},
                    {"estimated", action.estimated},
                    {"reason", action.reason},
                    {"description", action.description}});
    if (!action.after.empty()) {
      next.back()["after"] = action.after;
    }
  }
  return next;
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
            {"next", nextOf(report)},
            {"certificates", arrayOf(report.certificates)},
            {"targets", arrayOf(report.targets)},
            {"notices", arrayOf(report.notices)},
            {"notChecked", report.notChecked}};
  if (!report.config.resource.empty()) {
    json[report.config.declarer() == Declarer::Certificate ? "certificate" : "servingCertificate"] =
        report.config.resource;
  }
  if (report.sharedCa) {
    json["sharedCa"] = toJson(*report.sharedCa, !inList);
  }
  return json;
}

/// What is not known is null.
Json jsonOf(const InventoryEntry& entry) {
  const auto& report = entry.report;
  const auto timeOrNull = [](std::optional<WallTime> time) { return time ? Json(formatTime(*time)) : Json(); };
  auto json = entry.inspected ? jsonOf(report, true)
                              : Json{{"namespace", entry.ns},
                                     {"tlsSecret", entry.tlsSecret},
                                     {"sound", entry.valid()},
                                     {"stage", name(report.stage)},
                                     {"next", nextOf(report)},
                                     {"notices", arrayOf(report.notices)},
                                     {"targets", entry.targetsKnown ? arrayOf(report.targets) : Json()}};
  for (std::size_t index = 0; !entry.inspected && index < json["targets"].size(); ++index) {
    json["targets"][index]["unknownCas"] = nullptr;
  }
  json.update({{"kind", name(entry.object.kind)},
               {"name", entry.object.name},
               {"state", name(entry.state)},
               {"inspected", entry.inspected},
               {"issuer", entry.issuer.empty() ? Json() : Json(entry.issuer)},
               {"serial", entry.leaf ? Json(entry.leaf->serial()) : Json()},
               {"keyType", entry.leaf ? Json(keyTypeOf(*entry.leaf)) : Json()},
               {"notAfter", timeOrNull(report.leafEnd)},
               {"caNotAfter", timeOrNull(report.caEnd)}});
  if (!entry.error.empty()) {
    json["error"] = entry.error;
  }
  return json;
}

} // namespace

Json toJson(const Report& report) { return jsonOf(report, false); }

Json toJson(const Inventory& inventory) {
  auto items = Json::array();
  for (const auto& entry : inventory.entries) {
    items.push_back(jsonOf(entry));
  }
  return {{"items", std::move(items)}, {"notChecked", inventory.notChecked}};
}

} // namespace certkeeper::status
