#pragma once

#include "cli/status/inspection.hpp"

/// The contents of the output of `status`, before it is rendered as text or JSON.
namespace certkeeper::status {

struct CertificateLine {
  /// `ca`, `previous-ca` (it signs until the switch), `retiring-ca`, `root-ca`, `intermediate` or `leaf`. The
  /// next certificate of a self-signed one is its `successor`.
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
  enum class State { InSync, OutOfSync, Untrusting, Defective, Absent, Unknown };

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
  /// What must happen first, if no clock decides that. `at` is then the earliest time.
  std::string after;
  /// Two or three words, for a table.
  std::string_view summary;
};

enum class Stage { Steady, Unusable, Requested, Publishing, Propagating, Switching, Retiring, Held, Unknown };

enum class Health {
  Valid,
  /// The leaf is usable and the targets trust it, but a notice warns of something else.
  NeedsAttention,
  /// Something that decides it could not be read.
  Unknown,
  Invalid,
};

struct Report {
  /// The field `sound` of the JSON output, which also decides the exit code.
  [[nodiscard]] bool sound() const { return health <= Health::NeedsAttention; }

  CertificateConfig config;
  WallTime time{};
  Health health = Health::Invalid;
  Stage stage = Stage::Steady;
  std::vector<CertificateLine> certificates;
  /// When the first certificate in the leaf's chain ends, and in the CA's.
  std::optional<WallTime> leafEnd;
  std::optional<WallTime> caEnd;
  std::vector<TargetLine> targets;
  /// The action that is due now, if any, and then the next scheduled one.
  std::vector<Action> next;
  /// The holders that lack the new CA or cannot be read, the CA's owner, or the servers that still need the old CA.
  std::vector<std::string> waitingFor;
  /// Null unless other certificates use its CA.
  std::shared_ptr<const SharedCa> sharedCa;
  /// The most severe comes first.
  std::vector<rotation::Notice> notices;
  std::vector<std::string> notChecked;
};

[[nodiscard]] Report reportOf(const Inspection& inspection);
[[nodiscard]] Action actionOf(const rotation::Deadline& deadline);

/// Such as `ecdsa-p256`, or `other` for a type or size that certkeeper does not generate.
[[nodiscard]] std::string keyTypeOf(const pki::Certificate& certificate);

/// Whether no new leaf can be issued before the switch, because the key of the present leaf's CA is not at hand.
[[nodiscard]] bool leafAwaitsSwitch(const Inspection& inspection);

/// Those of `server`, `client` and `ca` that a certificate with this profile can be.
[[nodiscard]] std::vector<std::string> usagesOf(const pki::Profile& profile);

[[nodiscard]] std::string_view name(Stage stage);
/// Describes the stage in words, and names the objects that it waits for.
[[nodiscard]] std::string describeStage(const Report& report);

} // namespace certkeeper::status
