#include "kube/kubeconfig.hpp"

#include "base/text.hpp"
#include "encoding/yaml.hpp"

#include <set>

namespace certkeeper::kube {
namespace {

/// Reads typed fields, and keeps the first error, so that a caller checks once. A null field is an absent one.
class FieldReader {
public:
  explicit FieldReader(std::filesystem::path file) : file_(std::move(file)) {}

  void reject(Error error) {
    if (outcome_) {
      outcome_ = std::move(error);
    }
  }
  [[nodiscard]] const Result<>& outcome() const { return outcome_; }

  std::string text(const Json& object, std::string_view key) {
    return stringAt(typed(object, key, Json::value_t::string, "a string; put it in quotes"));
  }
  bool flag(const Json& object, std::string_view key) {
    return boolAt(typed(object, key, Json::value_t::boolean, "true or false"));
  }
  const Json& mapping(const Json& object, std::string_view key) {
    return typed(object, key, Json::value_t::object, "a mapping");
  }
  const Json::array_t& list(const Json& object, std::string_view key) {
    return itemsAt(typed(object, key, Json::value_t::array, "a list"));
  }

  std::vector<std::string> texts(const Json& object, std::string_view key) {
    auto strings = stringsAt(object, {key});
    if (strings.size() != list(object, key).size()) {
      reject(fail("each item of {} must be a string; put it in quotes", key));
    }
    return strings;
  }

  std::string path(const Json& object, std::string_view key) {
    const auto name = text(object, key);
    return name.empty() ? name : (file_.parent_path() / name).string();
  }

  /// Reads a file name from `key`, or base64 from `key-data`.
  Source source(const Json& object, const std::string& key) {
    const auto data = decodeBase64(text(object, key + "-data"));
    Source found{data.value_or(""), path(object, key)};
    if (!data) {
      reject(fail("{}-data must be base64; encode the PEM file with `base64 -w0`", key));
    } else if (!found.data.empty() && !found.file.empty()) {
      reject(fail("{0} and {0}-data are both set; remove one", key));
    }
    return found;
  }

  net::Url url(std::string_view key, const std::string& value) {
    const auto parsed = net::parseUrl(value);
    if (!parsed) {
      reject(fail("{}: {}", key, parsed.error().message));
    }
    return parsed ? *parsed : net::Url();
  }

private:
  const Json& typed(const Json& object, std::string_view key, Json::value_t type, std::string_view expected) {
    const auto& value = at(object, {key});
    if (!value.is_null() && value.type() != type) {
      reject(fail("{} must be {}", key, expected));
    }
    return value;
  }

