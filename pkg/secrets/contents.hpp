#pragma once

#include "secrets/observe.hpp"

/// Turns a step of the planner into what a Secret is to hold.
namespace certkeeper::secrets {

/// Keys and annotations that it does not name are left alone.
struct SecretChange {
  /// An empty optional removes the key.
  std::map<std::string, std::optional<std::string>> data;
  /// An empty value removes the annotation.
  StringMap annotations;
  /// The CA or leaf that this change brings in, if any.
  std::optional<pki::Certificate> issued;
};

/// `newKey` is needed for a new CA alone.
[[nodiscard]] Result<SecretChange> caContents(const Spec& spec, const Observation& observation, rotation::WriteCa write,
                                              const std::optional<pki::PrivateKey>& newKey, WallTime now);

/// `newKey` is needed for a new leaf alone.
[[nodiscard]] Result<SecretChange> tlsContents(const Spec& spec, const Observation& observation,
                                               const rotation::WriteTls& write,
                                               const std::optional<pki::PrivateKey>& newKey, WallTime now);

} // namespace certkeeper::secrets
