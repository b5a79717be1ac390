#include "tlsprobe/handshake.hpp"

#include "async/concurrently.hpp"
#include "base/text.hpp"
#include "net/fetch.hpp"
#include "net/url.hpp"
#include "pki/bundle.hpp"

namespace certkeeper::tlsprobe {
namespace {

constexpr std::size_t concurrentHandshakes = 64;

/// The API server keeps to HTTP/1.1 for webhooks, so that calls spread over Pods, unless the URL is a loopback one.
std::vector<std::string> protocolsOf(Caller caller, const std::string& serverName) {
  if (caller == Caller::Unknown) {
    return {};
  }
  return caller == Caller::AggregatedApi || net::isLoopback(serverName) ? std::vector<std::string>{"h2", "http/1.1"}
                                                                        : std::vector<std::string>{"http/1.1"};
}

Task<> shakeHand(async::Loop& loop, Handshake& handshake, std::string serverName, Duration timeout, Caller caller) {
  const auto protocols = protocolsOf(caller, serverName);
  const auto greeting =
      co_await net::greet(loop, handshake.endpoint.host, handshake.endpoint.port, serverName, timeout, protocols);
  if (!greeting) {
    const bool refused = greeting.error().kind == net::Failure::Kind::Refused;
    handshake.outcome = refused ? Handshake::Outcome::Refused : Handshake::Outcome::Silent;
    handshake.cause = greeting.error().message;
    if (handshake.cause.find("no application protocol") != std::string::npos) {
      handshake.cause += "; the server must accept " + join(protocols, " or ");
    }
  } else if (const auto chain = pki::parseBundle(greeting->chain);
             chain && !chain->certificates.empty() && !chain->needsRewrite) {
    handshake.needsClientCertificate = greeting->needsClientCertificate;
    handshake.outcome = Handshake::Outcome::Completed;
    handshake.chain = chain->certificates;
  } else {
    handshake.outcome = Handshake::Outcome::Refused;
    handshake.cause = "its chain holds a certificate that cannot be read";
  }
}

} // namespace

Task<std::vector<Handshake>> shakeHands(async::Loop& loop, std::vector<Endpoint> endpoints, std::string serverName,
                                        Duration timeout, Caller caller) {
  std::vector<Handshake> handshakes(endpoints.size());
  const async::IndexedWork work = [&](std::size_t index) {
    handshakes[index].endpoint = endpoints[index];
    return shakeHand(loop, handshakes[index], serverName, timeout, caller);
  };
  co_await async::concurrently(loop, handshakes.size(), concurrentHandshakes, work);
  co_return handshakes;
}

} // namespace certkeeper::tlsprobe
