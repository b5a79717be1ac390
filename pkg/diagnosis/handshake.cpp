#include "diagnosis/handshake.hpp"

#include "diagnosis/concurrently.hpp"
#include "net/fetch.hpp"
#include "net/url.hpp"
#include "pki/bundle.hpp"

namespace certkeeper::diagnosis {
namespace {

constexpr std::size_t concurrentHandshakes = 64;

void recordFailure(Handshake& handshake, std::string_view message) {
  const auto address = net::joinHostPort(handshake.endpoint.host, handshake.endpoint.port) + ": ";
  handshake.cause = message.substr(message.starts_with(address) ? address.size() : 0);
  if (handshake.cause.ends_with("connection refused") || handshake.cause.starts_with("the TLS handshake failed")) {
    handshake.outcome = Handshake::Outcome::Refused;
  }
}

Task<> shakeHand(async::Loop& loop, Handshake& handshake, std::string serverName, Duration timeout) {
  const auto pem = co_await net::peerChain(loop, handshake.endpoint.host, handshake.endpoint.port, serverName, timeout);
  if (!pem) {
    recordFailure(handshake, pem.error().message);
  } else if (const auto chain = pki::parseCertificates(*pem)) {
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
  const IndexedWork work = [&](std::size_t index) {
    handshakes[index].endpoint = endpoints[index];
    return shakeHand(loop, handshakes[index], serverName, timeout);
  };
  co_await concurrently(loop, handshakes.size(), concurrentHandshakes, work);
  co_return handshakes;
}

} // namespace certkeeper::diagnosis
