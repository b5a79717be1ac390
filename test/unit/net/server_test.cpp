#include "net/server.hpp"

#include "net/fetch.hpp"
#include "support/catch.hpp"
#include "support/fake_loop.hpp"
#include "support/result_value.hpp"

#include <arpa/inet.h>
#include <array>
#include <list>
#include <unistd.h>

namespace certkeeper::net {
namespace {

/// A server on loopback whose time stands still, so that no deadline passes unless the test says so.
struct Served {
  /// Runs the loop until the condition holds.
  void until(const std::function<bool()>& condition) {
    for (loop.advance(); !condition(); loop.advance()) {
      loop.context().run_one_for(10ms);
    }
  }

  Response request(const std::string& method, const std::string& target) {
    std::optional<Outcome<Response>> result;
    loop.spawn(fetchInto(&result, method, *parseUrl(fmt::format("http://localhost:{}{}", server->port(), target))));
    until([&result] { return result.has_value(); });
    REQUIRE(result->has_value());
    return **result;
  }

  Task<> fetchInto(std::optional<Outcome<Response>>* result, std::string method, Url url) {
    *result = co_await fetch(loop, method, url, nullptr, 5s);
  }

  test::FakeLoop loop;
  std::unique_ptr<Server> server = *serve(loop, "127.0.0.1:0", [](const Request& request) {
    return Response(request.path() == "/healthz" ? 200 : 404, request.target);
  });
};

class RawClient {
public:
  RawClient(const Server& server, const std::string& bytes) {
    const sockaddr_in address{AF_INET, htons(server.port()), {htonl(INADDR_LOOPBACK)}, {}};
    REQUIRE(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
    REQUIRE(send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes));
  }
  ~RawClient() { close(socket_); }
  RawClient(const RawClient&) = delete;
  RawClient& operator=(const RawClient&) = delete;

  bool closed() {
    std::array<char, 1024> buffer{};
    const auto size = recv(socket_, buffer.data(), buffer.size(), MSG_DONTWAIT);
    received.append(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    return size == 0 || (size < 0 && errno != EAGAIN);
  }

  std::string received;

private:
  int socket_ = socket(AF_INET, SOCK_STREAM, 0);
};

} // namespace

TEST_CASE_METHOD(Served, "the server passes on GET and HEAD, and no other method") {
  const auto got = request("GET", "/healthz?verbose");
  CHECK(got.status == 200);
  CHECK(got.body == "/healthz?verbose");
  CHECK(headerValues(request("HEAD", "/healthz").headers, "Content-Length").at(0) == "8");
  CHECK(request("GET", "").status == 404);
  CHECK(request("POST", "/healthz").status == 405);
}

TEST_CASE_METHOD(Served, "a streamed body is sent whole, and not read for a HEAD request") {
  int partsLeft = 3;
  server = *serve(loop, "127.0.0.1:0", [&partsLeft](const Request&) {
    Response response(200, "");
    response.streamed = {3, [&partsLeft] { return partsLeft > 0 ? std::to_string(partsLeft--) : ""; }};
    return response;
  });
  CHECK(headerValues(request("HEAD", "/").headers, "Content-Length").at(0) == "3");
  CHECK(request("GET", "/").body == "321");
}

TEST_CASE_METHOD(Served, "a malformed or huge request gets a 400") {
  const auto bytes = GENERATE(as<std::string>(), "\x16\x03\x01 is TLS", "GET / HTTP/1.1\r\nno colon\r\n\r\n",
                              "GET /" + std::string(9000, 'a'));
  RawClient client(*server, bytes);
  until([&client] { return client.closed(); });
  CHECK(client.received.starts_with("HTTP/1.1 400 "));
}

TEST_CASE_METHOD(Served, "a slow request stalls nothing, and is cut off after 10 s") {
  RawClient slow(*server, "GET /healthz HTTP/1.1\r\n");
  CHECK(request("GET", "/healthz").ok());
  loop.advance(9s);
  CHECK_FALSE(slow.closed());
  loop.advance(1s);
  until([&slow] { return slow.closed(); });
  CHECK(slow.received.empty());
}

TEST_CASE_METHOD(Served, "idle connections make room for a probe") {
  std::list<RawClient> idle;
  for (int i = 0; i < 100; ++i) {
    idle.emplace_back(*server, "");
  }
  CHECK(request("GET", "/healthz").ok());
  until([&idle] { return idle.front().closed(); });
  CHECK_FALSE(idle.back().closed());
}

TEST_CASE_METHOD(Served, "a port that is taken is named") {
  const auto address = fmt::format("127.0.0.1:{}", server->port());
  CHECK(serve(loop, address, {}).error().message == "cannot listen on " + address + ": address already in use");
}

} // namespace certkeeper::net
