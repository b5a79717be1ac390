#pragma once

#include "cli/status/inspection.hpp"

/// The contents of the output of `status`, before it is rendered as text or JSON.
namespace certkeeper::status {

struct CertificateLine {
  /// `ca`, `previous-ca` (it signs until the switch), `retiring-ca` or `leaf`.
  std::string role;
  pki::Certificate certificate;
  /// Its `notBefore`, without our backdating.
  WallTime start{};
  std::optional<WallTime> renewAt;
  std::optional<WallTime> retireAt;
  /// Someone else renews it.
  bool external = false;
};

struct TargetLine {
  enum class State { InSync, OutOfSync, Untrusting, Defective, Absent };

  std::string name;
  State state = State::Absent;
  pki::Certificates unknownCas;
};

struct Action {
  /// It is empty if the action is due now.
  std::optional<WallTime> at;
  bool estimated = false;
  /// A code in CamelCase.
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
  /// The action that is due now, if any, and then the next scheduled one.
  std::vector<Action> next;
  /// The targets that lack the new CA, or the servers that still need the old one.
  std::vector<std::string> waitingFor;
  /// The most severe comes first.
  std::vector<rotation::Notice> notices;
};

[[nodiscard]] Report reportOf(const Inspection& inspection);

[[nodiscard]] std::string_view name(Stage stage);
/// Describes the stage in words, and names the objects that it waits for.
[[nodiscard]] std::string describeStage(const Report& report);

} // namespace certkeeper::status
