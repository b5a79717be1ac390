#pragma once

#include "cli/status/inspection.hpp"

/// What `status` says of a certificate, whatever the format.
namespace certkeeper::status {

struct CertificateLine {
  /// `ca`, `previous-ca` (it signs until the switch), `retiring-ca` or `leaf`.
  std::string role;
  pki::Certificate certificate;
  /// Its `notBefore`, without our backdating.
  WallTime start{};
  std::optional<WallTime> renewAt;
  std::optional<WallTime> retireAt;
  /// It is not certkeeper's to renew.
  bool external = false;
};

struct TargetLine {
  enum class State { InSync, OutOfSync, Untrusting, Defective, Absent };

  std::string name;
  State state = State::Absent;
  pki::Certificates unknownCas;
};

struct Action {
  /// Empty for now.
  std::optional<WallTime> at;
  bool estimated = false;
  /// In CamelCase.
  std::string reason;
  std::string description;
};

enum class Stage { Steady, Unusable, Requested, Publishing, Propagating, Switching, Retiring, Held };

struct Report {
  CertificateConfig config;
  WallTime time{};
  bool sound = false;
  Stage stage = Stage::Steady;
  std::vector<CertificateLine> certificates;
  std::vector<TargetLine> targets;
  /// What is due now, and then what time will bring.
  std::vector<Action> next;
  /// The targets that lack the new CA, or the servers that still need the old one.
  std::vector<std::string> waitingFor;
  /// The gravest comes first.
  std::vector<rotation::Notice> notices;
};

[[nodiscard]] Report reportOf(const Inspection& inspection);

[[nodiscard]] std::string_view name(Stage stage);
/// In words, with those that it waits for.
[[nodiscard]] std::string describeStage(const Report& report);

} // namespace certkeeper::status
