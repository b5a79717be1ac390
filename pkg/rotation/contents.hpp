#pragma once

#include "rotation/observe.hpp"

/// Turns a step of the planner into what a Secret is to hold.
namespace certkeeper::rotation {

/// Keys and annotations that it does not name are left alone.
struct SecretChange {
  /// An empty optional removes the key.
  std::map<std::string, std::optional<std::string>> data;
  /// An empty value removes the annotation.
  StringMap annotations;
  /// The CA or leaf that this change brings in, if any.
  std::optional<pki::Certificate> issued;
};

/// `settings`, from `encodeSettings`, are stored while a leaf awaits adoption. `newKey` is needed for a new CA alone.
[[nodiscard]] Result<SecretChange> caContents(const Spec& spec, std::string_view settings,
                                              const Observation& observation, WriteCa write,
                                              const std::optional<pki::PrivateKey>& newKey, WallTime now);

/// `settings`, from `encodeSettings`, and `newKey` are needed for a new leaf alone.
[[nodiscard]] Result<SecretChange> tlsContents(const Spec& spec, std::string_view settings,
                                               const Observation& observation, const WriteTls& write,
                                               const std::optional<pki::PrivateKey>& newKey, WallTime now);

} // namespace certkeeper::rotation
