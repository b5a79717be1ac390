#include "delivery/reload.hpp"

#include "net/server.hpp"
#include "support/catch.hpp"

#include <boost/asio/ip/tcp.hpp>

namespace certkeeper::delivery {
namespace {

Task<> post(async::Loop* loop, std::uint16_t port, ServerIs server, Result<>* result) {
  const auto url = fmt::format("http://127.0.0.1:{}/reload?token=hush", port);
  *result = co_await reloadByUrl(*loop, url, server);
}

} // namespace

TEST_CASE("a URL that does not answer is excused only before the server's first start") {
  using boost::asio::ip::tcp;
  async::Loop loop;
  const tcp::socket deaf(loop.context(), {boost::asio::ip::address_v4::loopback(), 0});
  Result<> result;
  loop.run(post(&loop, deaf.local_endpoint().port(), ServerIs::Expected, &result));
  CHECK_THAT(result.error().message, Mentions("cannot reload the server") && !Mentions("hush"));
  loop.run(post(&loop, deaf.local_endpoint().port(), ServerIs::PerhapsNotStarted, &result));
  CHECK(result.has_value());
}

TEST_CASE("a server that refuses the POST is never excused") {
  async::Loop loop;
  const auto onlyGets = net::serve(loop, "127.0.0.1:0", [](const net::Request&) { return net::Response(200, ""); });
  REQUIRE(onlyGets.has_value());
  Result<> result;
  loop.run(post(&loop, (*onlyGets)->port(), ServerIs::PerhapsNotStarted, &result));
  CHECK_THAT(result.error().message, Mentions("status 405"));
}

} // namespace certkeeper::delivery
