#include "targets/client_config.hpp"

#include "base/text.hpp"
#include "net/url.hpp"

namespace certkeeper::targets {

std::string Destination::serverName() const { return isService() ? fmt::format("{}.{}.svc", service, ns) : host; }

std::string Destination::text() const {
  return isService() ? fmt::format("{}/{}:{}", ns, service, port) : net::joinHostPort(host, port);
}

ClientConfig readClientConfig(const Json& config, const std::string& path) {
  ClientConfig read{.bundle = decodeBase64(stringAt(config, {"caBundle"})).value_or(""),
                    .bundlePath = path + "/caBundle",
                    .skipsVerification = boolAt(config, {"insecureSkipTLSVerify"})};
  if (const auto& service = at(config, {"service"}); service.is_object()) {
    read.destination = {.ns = stringAt(service, {"namespace"}),
                        .service = stringAt(service, {"name"}),
                        .port = static_cast<std::uint16_t>(integerAt(service, {"port"}).value_or(443))};
  } else if (const auto url = net::parseOrigin(stringAt(config, {"url"}))) {
    read.destination = {.host = url->host, .port = url->port};
  }
  return read;
}

} // namespace certkeeper::targets
