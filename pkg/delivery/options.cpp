#include "delivery/options.hpp"

#include "base/text.hpp"
#include "net/url.hpp"

#include <array>
#include <csignal>

namespace certkeeper::delivery {
namespace {

constexpr std::array<std::pair<std::string_view, int>, 7> signalNames{{{"hup", SIGHUP},
                                                                       {"int", SIGINT},
                                                                       {"quit", SIGQUIT},
                                                                       {"usr1", SIGUSR1},
                                                                       {"usr2", SIGUSR2},
                                                                       {"term", SIGTERM},
                                                                       {"winch", SIGWINCH}}};

std::string_view withoutPrefix(std::string_view text, std::string_view prefix) {
  return text.substr(text.starts_with(prefix) ? prefix.size() : 0);
}

/// As kubectl: the kind, its plural or its short name, in any case, and perhaps with the group.
bool spells(std::string_view text, const kube::Resource& resource, std::string_view shortName) {
  const auto dot = std::min(text.find('.'), text.size());
  const auto kind = text.substr(0, dot);
  const auto group = text.substr(dot);
  return (kind == lowerCase(resource.kind) || kind == resource.plural || kind == shortName) &&
         (group.empty() || group == ".apps" || group == ".v1.apps");
}

} // namespace

Result<> validate(const Options& options) {
  if (options.reloadSignal && options.reloadPidFile.empty()) {
    return fail("--reload-signal needs --reload-pid-file, the file in which the server notes its process ID");
  }
  if (!options.reloadSignal && !options.reloadPidFile.empty()) {
    return fail("--reload-pid-file needs --reload-signal, such as HUP");
  }
  if (options.certDir.empty() && (options.reloadSignal || !options.reloadUrl.empty())) {
    return fail("{} needs --cert-dir, because the server is reloaded when the files there change",
                options.reloadSignal ? "--reload-signal" : "--reload-url");
  }
  return {};
}

Result<int> parseSignal(std::string_view text) {
  const auto name = lowerCase(trim(text));
  if (const auto number = parseUnsigned(name); number && *number > 0 && *number <= SIGRTMAX) {
    return static_cast<int>(*number);
  }
  for (const auto& [known, number] : signalNames) {
    if (withoutPrefix(name, "sig") == known) {
      return number;
    }
  }
  return fail("{} is not a signal: use HUP, INT, QUIT, USR1, USR2, TERM, WINCH or a number from 1 to {}", quote(text),
              SIGRTMAX);
}

Result<unsigned> parseFileMode(std::string_view text) {
  const auto number = parseUnsigned(withoutPrefix(trim(text), "0o"), 8);
  if (!number || *number > 0777) {
    return fail("{} is not a file mode: write it in octal, such as 0640", quote(text));
  }
  const auto mode = static_cast<unsigned>(*number);
  // This also catches a mode that YAML has turned into decimal, as 0640 into 416 or 0644 into 420.
  if ((mode & 0400U) == 0 || (mode & 0113U) != 0 || (mode & 0060U) == 0020) {
    return fail("mode {:04o} is not suitable for a private key: use 0600, 0640 or 0644, and quote it in YAML", mode);
  }
  return mode;
}

Result<kube::ObjectRef> parseWorkload(std::string_view text, const std::string& ns) {
  const auto reference = trim(text);
  const auto slash = reference.find('/');
  if (slash == std::string_view::npos || !kube::isDnsSubdomain(reference.substr(slash + 1))) {
    return fail("{} is not KIND/NAME, such as deployment/webhook", quote(text));
  }
  const auto kind = lowerCase(reference.substr(0, slash));
  using namespace kube::resources;
  for (const auto& [resource, shortName] :
       {std::pair(&deployment, "deploy"), std::pair(&statefulSet, "sts"), std::pair(&daemonSet, "ds")}) {
    if (spells(kind, *resource, shortName)) {
      return kube::ObjectRef(*resource, ns, std::string(reference.substr(slash + 1)));
    }
  }
  return fail("a {} cannot be restarted: use deployment, statefulset or daemonset", quote(kind));
}

Result<std::string> parseReloadUrl(std::string_view text) {
  const auto url = net::parseUrl(trim(text));
  if (!url) {
    return url.error();
  }
  if (url->scheme != "http" && url->scheme != "https") {
    return fail("the URL must begin with http:// or https://");
  }
  return std::string(trim(text));
}

} // namespace certkeeper::delivery
