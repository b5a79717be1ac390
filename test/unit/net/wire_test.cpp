#include "net/wire.hpp"

#include "support/catch.hpp"
#include "support/result_value.hpp"

namespace certkeeper::net {

TEST_CASE("a request is sent with its length") {
  Request request("POST", "/a?b=c");
  request.headers = {{"Host", "h"}};
  CHECK(serialize(request).value() == "POST /a?b=c HTTP/1.1\r\nHost: h\r\nContent-Length: 0\r\n\r\n");
  request.method = "DELETE";
  request.body = "{}";
  CHECK(serialize(request).value() == "DELETE /a?b=c HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\n{}");
}

TEST_CASE("outside text cannot add a header") {
  const auto [target, name, value] = GENERATE(table<std::string, std::string, std::string>({
      {"/ HTTP/1.1\r\nX: y", "A", "secret"},
      {"/", "A: b", "secret"},
      {"/", "A", "secret\r\nX: y"},
      {"/", "A", std::string("secret\0", 7)},
  }));
  Request request("GET", target);
  request.headers.emplace_back(name, value);
  const auto text = serialize(request);
  REQUIRE(text.has_error());
  CHECK_THAT(text.error().message, !Mentions("secret"));
}

TEST_CASE("a response reads the same wherever it is cut") {
  const auto [text, reusable] = GENERATE(table<std::string, bool>({
      {"HTTP/1.1 201 Created\r\nX-A: b\r\nContent-Length: 5\r\n\r\nhello", true},
      {"HTTP/1.1 201 \r\nx-a: b\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3;e=f\r\nllo\r\n0\r\n\r\n", true},
      {"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 201 OK\r\nX-A: b\r\nContent-Length: 5\r\n\r\nhello", true},
      {"HTTP/1.1 201 OK\r\nX-A: b\r\nConnection: close\r\nContent-Length: 5\r\n\r\nhello", false},
      {"HTTP/1.1 201 OK\r\nX-A: b\r\nContent-Length: 5\r\n\r\nhello, and more", false},
      {"HTTP/1.0 201 OK\r\nX-A: b\r\n\r\nhello", false},
  }));
  for (std::size_t first = 1; first <= text.size(); ++first) {
    for (const std::size_t step : {std::size_t{1}, text.size()}) {
      CAPTURE(text, first, step);
      ResponseParser parser("GET");
      bool fed = parser.feed(text.substr(0, first)).has_value();
      for (auto at = first; at < text.size(); at += step) {
        fed = fed && parser.feed(text.substr(at, step)).has_value();
      }
      REQUIRE(fed);
      CHECK(parser.reusable() == reusable);
      REQUIRE(parser.close());
      CHECK(parser.response().status == 201);
      CHECK(parser.response().body == "hello");
      CHECK(headerValues(parser.response().headers, "X-a") == std::vector<std::string>{"b"});
    }
  }
}

TEST_CASE("a response that is cut short is not complete") {
  const std::string text =
      GENERATE("HTTP/1.1 200 OK\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 99999999999999\r\n\r\nab",
               "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n");
  ResponseParser parser("GET");
  REQUIRE(parser.feed(text).has_value());
  CHECK_FALSE(parser.close());
}

TEST_CASE("endless framing is refused at the limit") {
  const auto [start, repeated] = GENERATE(table<std::string, std::string>({
      {"HTTP/1.1 200 OK\r\n", "A: 0123456789\r\n"},
      {"HTTP/1.1 200 OK\r\nA: ", "0123456789"},
      {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;", "0123456789"},
  }));
  ResponseParser parser("GET");
  auto fed = parser.feed(start);
  for (std::size_t size = 0; fed && size < 2 * maxResponseHeadBytes + 100; size += repeated.size()) {
    fed = parser.feed(repeated);
  }
  REQUIRE(fed.has_error());
  CHECK_THAT(fed.error().message, Mentions("limit of 64 KiB"));
}

} // namespace certkeeper::net
