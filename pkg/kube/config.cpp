#include "kube/config.hpp"

#include "base/file.hpp"
#include "base/text.hpp"
#include "kube/kubeconfig.hpp"
#include "net/proxy.hpp"

#include <cstdlib>
#include <fstream>
#include <unistd.h>

namespace certkeeper::kube {
namespace {

std::string serviceAccountFile(std::string_view name) {
  return fmt::format("/var/run/secrets/kubernetes.io/serviceaccount/{}", name);
}

bool isMissing(const std::string& file) { return access(file.c_str(), F_OK) != 0; }

std::vector<std::string> kubeconfigFiles(const ConfigFlags& flags, const Environment& environment) {
  if (!flags.kubeconfig.empty()) {
    return {flags.kubeconfig};
  }
  const auto listed = split(environment("KUBECONFIG"), ':');
  return listed.empty() ? std::vector{environment("HOME") + "/.kube/config"} : listed;
}

std::string podNamespace(const Environment& environment) {
  if (auto name = environment("POD_NAMESPACE"); !name.empty()) {
    return name;
  }
  const auto name = readFile(serviceAccountFile("namespace"));
  return name ? std::string(trim(*name)) : "";
}

Result<Config> inClusterConfig(const Environment& environment) {
  const auto host = net::splitHostPort(environment("KUBERNETES_SERVICE_HOST")).first;
  const auto port = parseUnsigned(environment("KUBERNETES_SERVICE_PORT")).value_or(0);
  const auto server = net::parseUrl("https://" + net::joinHostPort(host, static_cast<std::uint16_t>(port)));
  if (!server || port > 65535) {
    return fail("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT do not name a host and a port");
  }
  const auto token = serviceAccountFile("token");
  if (isMissing(token)) {
    return fail("this Pod has no token at {}; set automountServiceAccountToken: true, or pass --kubeconfig", token);
  }
  return Config{.origin = "the Pod's service account",
                .server = *server,
                .authority = {.file = serviceAccountFile("ca.crt")},
                .user = {.token = {.file = token}}};
}

Result<Config> findConfig(const ConfigFlags& flags, const Environment& environment) {
  const auto files = kubeconfigFiles(flags, environment);
  Kubeconfig kubeconfig;
  for (const auto& file : files) {
    if (flags.kubeconfig.empty() && isMissing(file)) {
      continue;
    }
    const auto text = readFile(file);
    if (!text) {
      return fail("kubeconfig: {}", text.error().message);
    }
    if (const auto added = kubeconfig.add(file, *text); !added) {
      return added.error();
    }
  }
  if (!kubeconfig.empty()) {
    return kubeconfig.select(flags.context, isatty(STDIN_FILENO) == 1);
  }
  // A user who names a file or a context does not want the in-cluster configuration.
  if (flags.kubeconfig.empty() && flags.context.empty() && !environment("KUBERNETES_SERVICE_HOST").empty()) {
    return inClusterConfig(environment);
  }
  return fail("no cluster is configured in {}; name a kubeconfig with --kubeconfig or KUBECONFIG", join(files));
}

Result<std::optional<net::Url>> proxyFromEnvironment(const net::Url& server, const Environment& environment) {
  const auto eitherCase = [&environment](const std::string& name) {
    const auto value = environment(name);
    return value.empty() ? environment(lowerCase(name)) : value;
  };
  const auto text = eitherCase("HTTPS_PROXY");
  if (text.empty() || net::bypassesProxy(server, eitherCase("NO_PROXY"))) {
    return std::optional<net::Url>();
  }
  const auto proxy = net::parseUrl(text.find("://") == std::string::npos ? "http://" + text : text);
  if (!proxy) {
    return fail("HTTPS_PROXY: {}", proxy.error().message);
  }
  return std::optional(*proxy);
}

} // namespace

std::string processEnvironment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

Result<Config> loadConfig(const ConfigFlags& flags, const Environment& environment) {
  auto config = findConfig(flags, environment);
  if (!config) {
    return config;
  }
  if (auto& plugin = config->user.exec) {
    plugin->mayPrompt = plugin->interactive || std::ifstream("/dev/tty").is_open();
  }
  if (config->defaultNamespace.empty() && !environment("KUBERNETES_SERVICE_HOST").empty()) {
    config->defaultNamespace = podNamespace(environment);
  }
  if (config->defaultNamespace.empty()) {
    config->defaultNamespace = "default";
  }
  if (!config->proxy) {
    const auto proxy = proxyFromEnvironment(config->server, environment);
    if (!proxy) {
      return proxy.error();
    }
    config->proxy = *proxy;
  }
  return config;
}

} // namespace certkeeper::kube
