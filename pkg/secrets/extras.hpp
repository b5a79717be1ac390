#pragma once

#include "pki/keystore.hpp"
#include "pki/profile.hpp"

#include <memory>

namespace certkeeper::secrets {

/// A keystore's password: the value of `key` in a Secret of the certificate's namespace, or else `literal`.
struct Password {
  std::string secret;
  std::string key;
  std::string literal;

  bool operator==(const Password&) const = default;
};

struct Pkcs12Format {
  Password password;
  pki::Pkcs12Profile profile = pki::Pkcs12Profile::Modern2023;

  bool operator==(const Pkcs12Format&) const = default;
};

struct JksFormat {
  Password password;
  std::string alias = "certificate";

  bool operator==(const JksFormat&) const = default;
};

/// The forms in which the TLS Secret holds its pair and its bundle, besides PEM.
struct Formats {
  bool combinedPem = false;
  bool derKey = false;
  std::optional<Pkcs12Format> pkcs12;
  std::optional<JksFormat> jks;

  /// The Secrets that hold the passwords, each named once.
  [[nodiscard]] std::vector<std::string> passwordSecrets() const;

  bool operator==(const Formats&) const = default;
};

/// The cert-manager Certificate that a Secret belongs to. The issuer's fields are as written, with no defaults.
struct CertManagerIdentity {
  std::string certificate;
  std::string issuerName;
  std::string issuerKind;
  std::string issuerGroup;

  bool operator==(const CertManagerIdentity&) const = default;
};

/// The parts of a spec that few certificates use.
struct Extras {
  /// Empty for a plain server certificate. Its DNS names, IP addresses and backdating are ignored: the spec's apply.
  std::optional<pki::Profile> profile;
  pki::KeyEncoding keyEncoding = pki::KeyEncoding::Pkcs8;
  /// A new leaf gets the stored key, if that can be read.
  bool keepsKey = false;
  Formats formats;
  /// For each CA that certkeeper makes.
  pki::NameConstraints caNameConstraints;
  /// If set, the TLS Secret has cert-manager's label and annotations, and the leaf has exactly the spec's names.
  std::optional<CertManagerIdentity> certManager;

  bool operator==(const Extras&) const = default;
};

/// The defaults, which all specs without extras share.
[[nodiscard]] std::shared_ptr<const Extras> noExtras();

} // namespace certkeeper::secrets
