#pragma once

#include "api/settings.hpp"
#include "cli/status/object_name.hpp"
#include "cli/status/reader.hpp"
#include "cli/status/shared_ca.hpp"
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

/// The flags of an operator that stands in for cert-manager. Those that are empty are guessed from the Secret.
struct StandInQuery {
  std::string clusterResourceNamespace;
  std::optional<Duration> propagationDelay;
};

struct Query {
  [[nodiscard]] bool namesAnything() const {
    return !name.empty() || !given.service.empty() || !given.tlsSecret.empty() || !given.caSecret.empty();
  }
  /// The part that applies to other certificates too.
  [[nodiscard]] Query common() const { return {.lease = lease, .standIn = standIn}; }

  std::string ns;
  /// The name of a Secret, a ServingCertificate, a Service or a Certificate. It may be empty.
  std::string name;
  ObjectKind kind = ObjectKind::Any;
  /// Settings from flags, which override those in the cluster.
  api::Settings given;
  /// The name of its ServingCertificate or its Certificate, if the caller knows it.
  std::string resource;
  std::string certificate;
  LeaseQuery lease;
  StandInQuery standIn;
};

struct CertificateConfig {
  enum class Source { Flags, Leaf, Resource, Adoption, Certificate };

  [[nodiscard]] Declarer declarer() const {
    if (source == Source::Certificate) {
      return Declarer::Certificate;
    }
    return resource.empty() ? Declarer::Flags : Declarer::ServingCertificate;
  }

  secrets::Spec spec;
  Source source = Source::Flags;
  /// The name and annotations of its ServingCertificate or its Certificate, if it has one.
  std::string resource;
  secrets::StringMap annotations;
  /// Why its targets are unknown. If its ServingCertificate cannot be read, the settings come from the TLS Secret.
  std::string unreadable;
  std::vector<std::string> notChecked;
  /// The name of the ConfigMaps in which its ServingCertificate publishes the CA.
  std::string publishedAs;
  /// What a Certificate's status announces. It counts if the planner does not decide when it is renewed.
  std::optional<WallTime> renewalTime;
  /// Why certkeeper does not keep this Certificate. If it is set, nothing else is.
  std::string notKept;
};

/// Whether the operator made this ServingCertificate for the annotated Service of the same name.
[[nodiscard]] bool isForService(const Json& servingCertificate);
/// Whether the Secret has our label.
[[nodiscard]] bool isManaged(const Json& secret);
[[nodiscard]] std::optional<api::Settings> settingsOn(const Json& secret);
/// Whether the settings give a leaf no name of any kind.
[[nodiscard]] bool isNameless(const api::Settings& settings);

/// Returns `stored`, with each setting that `given` has replaced.
[[nodiscard]] api::Settings overlay(const api::Settings& stored, const api::Settings& given);

/// Returns the settings in its spec, and the targets in its status.
[[nodiscard]] api::Settings declaredSettings(const Json& servingCertificate);

/// Returns the name of the TLS Secret that a CA Secret belongs to. For any other Secret, returns its own name.
[[nodiscard]] std::string tlsSecretOf(const Json& secret);

/// Returns the CA Secret that a TLS Secret of ours was last written from. Its metadata is enough.
[[nodiscard]] std::optional<kube::ObjectRef> caSecretOf(const Json& tlsSecret);

Task<Result<CertificateConfig>> findCertificate(Reader& reader, Query query);

} // namespace certkeeper::status
