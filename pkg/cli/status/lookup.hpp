#pragma once

#include "api/settings.hpp"
#include "cli/status/reader.hpp"
#include "secrets/stored.hpp"

/// Finds the settings of the certificate that the user names.
namespace certkeeper::status {

/// The controller's election flags. An empty name or namespace stands for the default.
struct LeaseQuery {
  std::string ns;
  std::string name;
  /// The flags say that the controller has a Lease, so it is a fault if there is none.
  bool expected = false;
  Duration duration{};
};

struct Query {
  [[nodiscard]] bool namesAnything() const {
    return !name.empty() || !given.service.empty() || !given.tlsSecret.empty() || !given.caSecret.empty();
  }

  std::string ns;
  /// The name of a Secret, a ServingCertificate or a Service. It may be empty.
  std::string name;
  /// Settings from flags, which override those in the cluster.
  api::Settings given;
  /// The name of its ServingCertificate, if the caller knows it.
  std::string resource;
  LeaseQuery lease;
};

struct CertificateConfig {
  enum class Source { Flags, Leaf, Resource, Adoption };

  secrets::Spec spec;
  Source source = Source::Flags;
  /// The name and annotations of its ServingCertificate, if it has one.
  std::string resource;
  secrets::StringMap annotations;
  /// Why that ServingCertificate could not be read. The settings then come from the TLS Secret, and name no target.
  std::string unreadable;
};

/// Returns `stored`, with each setting that `given` has replaced.
[[nodiscard]] api::Settings overlay(const api::Settings& stored, const api::Settings& given);

/// Returns the settings in its spec, and the targets in its status.
[[nodiscard]] api::Settings declaredSettings(const Json& servingCertificate);

/// Returns the name of the TLS Secret that a CA Secret belongs to. For any other Secret, returns its own name.
[[nodiscard]] std::string tlsSecretOf(const Json& secret);

Task<Result<CertificateConfig>> findCertificate(Reader& reader, Query query);

} // namespace certkeeper::status
