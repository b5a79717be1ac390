#include "kube/credentials.hpp"

#include "base/file.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace certkeeper::kube {
namespace {

/// The kubelet replaces a token at least two minutes before it expires.
constexpr Duration reloadPeriod = 50s;

Result<std::string> contentOf(const Source& source) {
  if (source.file.empty()) {
    return source.data;
  }
  const auto bytes = readFile(source.file);
  if (!bytes) {
    return bytes.error();
  }
  auto text = toUtf8(*bytes);
  if (trim(text).empty()) {
    return fail("the file {} is empty", source.file);
  }
  return text;
}

} // namespace

CredentialSource::CredentialSource(async::Loop& loop, Config config)
    : loop_(loop), config_(std::move(config)), pluginDue_(config_.user.exec.has_value()), pluginEnded_(loop) {}

Result<> CredentialSource::updateAuthorization() {
  const auto& user = config_.user;
  auto token = user.exec ? issued_.token : contentOf(user.token);
  if (!token && credentials_.authorization.empty() && !user.token.data.empty()) {
    token = user.token.data; // as in kubectl, `token` stands in for a `tokenFile` that cannot be read
  }
  if (!token) {
    return token.error();
  }
  const std::string bare(trim(*token));
  if (!net::isHeaderValue(bare)) {
    return fail("the token has a line break or a control character in it; it must be one line");
  }
  if (!user.username.empty()) {
    credentials_.authorization = net::basicAuthorization(user.username, user.password);
  } else {
    credentials_.authorization = bare.empty() ? "" : "Bearer " + bare;
  }
  return {};
}

Result<> CredentialSource::updateTls() {
  if (config_.server.scheme != "https" && !(config_.proxy && config_.proxy->scheme == "https")) {
    return {};
  }
  const auto& user = config_.user;
  const auto authority = contentOf(config_.authority);
  const auto certificate = user.exec ? issued_.certificate : contentOf(user.certificate);
  const auto key = user.exec ? issued_.key : contentOf(user.key);
  for (const auto* part : {&authority, &certificate, &key}) {
    if (part->has_error()) {
      return part->error();
    }
  }
  net::TlsMaterial material{*authority, *certificate, *key};
  if (credentials_.tls && material == material_) {
    return {};
  }
  const auto tls = net::verifyingContext(material);
  if (!tls) {
    return tls.error();
  }
  credentials_.tls = *tls;
  material_ = std::move(material);
  return {};
}

Result<> CredentialSource::reload() {
  reloadAt_ = loop_.monotonic() + reloadPeriod;
  const auto authorization = updateAuthorization();
  const auto tls = updateTls();
  return authorization ? tls : authorization;
}

Task<> CredentialSource::refreshByPlugin(std::shared_ptr<CredentialSource> self) {
  const auto issued = co_await runPlugin(self->loop_, *self->config_.user.exec);
  if (issued) {
    self->issued_ = *issued;
    self->pluginOutcome_ = self->reload();
  } else {
    self->pluginOutcome_ = issued.error();
  }
  self->pluginDue_ = self->pluginOutcome_.has_error();
  self->pluginRunning_ = false;
  self->pluginEnded_.notifyAll();
}

Task<Result<Credentials>> CredentialSource::current(Duration timeout) {
  if (loop_.monotonic() >= reloadAt_) {
    if (const auto reloaded = reload(); !reloaded) {
      log::warning("keeping the credentials that were read before", {{"error", reloaded.error().message}});
    }
  }
  if (!pluginDue_ && !(issued_.expiry && loop_.now() >= *issued_.expiry)) {
    co_return credentials_;
  }
  if (!std::exchange(pluginRunning_, true)) {
    loop_.spawn(refreshByPlugin(shared_from_this()));
  }
  const auto& plugin = *config_.user.exec;
  const auto deadline = loop_.monotonic() + (plugin.mayPrompt ? timeLimitOf(plugin) + timeout : timeout);
  while (pluginRunning_) {
    if (loop_.monotonic() >= deadline) {
      co_return fail("the exec plugin {} has not answered yet", quote(plugin.command));
    }
    co_await pluginEnded_.waitFor(deadline - loop_.monotonic());
  }
  if (!pluginOutcome_) {
    co_return pluginOutcome_.error();
  }
  co_return credentials_;
}

void CredentialSource::reject(const Credentials& refused) {
  if (refused == credentials_) {
    reloadAt_ = loop_.monotonic();
    pluginDue_ = config_.user.exec.has_value();
  }
}

} // namespace certkeeper::kube
