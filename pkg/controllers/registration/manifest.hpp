#pragma once

#include "pki/certificate.hpp"
#include "secrets/spec.hpp"
#include "tlsprobe/endpoints.hpp"

#include <set>

/// The webhook configurations that `--register` reads, and what is written for them.
namespace certkeeper::controllers {

struct Configuration {
  targets::Name name;
  /// Without the fields that the API server sets.
  Json object;
};

struct Manifest {
  std::vector<Configuration> configurations;
  /// The kinds of the other objects in it.
  std::set<std::string> skipped;
};

/// A server that webhooks call.
struct Callee {
  auto operator<=>(const Callee&) const = default;

  /// The name that the API server verifies.
  std::string host;
  std::uint16_t port = 0;
  /// Empty for a URL.
  std::optional<kube::ObjectRef> service;
};

/// Reads documents and Lists. A Service without a namespace is in `ns`.
[[nodiscard]] Result<Manifest> parseManifest(std::string_view text, const std::string& ns);

/// `HOST:PORT`, with the host as a certificate holds it.
[[nodiscard]] Result<tlsprobe::Endpoint> parseServerAddress(std::string_view text);
/// Whole seconds from 1 to 30, with or without a unit.
[[nodiscard]] Result<int> parseWebhookTimeout(std::string_view text);

/// Puts a URL in the place of the Service called `service` or, if no webhook calls that one, of every Service.
void redirect(Manifest& manifest, const tlsprobe::Endpoint& address, const std::string& service);
void setTimeouts(Manifest& manifest, int seconds);

/// Those that have one of the certificate's names.
[[nodiscard]] std::set<Callee> calleesOf(const Configuration& configuration, const secrets::Spec& spec);
[[nodiscard]] bool callsAny(const Json& configuration, const std::set<Callee>& callees);
/// A warning for each webhook that fails closed and calls a Service for which neither we nor the manifest have a
/// bundle.
[[nodiscard]] std::vector<std::string> warningsAbout(const Manifest& manifest, const secrets::Spec& spec);
/// Each configuration must call the certificate's server.
[[nodiscard]] Result<> checkCallees(const Manifest& manifest, const secrets::Spec& spec);

/// The object to create if `live` is null, and otherwise a merge patch that is guarded by its version. A live bundle
/// only gains those of `roots` that it lacks: what leaves it is for the certificate's keeper to decide.
[[nodiscard]] Json registrationBody(const Configuration& configuration, const secrets::Spec& spec,
                                    const pki::Certificates& roots, const Json& live);

} // namespace certkeeper::controllers
