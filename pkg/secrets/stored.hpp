#pragma once

#include "rotation/observed.hpp"
#include "secrets/spec.hpp"

#include <map>
#include <string>
#include <string_view>

/// The format of our Secrets. docs/rotation.md describes it.
namespace certkeeper::secrets {

inline constexpr int formatVersion = 1;

inline constexpr std::string_view namePrefix = "certkeeper.dev/";
inline constexpr auto managedLabel = "certkeeper.dev/managed";
inline constexpr auto stateAnnotation = "certkeeper.dev/state";
inline constexpr auto specAnnotation = "certkeeper.dev/spec";
/// Lists the other formats, labels and annotations that we put in a TLS Secret. See derived.hpp.
inline constexpr auto derivedAnnotation = "certkeeper.dev/derived";
/// The ServingCertificate that owns this Secret.
inline constexpr auto certificateAnnotation = "certkeeper.dev/certificate";
/// The ServingCertificate for which the operator created this Secret.
inline constexpr auto createdForAnnotation = "certkeeper.dev/created-for";
inline constexpr auto rotateLeafAnnotation = "certkeeper.dev/rotate-leaf";
inline constexpr auto rotateCaAnnotation = "certkeeper.dev/rotate-ca";
/// On a CA Secret, these say which other namespaces it signs for, and what it signs for them.
inline constexpr auto shareWithAnnotation = "certkeeper.dev/share-with-namespaces";
inline constexpr auto shareSelectorAnnotation = "certkeeper.dev/share-with-selector";
inline constexpr auto allowedDnsNamesAnnotation = "certkeeper.dev/allowed-dns-names";
inline constexpr auto allowedIpRangesAnnotation = "certkeeper.dev/allowed-ip-ranges";
inline constexpr auto allowedCommonNamesAnnotation = "certkeeper.dev/allowed-common-names";
inline constexpr auto allowedOrganizationsAnnotation = "certkeeper.dev/allowed-organizations";
inline constexpr auto allowedUrisAnnotation = "certkeeper.dev/allowed-uris";

inline constexpr auto certificateKey = "tls.crt";
inline constexpr auto privateKeyKey = "tls.key";
inline constexpr auto bundleKey = "ca.crt";
inline constexpr auto previousCertificateKey = "previous.crt";
inline constexpr auto previousPrivateKeyKey = "previous.key";
/// The successor of a self-signed certificate, until the holders of its bundle trust it.
inline constexpr auto nextCertificateKey = "next.crt";
inline constexpr auto nextPrivateKeyKey = "next.key";
/// Where other tools keep a CA's key in the TLS Secret, and a CA's certificate in the CA Secret.
inline constexpr auto strayCaKeyKey = "ca.key";
inline constexpr auto legacyCaCertificateKey = "rootCA.crt";

using StringMap = std::map<std::string, std::string, std::less<>>;

/// Empty if the key is absent.
[[nodiscard]] std::string_view valueAt(const StringMap& map, std::string_view key);

/// Returns the annotations that are named above. No others are cached, however many an object has.
[[nodiscard]] StringMap ourAnnotations(const Json& object);

/// The hashes of the key and the value of each label and annotation that is not ours. They tell whether a Secret has
/// those of the spec, and take little memory.
using MetadataHashes = std::vector<std::pair<std::size_t, std::size_t>>;
[[nodiscard]] MetadataHashes hashMetadata(const Json& metadata);

/// The value of `stateAnnotation`.
struct State {
  int version = formatVersion;
  /// The certificate that we wrote.
  rotation::Fingerprint certificate;
  rotation::CaHistory history;

  /// In the CA Secret: whose CA it is, and how long before its end it is renewed.
  std::string tlsSecret;
  Duration renewBefore{};

  /// In the TLS Secret: where the leaf is from.
  rotation::Fingerprint signer;
  rotation::Fingerprint root;
  /// The CA Secret's name and the leaf's data key, as the writer of this state had them.
  std::string layout;
  /// The CA Secret's name, if that is not ours to make.
  std::string externalCa;
  std::vector<std::string> heldBy;

  /// The `pairDigest` of the certificate and the key as we wrote them. While it matches, the key needs no new check.
  std::string pair;

  bool operator==(const State&) const = default;
};

/// What is known of a private key that the operator's cache has left out. Go can load it.
struct WithheldKey {
  /// The data key whose first certificate it belongs to.
  std::string certificate;
  /// Such as `EC PRIVATE KEY`.
  std::string pemLabel;

  bool operator==(const WithheldKey&) const = default;
};

/// The parts of a Secret that matter to us.
struct SecretData {
  std::string type;
  /// It has our label.
  bool managed = false;
  /// The result of `ourAnnotations`.
  StringMap annotations;
  /// Decoded.
  StringMap data;
  MetadataHashes otherMetadata;
  /// The decoded `stateAnnotation`. Empty if that is missing or damaged.
  std::optional<State> state;
  /// By data key. See withheld_keys.hpp.
  std::map<std::string, WithheldKey, std::less<>> withheldKeys;

  bool operator==(const SecretData&) const = default;
};

/// Whether the Secret has this one of its `labels` or `annotations`, or lacks it if `value` is null.
[[nodiscard]] bool holdsMetadata(const SecretData& secret, const char* kind, const std::string& key, const Json& value);

/// How the state names the CA Secret: with its namespace, if that is another.
[[nodiscard]] std::string storedCaName(const Spec& spec);
[[nodiscard]] std::string layoutOf(const Spec& spec);
[[nodiscard]] std::string encodeState(const State& state);
/// Empty if the text is damaged. Of a newer format, only the version is read.
[[nodiscard]] std::optional<State> decodeState(std::string_view text);

[[nodiscard]] std::string requestId(rotation::Request::Kind kind, std::string_view token);
/// Returns a token that carries the request's options. In an annotation of their own they would apply to the next
/// request too.
[[nodiscard]] std::string tokenFor(const rotation::Request& request, std::string stem);
/// The rotations that one object's annotations ask for.
[[nodiscard]] Result<std::vector<rotation::Request>> requestsIn(const StringMap& annotations);

} // namespace certkeeper::secrets
