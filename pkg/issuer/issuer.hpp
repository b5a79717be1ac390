#pragma once

#include "async/loop.hpp"
#include "issuer/request.hpp"

namespace certkeeper::issuer {

/// Signs certificates. The planner decides what to sign, and knows nothing of how.
class Issuer {
public:
  virtual ~Issuer() = default;

  /// Returns the chain from a new certificate for `key` to its root.
  virtual Task<Result<pki::Certificates>> sign(Request request, pki::PrivateKey key) = 0;
  /// Whether `sign` waits for I/O. If so, the reconciler reads the cluster again before it stores the result.
  [[nodiscard]] virtual bool suspends() const = 0;
};

/// The issuer that calls `signLocally`.
[[nodiscard]] Issuer& local();

/// RSA keys take up to seconds to make.
[[nodiscard]] bool isSlow(pki::KeyAlgorithm algorithm);
/// Makes a slow key on another thread, so that it cannot starve a Lease or a probe.
Task<pki::PrivateKey> generateKey(async::Loop& loop, pki::KeyAlgorithm algorithm);

} // namespace certkeeper::issuer
