#pragma once

#include "encoding/json.hpp"
#include "secrets/stored.hpp"

#include <string>

/// A kubelet refreshes a Pod's volumes about once a minute, and also whenever the Pod's annotations change. So a Pod
/// gets an annotation for each TLS Secret that it mounts, whose value changes with the Secret.
namespace certkeeper::controllers {

/// `mounts.certkeeper.dev/SECRET`. A name that is too long for that is cut, and ends in its hash.
[[nodiscard]] std::string mountAnnotation(const std::string& secret);

/// The annotation's value. Anyone who can read Pods sees it, so nothing that holds a private key goes into it.
[[nodiscard]] std::string publicDigest(const secrets::StringMap& data, const rotation::SecretKeys& keys);

/// The annotations that the Pod lacks, or has with another value, given the digest of each Secret by its name.
[[nodiscard]] secrets::StringMap staleAnnotations(const Json& pod, const secrets::StringMap& digests);

} // namespace certkeeper::controllers
