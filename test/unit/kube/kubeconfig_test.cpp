#include "kube/kubeconfig.hpp"

#include "support/catch.hpp"
#include "support/result_value.hpp"

namespace certkeeper::kube {
namespace {

std::string kubeconfigWith(std::string_view cluster, std::string_view user) {
  return fmt::format("current-context: x\ncontexts: [{{name: x, context: {{cluster: c, user: u}}}}]\n"
                     "clusters: [{{name: c, cluster: {{{}}}}}]\nusers: [{{name: u, user: {{{}}}}}]\n",
                     cluster, user);
}

Result<Config> configFrom(std::string_view text, const std::string& context = "") {
  Kubeconfig kubeconfig;
  const auto added = kubeconfig.add("/etc/k/config", text);
  return added ? kubeconfig.select(context, false) : added.error();
}

Result<Config> configForUser(std::string_view user) { return configFrom(kubeconfigWith("server: a", user)); }

} // namespace

TEST_CASE("the first file to define something wins, and paths start at that file") {
  Kubeconfig kubeconfig;
  kubeconfig.add("/a/config", "users: [{name: u, user: {tokenFile: t}}]\nclusters: null\ncurrent-context: ''").value();
  kubeconfig.add("/b/config", kubeconfigWith("server: 'h/k8s/', certificate-authority: ca", "token: lost")).value();
  kubeconfig.add("/c/config", "current-context: other").value();
  const auto config = kubeconfig.select("", false).value();
  CHECK(config.server.text() == "https://h:443/k8s");
  CHECK(config.authority.file == "/b/ca");
  CHECK(config.user.token.file == "/a/t");
  CHECK(config.user.token.data.empty());
}

TEST_CASE("a plain connection carries no credentials") {
  CHECK(configFrom(kubeconfigWith("server: 'http://localhost:8001'", "token: t")).value().user.token.empty());
}

TEST_CASE("impersonation becomes headers") {
  const auto config = configForUser("as: me, as-uid: '7', as-groups: [a, b], as-user-extra: {a.io/k: [v]}").value();
  CHECK(config.user.impersonation == net::Headers{{"Impersonate-User", "me"},
                                                  {"Impersonate-Uid", "7"},
                                                  {"Impersonate-Group", "a"},
                                                  {"Impersonate-Group", "b"},
                                                  {"Impersonate-Extra-a.io%2Fk", "v"}});
}

TEST_CASE("a plugin is found beside the file or on PATH, and yields to a static token") {
  const std::string exec = "exec: {apiVersion: client.authentication.k8s.io/v1, env: null, command: ";
  CHECK(configForUser(exec + "bin/login}").value().user.exec->command == "/etc/k/bin/login");
  CHECK(configForUser(exec + "login}").value().user.exec->command == "login");
  CHECK_FALSE(configForUser(exec + "login}, token: t").value().user.exec);
}

TEST_CASE("what cannot work is refused by name") {
  const std::string exec = "exec: {apiVersion: client.authentication.k8s.io/v1, ";
  const auto [cluster, user, cause] = GENERATE_COPY(table<std::string, std::string, std::string>({
      {"", "", "cluster \"c\": server is not set"},
      {"server: 'http://a'", "", "http:// is only for loopback"},
      {"server: 'https://a b'", "", "server: not a URL"},
      {"server: a, insecure-skip-tls-verify: true", "", "insecure-skip-tls-verify is not supported"},
      {"server: a, certificate-authority: f, certificate-authority-data: aGk=", "", "are both set"},
      {"server: a, certificate-authority-data: DATA+OMITTED!", "", "certificate-authority-data must be base64"},
      {"server: a, proxy-url: 'ftp://p'", "", "proxy-url: the scheme \"ftp\""},
      {"server: a", "auth-provider: {name: gcp}", "user \"u\": auth-provider \"gcp\" is not supported"},
      {"server: a", "token: 123", "token must be a string"},
      {"server: a", "token: t, username: u", "both set"},
      {"server: a", "client-certificate: f", "needs client-key"},
      {"server: a", "as-groups: [g]", "need `as`"},
      {"server: a", R"(as: "a\r\nX: y")", "control character"},
      {"server: a", "exec: {apiVersion: client.authentication.k8s.io/v1alpha1, command: c}", "v1alpha1\" is not"},
      {"server: a", exec + "}", "exec.command is not set"},
      {"server: a", exec + "command: c, args: [--port, 80]}", "each item of args must be a string"},
      {"server: a", exec + "command: c, interactiveMode: Always}", "not a terminal"},
  }));
  CAPTURE(cluster, user);
  CHECK_THAT(configFrom(kubeconfigWith(cluster, user)).error().message,
             Mentions("kubeconfig /etc/k/config") && Mentions(cause));
}

TEST_CASE("a file of another shape is refused") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {"just text", "not a kubeconfig"},
      {"kind: Secret", "not a kubeconfig"},
      {"clusters: {a: b}", "clusters must be a list"},
      {"users: [{name: a}, {name: a}]", "two users have the name \"a\""},
      {"users: [{name: a}]", "current-context is not set"},
      {"current-context: b\ncontexts: [{name: a}]", R"(there is no context "b"; it has "a")"},
      {"current-context: a\ncontexts: [{name: a, context: {cluster: c}}]", "there is no cluster \"c\""},
  }));
  CHECK_THAT(configFrom(text).error().message, Mentions(cause));
}

TEST_CASE("a missing file is an error only if the flag names it") {
  const Environment environment = [](const std::string& name) { return name == "KUBECONFIG" ? "/dev/null/a:" : ""; };
  CHECK_THAT(loadConfig({}, environment).error().message, Mentions("no cluster is configured in /dev/null/a"));
  CHECK_THAT(loadConfig({"/dev/null/b", ""}, environment).error().message, Mentions("cannot read /dev/null/b"));
}

} // namespace certkeeper::kube
