#pragma once

#include "controllers/certmanager/cert_manager_caches.hpp"
#include "reconcile/write_backoff.hpp"
#include "runtime/workers.hpp"

namespace certkeeper::controllers {

/// Injects CAs whose rotation is not ours to time: a Secret's that no Certificate of ours writes, or the API server's.
/// It only ever adds to a bundle, and drops what has expired.
class BundleCopier {
public:
  BundleCopier(runtime::Manager& manager, const Scope& scope, CertManagerCaches& caches, std::function<bool()> mayWrite)
      : manager_(manager), scope_(scope), caches_(caches), mayWrite_(std::move(mayWrite)) {}

  /// Merges the CAs of `pem` into the targets that ask for `key`. The outcome says when to call again.
  Task<runtime::Outcome> copy(std::string key, std::string pem);

private:
  [[nodiscard]] bool serves(const std::string& key, const reconcile::StoredTarget& target) const;
  /// Returns when to try again, if the target is not done.
  Task<std::optional<MonotonicTime>> copyTo(std::string key, targets::Name name, pki::Certificates cas);

  runtime::Manager& manager_;
  const Scope& scope_;
  CertManagerCaches& caches_;
  std::function<bool()> mayWrite_;
  std::map<targets::Name, reconcile::WriteBackoff> backoffs_;
};

} // namespace certkeeper::controllers
