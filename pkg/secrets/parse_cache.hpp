#pragma once

#include "pki/bundle.hpp"
#include "pki/private_key.hpp"

#include <map>

namespace certkeeper::secrets {

/// Parses each text once. The same bundle is in both Secrets and every target, a reconcile observes them after each
/// write, a thousand certificates may share a CA, and parsing a key costs a signature and its check.
class ParseCache {
public:
  /// The results last until `trim`.
  const Result<pki::Bundle>& bundle(std::string_view text);
  const Result<pki::PrivateKey>& key(std::string_view text);

  /// These add what we have just made, so that it need not be parsed.
  void know(const pki::Certificate& certificate);
  void know(std::string pem, const pki::PrivateKey& key);

  /// For a cache that many reconciles share. It forgets everything if it has grown large, or if no more work is
  /// waiting, so that no private key stays in it.
  void trim(bool moreWorkWaits);

private:
  std::map<std::string, Result<pki::Bundle>, std::less<>> bundles_;
  std::map<std::string, Result<pki::PrivateKey>, std::less<>> keys_;
};

} // namespace certkeeper::secrets
