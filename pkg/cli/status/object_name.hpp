#pragma once

#include "base/result.hpp"

#include <string>
#include <string_view>

namespace certkeeper::status {

/// The kinds of object by which a user can name a certificate.
enum class ObjectKind { Any, Secret, Service, ServingCertificate, Certificate };

/// Such as `ServingCertificate`. It is empty for `Any`.
[[nodiscard]] std::string_view name(ObjectKind kind);

struct ObjectName {
  /// `secret/hook-tls`, which `parseObjectName` reads.
  [[nodiscard]] std::string text() const;
  /// For messages: `secret shop/hook-tls`.
  [[nodiscard]] std::string textIn(const std::string& ns) const;

  ObjectKind kind = ObjectKind::Any;
  std::string name;
};

/// Reads `NAME` or `KIND/NAME`, with any of kubectl's spellings of the kind.
[[nodiscard]] Result<ObjectName> parseObjectName(std::string_view text);

} // namespace certkeeper::status
