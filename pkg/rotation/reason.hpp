#pragma once

#include <string_view>

namespace certkeeper::rotation {

/// Why a step is taken, or what a wait is for.
enum class Reason {
  // A new CA or leaf.
  Missing,
  Unreadable,
  KeyMismatch,
  Expired,
  NotYetValid,
  Due,
  Requested,
  Adopted,
  Superseded,
  SignerChanged,
  MissingName,
  ValidityChanged,
  AlgorithmChanged,
  ProfileChanged,
  // A new bundle in a target.
  TrustMissing,
  Retired,
  Junk,
  Withdrawn,
  FieldReleased,
  // A Secret's other contents.
  BundleChanged,
  SwitchDone,
  RecordsChanged,
  SettingsChanged,
};

/// For logs, Events and metrics: `SignerChanged`.
[[nodiscard]] std::string_view name(Reason reason);

} // namespace certkeeper::rotation