  std::filesystem::path file_;
  Result<> outcome_;
};

net::Url readServer(FieldReader& read, const Json& cluster) {
  const auto text = read.text(cluster, "server");
  if (text.empty()) {
    read.reject(fail("server is not set"));
  }
  auto server = read.url("server", text.find("://") == std::string::npos ? "https://" + text : text);
  if (server.scheme != "https" && !(server.scheme == "http" && net::isLoopback(server.host))) {
    read.reject(fail("server must be an https:// URL, since private keys travel to it; http:// is only for loopback"));
  }
  server.path.erase(server.path.find_last_not_of('/') + 1);
  return server;
}

Result<> readCluster(const Kubeconfig::Entry& cluster, Config& config) {
  FieldReader read(cluster.file);
  config.server = readServer(read, cluster.fields);
  config.authority = read.source(cluster.fields, "certificate-authority");
  config.tlsServerName = read.text(cluster.fields, "tls-server-name");
  if (const auto proxy = read.text(cluster.fields, "proxy-url"); !proxy.empty()) {
    config.proxy = read.url("proxy-url", proxy);
  }
  if (read.flag(cluster.fields, "insecure-skip-tls-verify")) {
    read.reject(fail("insecure-skip-tls-verify is not supported, since private keys travel to this server; set "
                     "certificate-authority instead, and tls-server-name if the certificate has another name"));
  }
  return read.outcome();
}

/// What `provideClusterInfo` tells a plugin.
Json clusterInfo(const Json& cluster, const Config& config) {
  auto info = Json::object();
  for (const char* key : {"server", "tls-server-name", "proxy-url", "disable-compression"}) {
    if (const auto& value = at(cluster, {key}); !value.is_null()) {
      info[key] = value;
    }
  }
  const auto& [data, file] = config.authority;
  if (const auto pem = file.empty() ? data : readFile(file); pem && !pem->empty()) {
    info["certificate-authority-data"] = encodeBase64(*pem);
  }
  for (const auto& extension : itemsAt(cluster, {"extensions"})) {
    if (stringAt(extension, {"name"}) == "client.authentication.k8s.io/exec") {
      info["config"] = at(extension, {"extension"});
    }
  }
  return info;
}

bool readInteractive(FieldReader& read, const Json& exec, bool onTerminal) {
  const auto mode = read.text(exec, "interactiveMode");
  if (mode == "Always" && !onTerminal) {
    read.reject(fail("exec.interactiveMode is Always, but standard input is not a terminal"));
  } else if (!mode.empty() && mode != "Always" && mode != "IfAvailable" && mode != "Never") {
    read.reject(fail("exec.interactiveMode must be Never, IfAvailable or Always"));
  }
  return onTerminal && mode != "Never";
}

ExecPlugin readPlugin(FieldReader& read, const Json& exec, const Json& cluster, const Config& config, bool onTerminal) {
  ExecPlugin plugin{.apiVersion = read.text(exec, "apiVersion"),
                    .command = read.text(exec, "command"),
                    .arguments = read.texts(exec, "args"),
                    .installHint = read.text(exec, "installHint"),
                    .interactive = readInteractive(read, exec, onTerminal)};
  if (plugin.apiVersion != "client.authentication.k8s.io/v1" &&
      plugin.apiVersion != "client.authentication.k8s.io/v1beta1") {
    read.reject(fail("exec.apiVersion {} is not supported; use client.authentication.k8s.io/v1 or v1beta1",
                     quote(plugin.apiVersion)));
  }
  if (plugin.command.empty()) {
    read.reject(fail("exec.command is not set"));
  } else if (plugin.command.find('/') != std::string::npos) {
    plugin.command = read.path(exec, "command");
  }
  for (const auto& variable : read.list(exec, "env")) {
    plugin.environment.emplace_back(read.text(variable, "name"), read.text(variable, "value"));
  }
  auto info = Json::object();
  info["apiVersion"] = plugin.apiVersion;
  info["kind"] = "ExecCredential";
  info["spec"]["interactive"] = plugin.interactive;
  if (read.flag(exec, "provideClusterInfo")) {
    info["spec"]["cluster"] = clusterInfo(cluster, config);
  }
  plugin.environment.emplace_back("KUBERNETES_EXEC_INFO", dumpJson(info));
  return plugin;
}

net::Headers readImpersonation(FieldReader& read, const Json& user) {
  net::Headers headers;
  const auto add = [&](std::string name, std::string value) {
    if (!net::isHeaderValue(value)) {
      read.reject(fail("cannot impersonate {}: it has a control character", quote(value)));
    } else if (!value.empty()) {
      headers.emplace_back("Impersonate-" + std::move(name), std::move(value));
    }
  };
  add("User", read.text(user, "as"));
  add("Uid", read.text(user, "as-uid"));
  for (const auto& group : read.texts(user, "as-groups")) {
    add("Group", group);
  }
  const auto& extras = read.mapping(user, "as-user-extra");
  for (const auto& extra : membersAt(extras)) {
    for (const auto& value : read.texts(extras, extra.first)) {
      add("Extra-" + net::percentEncode(extra.first), value);
    }
  }
  if (!headers.empty() && read.text(user, "as").empty()) {
    read.reject(fail("as-uid, as-groups and as-user-extra need `as`"));
  }
  return headers;
}

Result<> readUser(const Kubeconfig::Entry& entry, const Json& cluster, bool onTerminal, Config& config) {
  FieldReader read(entry.file);
  const auto& fields = entry.fields;
  User user{.token = {read.text(fields, "token"), read.path(fields, "tokenFile")},
            .username = read.text(fields, "username"),
            .password = read.text(fields, "password"),
            .certificate = read.source(fields, "client-certificate"),
            .key = read.source(fields, "client-key"),
            .impersonation = readImpersonation(read, fields)};
  if (const auto& provider = read.mapping(fields, "auth-provider"); !membersAt(provider).empty()) {
    read.reject(fail("auth-provider {} is not supported; use an exec plugin, such as kubelogin or "
                     "gke-gcloud-auth-plugin",
                     quote(stringAt(provider, {"name"}))));
  }
  if (user.certificate.empty()) {
    user.key = {};
  } else if (user.key.empty()) {
    read.reject(fail("a client certificate needs client-key or client-key-data"));
  }
  if (!user.token.empty() && !user.username.empty()) {
    read.reject(fail("a token and a username are both set; remove one"));
  }
  const auto& exec = read.mapping(fields, "exec");
  if (exec.is_object() && user.token.empty() && user.username.empty() && user.certificate.empty()) {
    user.exec = readPlugin(read, exec, cluster, config, onTerminal);
  }
  // As with kubectl, a plain connection carries no credentials.
  config.user = config.server.scheme == "https" ? std::move(user) : User{.impersonation = user.impersonation};
  return read.outcome();
}

} // namespace

Result<> Kubeconfig::add(const std::string& file, std::string_view text) {
  const auto document = parseYaml(text);
  if (!document) {
    return fail("kubeconfig {}: {}", file, document.error().message);
  }
  FieldReader read(file);
  if (const auto kind = read.text(*document, "kind");
      !(document->is_object() || document->is_null()) || !(kind.empty() || kind == "Config")) {
    read.reject(fail("this is not a kubeconfig: expected a mapping with clusters, users and contexts"));
  }
  if (const auto current = read.text(*document, "current-context"); currentContext_.empty()) {
    currentContext_ = current;
  }
  std::error_code noWorkingFolder;
  const auto location = std::filesystem::absolute(file, noWorkingFolder);
  for (const std::string kind : {"cluster", "user", "context"}) {
    std::set<std::string> names;
    for (const auto& item : read.list(*document, kind + 's')) {
      const auto name = read.text(item, "name");
      if (!names.insert(name).second) {
        read.reject(fail("two {}s have the name {}; rename or remove one", kind, quote(name)));
      }
      entries_.try_emplace({kind, name}, Entry{read.mapping(item, kind), location});
    }
  }
  files_.push_back(file);
  if (!read.outcome()) {
    return fail("kubeconfig {}: {}", file, read.outcome().error().message);
  }
  return {};
}

Result<Kubeconfig::Entry> Kubeconfig::find(const std::string& kind, const std::string& name) const {
  if (const auto found = entries_.find({kind, name}); found != entries_.end()) {
    return found->second;
  }
  std::vector<std::string> known;
  for (const auto& [key, entry] : entries_) {
    if (key.first == kind) {
      known.push_back(quote(key.second));
    }
  }
  return fail("kubeconfig {}: there is no {} {}; it has {}", join(files_, ":"), kind, quote(name),
              known.empty() ? "none" : shorten(join(known), 500));
}

Result<Config> Kubeconfig::select(std::string contextName, bool onTerminal) const {
  if (contextName.empty()) {
    contextName = currentContext_;
  }
  if (contextName.empty()) {
    return fail("kubeconfig {}: current-context is not set; choose one with --context", join(files_, ":"));
  }
  const auto blame = [](const Entry& entry, std::string_view kind, const std::string& name, const Result<>& outcome) {
    return fail("kubeconfig {}, {} {}: {}", entry.file.string(), kind, quote(name), outcome.error().message);
  };
  const auto context = find("context", contextName);
  if (!context) {
    return context.error();
  }
  FieldReader read(context->file);
  Config config{.origin = fmt::format("kubeconfig {}, context {}", context->file.string(), quote(contextName)),
                .defaultNamespace = read.text(context->fields, "namespace")};
  const auto clusterName = read.text(context->fields, "cluster");
  const auto userName = read.text(context->fields, "user");
  if (!read.outcome()) {
    return blame(*context, "context", contextName, read.outcome());
  }
  const auto cluster = find("cluster", clusterName);
  if (!cluster) {
    return cluster.error();
  }
  if (const auto outcome = readCluster(*cluster, config); !outcome) {
    return blame(*cluster, "cluster", clusterName, outcome);
  }
  const auto user = find("user", userName);
  if (!user) {
    // A context may have no user, as behind `kubectl proxy`.
    return userName.empty() || config.server.scheme == "http" ? Result<Config>(config) : user.error();
  }
  if (const auto outcome = readUser(*user, cluster->fields, onTerminal, config); !outcome) {
    return blame(*user, "user", userName, outcome);
  }
  return config;
}

} // namespace certkeeper::kube
