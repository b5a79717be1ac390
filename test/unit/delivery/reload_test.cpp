#include "delivery/reload.hpp"

#include "net/server.hpp"
#include "support/certificates.hpp"

#include <boost/asio/ip/tcp.hpp>

namespace certkeeper::delivery {
namespace {

Task<> post(async::Loop* loop, std::uint16_t port, ServerState server, Result<>* result) {
  const auto url = fmt::format("http://127.0.0.1:{}/reload?token=hush", port);
  *result = co_await reloadByUrl(*loop, url, server);
}

} // namespace

TEST_CASE("a URL that does not answer is tolerated only before the server's first start") {
  using boost::asio::ip::tcp;
  async::Loop loop;
  const tcp::socket deaf(loop.context(), {boost::asio::ip::address_v4::loopback(), 0});
  Result<> result;
  loop.run(post(&loop, deaf.local_endpoint().port(), ServerState::Running, &result));
  CHECK_THAT(result.error().message, Mentions("cannot reload the server") && !Mentions("hush"));
  loop.run(post(&loop, deaf.local_endpoint().port(), ServerState::MaybeNotStarted, &result));
  CHECK(result.has_value());
}

TEST_CASE("a server that refuses the POST is always an error") {
  async::Loop loop;
  const auto onlyGets = net::serve(loop, "127.0.0.1:0", [](const net::Request&) { return net::Response(200, ""); });
  REQUIRE(onlyGets.has_value());
  Result<> result;
  loop.run(post(&loop, (*onlyGets)->port(), ServerState::MaybeNotStarted, &result));
  CHECK_THAT(result.error().message, Mentions("status 405"));
}

TEST_CASE("an https server is trusted if it serves our certificate, even an expired one") {
  using namespace pki::fixtures;
  const auto ca = makeCa();
  const auto leaf = makeLeaf(ca);
  const std::vector<Files> delivered{{}, {leaf.pem(), "", ca.certificate.pem()}};
  const auto trusts = [&delivered](const pki::Certificate& presented, Duration age) {
    return verifyReloadServer(delivered, {presented}, "localhost", epoch + age).has_value();
  };
  CHECK(trusts(leaf, 500h));
  CHECK(trusts(makeLeaf(ca), 1h));
  CHECK(trusts(makeLeaf(ca, {"localhost"}), 1h));
  CHECK_FALSE(trusts(makeLeaf(ca), 500h));
  CHECK_FALSE(trusts(makeLeaf(ca, {"other.shop.svc"}), 1h));
  CHECK_FALSE(trusts(makeLeaf(makeCa(), {"localhost", "hook.shop.svc"}), 1h));
}

} // namespace certkeeper::delivery
