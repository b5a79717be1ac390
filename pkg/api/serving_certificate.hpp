#pragma once

#include "api/settings.hpp"

/// The resource `certkeeper.dev/v1alpha1` ServingCertificate.
namespace certkeeper::api {

inline const kube::Resource servingCertificates{"certkeeper.dev", "v1alpha1", "servingcertificates",
                                                "ServingCertificate", true};
inline constexpr auto withdrawFinalizer = "certkeeper.dev/withdraw";
inline constexpr std::size_t maxTargetsInStatus = 100;

struct ServingCertificate {
  std::string uid;
  std::string resourceVersion;
  std::int64_t generation = 0;
  WallTime createdAt{};
  bool deleting = false;
  std::vector<std::string> finalizers;
  secrets::StringMap annotations;

  /// With both Secrets named.
  Settings settings;
  bool deletesAll = false;

  /// Its status says that it keeps the TLS Secret that it names.
  bool holdsSecret = false;
  /// Its status tells of a leaf, so that calls may depend on it.
  bool issued = false;
  /// Stands for the status, apart from the time of the Ready condition.
  std::size_t statusHash = 0;
  std::string readyStatus;
  std::string readySince;

  [[nodiscard]] bool hasFinalizer() const;
};

[[nodiscard]] ServingCertificate readServingCertificate(const Json& object);

/// Stands for a status, apart from the time of its Ready condition.
[[nodiscard]] std::size_t statusHashOf(Json status);

/// `Policy::spread` of the ServingCertificate `namespace/name`. Every process gets the same, so a restart changes no
/// renewal time.
[[nodiscard]] double spreadOf(const std::string& key);

} // namespace certkeeper::api
