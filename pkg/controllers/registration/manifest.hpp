#pragma once

#include "pki/certificate.hpp"
#include "secrets/spec.hpp"
#include "tlsprobe/endpoints.hpp"

#include <set>

/// The webhook configurations that `--register` reads, and what is written for them.
namespace certkeeper::controllers {

struct Configuration {
  targets::Name name;
  /// It lacks the fields that the API server sets.
  Json object;
};

struct Manifest {
  std::vector<Configuration> configurations;
  /// The kinds of the objects that were skipped because they are no webhook configurations.
  std::set<std::string> skipped;
};

using Destinations = std::set<targets::Destination>;

/// Reads YAML documents and Lists. A Service without a namespace is in `ns`.
[[nodiscard]] Result<Manifest> parseManifest(std::string_view text, const std::string& ns);

/// Reads `HOST:PORT`, and normalizes the host as for a certificate.
[[nodiscard]] Result<tlsprobe::Endpoint> parseServerAddress(std::string_view text);
/// Reads whole seconds from 1 to 30, with or without a unit.
[[nodiscard]] Result<int> parseWebhookTimeout(std::string_view text);

/// Makes the webhooks that call `service` call `address` instead. If none calls it, every Service is replaced.
void redirect(Manifest& manifest, const tlsprobe::Endpoint& address, const std::string& service);
void setTimeouts(Manifest& manifest, int seconds);

/// Returns the servers that the configuration calls by one of the certificate's names.
[[nodiscard]] Destinations servedDestinations(const Configuration& configuration, const secrets::Spec& spec);
/// Warns of each webhook that fails closed and will have no CA bundle, from us or from the manifest.
[[nodiscard]] std::vector<std::string> warningsAbout(const Manifest& manifest, const secrets::Spec& spec);
/// Refuses a configuration that calls none of the certificate's names.
[[nodiscard]] Result<> checkDestinations(const Manifest& manifest, const secrets::Spec& spec);

/// Returns the object to create if `live` is null, and otherwise a merge patch that is guarded by its version.
/// It only adds `roots` to a live bundle, because the certificate's reconciler decides when a CA is removed.
[[nodiscard]] Json registrationBody(const Configuration& configuration, const secrets::Spec& spec,
                                    const pki::Certificates& roots, const Json& live);

} // namespace certkeeper::controllers
