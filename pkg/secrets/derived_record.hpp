#pragma once

#include "secrets/stored.hpp"

namespace certkeeper::secrets {

/// The value of `derivedAnnotation`: what we added to a TLS Secret, so that we can tell when it is stale, and remove
/// it.
struct DerivedRecord {
  /// A digest of the settings of the formats, which tells another replica's work from ours.
  std::string settings;
  /// For each data key, a digest of its bytes and of all that they were made from. Keystores are salted, so they cannot
  /// be made again and compared. The private key is part of each digest, so none helps to guess a password.
  StringMap data;
  std::vector<std::string> labels;
  std::vector<std::string> annotations;
  /// For a leaf that was taken over, its `acceptanceOf` at that time.
  std::string accepted;

  bool operator==(const DerivedRecord&) const = default;
};

[[nodiscard]] std::string encodeRecord(const DerivedRecord& record);
/// Nothing if the annotation is missing or damaged.
[[nodiscard]] std::optional<DerivedRecord> recordIn(const SecretData& secret);

/// A short digest of several texts.
[[nodiscard]] std::string digestOf(const std::vector<std::string_view>& texts);

/// A digest of a leaf and of what the spec asks of it.
[[nodiscard]] std::string acceptanceOf(const Spec& spec, const pki::Certificate& leaf);

} // namespace certkeeper::secrets
