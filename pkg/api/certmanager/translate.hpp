#pragma once

#include "api/certmanager/options.hpp"
#include "api/certmanager/renewal.hpp"
#include "api/certmanager/resources.hpp"
#include "secrets/spec.hpp"

/// Turns a Certificate and its issuer into the spec that the reconciler takes.
namespace certkeeper::certmanager {

/// The most alternative names of one Certificate, of all kinds together.
inline constexpr std::size_t maxAlternativeNames = 1000;

struct Translation {
  secrets::Spec spec;
  Renewal renewal;
  /// The fields that are set and concern only CertificateRequests, which we do not make.
  std::vector<std::string> idleFields;
};

/// Fills in cert-manager's defaults. It refuses what cert-manager's webhook refuses, and any field that we would not
/// honour. The error names the field. The spec has no signer until `bindIssuer`.
[[nodiscard]] Result<Translation> translate(const Certificate& certificate, const Options& options);

/// `issuer` is a `selfSigned` or a `ca` issuer.
[[nodiscard]] Result<> bindIssuer(secrets::Spec& spec, const Issuer& issuer, const Options& options);

} // namespace certkeeper::certmanager
