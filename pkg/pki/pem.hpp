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

/// Fails only if the file is too large or has too many blocks.
[[nodiscard]] Result<PemFile> readPem(std::string_view text);

/// Says what a file holds in place of the `wanted` thing, and how to convert it.
[[nodiscard]] Error explainMissing(const PemFile& file, std::string_view wanted);

/// The NID of the object identifier that starts a member of a SEQUENCE, or NID_undef.
[[nodiscard]] int leadingObjectOfMember(std::string_view der, int index);

[[nodiscard]] std::string encodePem(std::string_view label, std::string_view der);

} // namespace certkeeper::pki
