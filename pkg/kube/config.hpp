#pragma once

#include "base/result.hpp"
#include "net/http.hpp"
#include "net/url.hpp"

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace certkeeper::kube {

/// A program that prints credentials, as EKS, GKE and AKS use.
struct ExecPlugin {
  std::string apiVersion;
  std::string command;
  std::vector<std::string> arguments;
  /// Added to our own environment; includes `KUBERNETES_EXEC_INFO`.
  std::vector<std::pair<std::string, std::string>> environment;
  std::string installHint;
  /// Whether the plugin gets our standard input.
  bool interactive = false;
  /// Whether it can prompt a person: on standard input, or on /dev/tty as gpg and ssh do.
  bool mayPrompt = false;
};

/// A value, or a file from which it is reread periodically.
struct Source {
  std::string data;
  std::string file;

  [[nodiscard]] bool empty() const { return data.empty() && file.empty(); }
};

struct User {
  Source token;
  std::string username;
  std::string password;
  Source certificate;
  Source key;
  std::optional<ExecPlugin> exec;
  net::Headers impersonation;
};

/// The API server's address, and the credentials for it.
struct Config {
  /// For messages: `kubeconfig /home/me/.kube/config, context "dev"`.
  std::string origin;
  net::Url server;
  std::optional<net::Url> proxy;
  /// Empty for the system's roots.
  Source authority;
  std::string tlsServerName;
  User user;
  /// The context's or the Pod's, else `default`.
  std::string defaultNamespace;
};

/// The flags `--kubeconfig` and `--context`; either may be empty.
struct ConfigFlags {
  std::string kubeconfig;
  std::string context;
};

/// The value of an environment variable; empty if it is not set.
using Environment = std::function<std::string(const std::string& name)>;
[[nodiscard]] std::string processEnvironment(const std::string& name);

/// As kubectl: the flag's file, else those of `KUBECONFIG`, else `~/.kube/config`, else the Pod's service account.
[[nodiscard]] Result<Config> loadConfig(const ConfigFlags& flags, const Environment& environment = processEnvironment);

} // namespace certkeeper::kube
