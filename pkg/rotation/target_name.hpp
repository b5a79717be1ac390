#pragma once

#include "base/result.hpp"

#include <compare>
#include <string>
#include <string_view>

namespace certkeeper::rotation {

enum class TargetKind { ValidatingWebhooks, MutatingWebhooks, Crd, ApiService, ConfigMap };

/// An object that receives our trust bundle.
struct TargetName {
  TargetKind kind = TargetKind::ValidatingWebhooks;
  /// Of a ConfigMap alone.
  std::string ns;
  std::string name;

  /// `crd/NAME`, `configmap/NS/NAME`: the form that `parseTargetName` reads.
  [[nodiscard]] std::string text() const;
  auto operator<=>(const TargetName&) const = default;
};

/// Reads `KIND/NAME`, with any of kubectl's spellings of the kind. A ConfigMap is in `ns` unless it names another.
[[nodiscard]] Result<TargetName> parseTargetName(std::string_view text, std::string_view ns);

/// RFC 1123, in lower case, as Kubernetes wants most names.
[[nodiscard]] bool isObjectName(std::string_view name);
/// The same without dots, as for a Namespace or a Service.
[[nodiscard]] bool isLabelName(std::string_view name);

} // namespace certkeeper::rotation
