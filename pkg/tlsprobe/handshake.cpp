#include "tlsprobe/handshake.hpp"

#include "async/concurrently.hpp"
#include "net/fetch.hpp"
#include "net/url.hpp"
#include "pki/bundle.hpp"

namespace certkeeper::tlsprobe {
namespace {

constexpr std::size_t concurrentHandshakes = 64;

Task<> shakeHand(async::Loop& loop, Handshake& handshake, std::string serverName, Duration timeout) {
  const auto greeting =
      co_await net::greet(loop, handshake.endpoint.host, handshake.endpoint.port, serverName, timeout);
  if (!greeting) {
    const bool refused = greeting.error().kind == net::Failure::Kind::Refused;
    handshake.outcome = refused ? Handshake::Outcome::Refused : Handshake::Outcome::Silent;
    handshake.cause = greeting.error().message;
  } else if (const auto chain = pki::parseCertificates(greeting->chain)) {
    handshake.needsClientCertificate = greeting->needsClientCertificate;
    handshake.outcome = Handshake::Outcome::Completed;
    handshake.chain = *chain;
  } else {
    handshake.outcome = Handshake::Outcome::Refused;
    handshake.cause = "its chain " + chain.error().message;
  }
}

} // namespace

Task<std::vector<Handshake>> shakeHands(async::Loop& loop, std::vector<Endpoint> endpoints, std::string serverName,
                                        Duration timeout) {
  std::vector<Handshake> handshakes(endpoints.size());
  const async::IndexedWork work = [&](std::size_t index) {
    handshakes[index].endpoint = endpoints[index];
    return shakeHand(loop, handshakes[index], serverName, timeout);
  };
  co_await async::concurrently(loop, handshakes.size(), concurrentHandshakes, work);
  co_return handshakes;
}

} // namespace certkeeper::tlsprobe
