#pragma once

#include "async/loop.hpp"
#include "kube/config.hpp"
#include "kube/exec_plugin.hpp"
#include "net/tls.hpp"

#include <memory>
#include <optional>
#include <string>

namespace certkeeper::kube {

struct Credentials {
  bool operator==(const Credentials&) const = default;

  /// The header's value, or empty.
  std::string authorization;
  /// Stays the same object until a certificate or a key changes. Null if nothing on the route uses TLS.
  net::TlsContext tls;
};

/// Keeps credentials fresh: files are read again when 50 s old, and a plugin is run again when its answer expires.
class CredentialSource : public std::enable_shared_from_this<CredentialSource> {
public:
  CredentialSource(async::Loop& loop, Config config);

  /// Reads the files now. A failure keeps what was read before.
  [[nodiscard]] Result<> reload();
  /// Concurrent callers share one run of the plugin. Each waits for `timeout`, unless a person is logging in.
  Task<Result<Credentials>> current(Duration timeout);
  /// The server has refused these, so the next `current` looks for newer ones.
  void reject(const Credentials& refused);

private:
  static Task<> refreshByPlugin(std::shared_ptr<CredentialSource> self);
  [[nodiscard]] Result<> updateTls();
  [[nodiscard]] Result<> updateAuthorization();

  async::Loop& loop_;
  Config config_;
  Credentials credentials_;
  net::TlsMaterial material_;
  MonotonicTime reloadAt_;

  ExecCredential issued_;
  bool pluginDue_;
  bool pluginRunning_ = false;
  Result<> pluginOutcome_;
  async::Condition pluginEnded_;
};

} // namespace certkeeper::kube
