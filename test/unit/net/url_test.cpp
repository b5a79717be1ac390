#include "net/url.hpp"

#include "net/proxy.hpp"
#include "net/server.hpp"
#include "support/catch.hpp"
#include "support/result_value.hpp"

namespace certkeeper::net {

TEST_CASE("a URL is read with its scheme's port, and shown without its secrets") {
  const auto [text, shown] = GENERATE(table<std::string, std::string>({
      {"https://Example.COM", "https://example.com:443"},
      {" HTTP://a:8080/k8s/c%2F1?token=x\n", "http://a:8080/k8s/c%2F1"},
      {"https://[fd00::1]:6443", "https://[fd00::1]:6443"},
      {"socks5h://me:secret@10.0.0.1", "socks5://10.0.0.1:1080"},
  }));
  CHECK(parseUrl(text).value().text() == shown);
}

TEST_CASE("a URL's user and password are decoded") {
  const auto url = parseUrl("http://corp%5Cme:p%40ss@proxy").value();
  CHECK(url.user == "corp\\me");
  CHECK(url.password == "p@ss");
}

TEST_CASE("a login ends at the last @ before the path") {
  const auto url = parseUrl("http://me@corp.example:p@@ss@proxy:3128/a@b").value();
  CHECK(url.user == "me@corp.example");
  CHECK(url.password == "p@@ss");
  CHECK(url.text() == "http://proxy:3128/a@b");
}

TEST_CASE("a bad URL is refused without being repeated") {
  const std::string text =
      GENERATE("", "secret", "https://", "ftp://secret", "https://secret:0", "https://secret:65536",
               "https://secret/a b", "https://secret/\r\nX: y", "https://[::1");
  const auto url = parseUrl(text);
  REQUIRE(url.has_error());
  CHECK_THAT(url.error().message, !Mentions("secret"));
}

TEST_CASE("percent-encoding leaves nothing that a URL gives meaning to") {
  CHECK(percentEncode("a-._~/?&=+ %\n\xC3\xA9") == "a-._~%2F%3F%26%3D%2B%20%25%0A%C3%A9");
}

TEST_CASE("NO_PROXY follows Go's rules") {
  const auto [server, noProxy, direct] = GENERATE(table<std::string, std::string, bool>({
      {"a.com", "", false},
      {"localhost", "", true},
      {"127.9.0.1", "", true},
      {"[::1]", "", true},
      {"a.com", "b.com, *", true},
      {"a.com", " A.COM ,", true},
      {"x.a.com", "a.com", true},
      {"xa.com", "a.com", false},
      {"a.com", ".a.com", false},
      {"x.a.com", "*.a.com", true},
      {"a.com", "a.com:443", true},
      {"a.com:6443", "a.com:443", false},
      {"a.com", ":443", false},
      {"10.96.0.1", "10.96.0.1:443", true},
      {"10.96.0.1", "96.0.1", false},
      {"10.96.0.1", "10.100.0.7/12", true},
      {"10.112.0.1", "10.96.0.0/12", false},
      {"10.96.0.1", "0.0.0.0/0", true},
      {"10.96.0.1", "10.96.0.1/33,10.96.0.1/x,/8,fd00::/8", false},
      {"a.com", "0.0.0.0/0", false},
      {"[fd00::1]", "fd00::/8", true},
      {"[fe00::1]", "fd00::/8", false},
      {"[fd00::1]", "fd00:0::1", true},
      {"[fd00::1]", "[fd00::1]:443", true},
  }));
  CAPTURE(server, noProxy);
  CHECK(bypassesProxy(parseUrl("https://" + server).value(), noProxy) == direct);
}

TEST_CASE("a listen address is a port, with an IP address or without") {
  CHECK(parseListenAddress(":8080").value().host.empty());
  CHECK(parseListenAddress("[::1]:81").value().host == "::1");
  CHECK(parseListenAddress("localhost:81").value().port == 81);
  for (const char* text : {"", "8080", ":", ":65536", ":-1", ":http", "::1", "example.com:80", "http://:80"}) {
    CAPTURE(text);
    CHECK(parseListenAddress(text).has_error());
  }
}

} // namespace certkeeper::net
