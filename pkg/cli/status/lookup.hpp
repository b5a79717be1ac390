#pragma once

#include "api/settings.hpp"
#include "cli/status/reader.hpp"
#include "secrets/stored.hpp"

/// From what the user names to the settings of one certificate.
namespace certkeeper::status {

struct Query {
  [[nodiscard]] bool namesAnything() const {
    return !name.empty() || !given.service.empty() || !given.tlsSecret.empty() || !given.caSecret.empty();
  }

  std::string ns;
  /// Of a Secret, a ServingCertificate or a Service; may be empty.
  std::string name;
  /// These override what the cluster holds.
  api::Settings given;
  /// Its ServingCertificate, where that is known already.
  std::string resource;
};

struct CertificateConfig {
  enum class Source { Flags, Leaf, Resource, Adoption };

  secrets::Spec spec;
  /// Where its settings are from.
  Source source = Source::Flags;
  /// The name and annotations of its ServingCertificate, if it has one.
  std::string resource;
  secrets::StringMap annotations;
};

/// `stored`, but for those that are set in `given`.
[[nodiscard]] api::Settings overlay(const api::Settings& stored, const api::Settings& given);

/// With the targets that its status names.
[[nodiscard]] api::Settings declaredSettings(const Json& servingCertificate);

/// For a CA Secret, the TLS Secret that it is kept for; otherwise its own name.
[[nodiscard]] std::string tlsSecretOf(const Json& secret);

Task<Result<CertificateConfig>> findCertificate(Reader& reader, Query query);

} // namespace certkeeper::status
