#pragma once

#include <cstdint>
#include <string_view>

namespace certkeeper::pki {

/// Reads DER as strictly as Go does; OpenSSL's readers also accept BER. A failed read sets a flag that nested readers
/// share, and returns an empty value, so a caller checks once after many reads.
class DerReader {
public:
  static constexpr int sequence = 0x30;
  static constexpr int set = 0x31;
  static constexpr int primitiveField(int number) { return 0x80 + number; }
  static constexpr int constructedField(int number) { return 0xA0 + number; }

  struct Element {
    int tag = -1;
    std::string_view contents;
    /// With the tag and the length.
    std::string_view encoded;
  };

  DerReader(std::string_view bytes, bool& failed) : rest_(bytes), failed_(&failed) {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }
  [[nodiscard]] bool nextIs(int tag) const { return !empty() && static_cast<unsigned char>(rest_.front()) == tag; }
  /// Fails the read unless the condition holds.
  bool require(bool condition);

  Element any();
  Element take(int tag);
  DerReader enter(int tag) { return {take(tag).contents, *failed_}; }
  /// Returns an empty reader if the next element has another tag.
  DerReader enterOptional(int tag) { return nextIs(tag) ? enter(tag) : DerReader({}, *failed_); }

  /// Returns false if the next element is no BOOLEAN.
  bool optionalBoolean();
  /// The bytes of an INTEGER, in two's complement.
  std::string_view bigInteger(int tag = 2);
  std::int64_t integer(int tag = 2);
  std::string_view bitString();
  /// Go holds each number of most object identifiers in 31 bits.
  Element objectIdentifier(bool allowLargeNumbers = false);

private:
  std::string_view rest_;
  bool* failed_;
};

} // namespace certkeeper::pki
