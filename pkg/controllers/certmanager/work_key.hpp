#pragma once

#include "api/certmanager/injection.hpp"

namespace certkeeper::controllers {

/// One piece of work of the cert-manager controller. All share one queue, and the indexes name their users by these.
struct WorkKey {
  enum class Kind {
    Certificate,
    /// An Issuer, or a ClusterIssuer if the namespace is empty.
    Issuer,
    /// The targets that ask for a Secret's CA, and those that ask for the API server's.
    Secret,
    ApiServer,
  };

  [[nodiscard]] static WorkKey parse(const std::string& text);
  /// `source` must name something.
  [[nodiscard]] static WorkKey of(const certmanager::CaSource& source);
  /// `ref` names a Certificate, an issuer or a Secret.
  [[nodiscard]] static WorkKey of(const kube::ObjectRef& ref);

  /// `NAMESPACE/NAME` for a Certificate. The others have a prefix on the name, as in `shop/issuer:root`.
  [[nodiscard]] std::string text() const;
  /// It means nothing for the API server.
  [[nodiscard]] kube::ObjectRef ref() const;

  bool operator==(const WorkKey&) const = default;

  Kind kind = Kind::Certificate;
  std::string ns;
  std::string name;
};

} // namespace certkeeper::controllers
