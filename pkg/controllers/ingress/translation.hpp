#pragma once

#include "encoding/json.hpp"
#include "kube/resource.hpp"

#include <map>

/// From an Ingress to its Certificates, without I/O.
namespace certkeeper::controllers::ingress {

inline const kube::Resource ingresses{"networking.k8s.io", "v1", "ingresses", "Ingress", true};

/// What an Ingress asks for.
struct Request {
  std::string name;
  std::string uid;
  /// The labels and the spec that its Certificates share, in the shape of a Certificate. It is null if the Ingress
  /// cannot be understood, and then its Certificates stay as they are.
  Json shared;
  /// By `secretName`, which is the Certificate's name too. A Certificate without hosts stays as it is.
  std::map<std::string, std::vector<std::string>> hosts;
  /// What the user should mend.
  std::vector<std::string> problems;

  bool operator==(const Request&) const = default;
};

/// A Certificate that some Ingress controls.
struct OwnedCertificate {
  std::string uid;
  std::string resourceVersion;
  std::string ingress;
  std::string ingressUid;
  /// The labels and the fields of the spec that follow the Ingress. The other fields are the user's.
  Json following;
};

struct Change {
  enum class Verb { None, Create, Update, Delete };

  Verb verb = Verb::None;
  /// The new Certificate, or a JSON patch that is guarded by the version that it was made from.
  Json body;
};

/// Returns nothing for an Ingress that names no issuer, or is being deleted.
[[nodiscard]] std::optional<Request> readIngress(const Json& object);
/// Returns nothing unless an Ingress controls it.
[[nodiscard]] std::optional<OwnedCertificate> readOwnedCertificate(const Json& object);

/// What the Certificate of this name needs. `existing` is null if there is none, and must otherwise be the request's
/// own.
[[nodiscard]] Change changeFor(const Request& request, const std::string& name, const OwnedCertificate* existing);

} // namespace certkeeper::controllers::ingress
