#pragma once

#include "base/result.hpp"

#include <string>
#include <string_view>
#include <vector>

/// Finds the DER in a file, for this package alone. OpenSSL's PEM reader is too strict for pasted text, and does not
/// tell what it skipped.
namespace certkeeper::pki {

struct PemBlock {
  /// Empty for bare DER.
  std::string label;
  /// Empty if the block is damaged.
  std::string der;
  bool hasEncryptionHeader = false;
};

struct PemFile {
  std::vector<PemBlock> blocks;
  /// There is more than white space outside the blocks.
  bool hasOtherText = false;
};

/// Fails only past the limits.
[[nodiscard]] Result<PemFile> readPem(std::string_view text);

/// For a file without the `wanted` thing: what it is instead, and how to convert it.
[[nodiscard]] Error explainMissing(const PemFile& file, std::string_view wanted);

/// The NID of the object identifier that starts a member of a SEQUENCE, or NID_undef.
[[nodiscard]] int leadingObjectOfMember(std::string_view der, int index);

[[nodiscard]] std::string encodePem(std::string_view label, std::string_view der);

} // namespace certkeeper::pki
