#include "pki/names.hpp"

#include "support/certificates.hpp"

using namespace certkeeper;
using namespace certkeeper::pki;
using namespace certkeeper::pki::fixtures;

using TextRows = std::vector<std::pair<std::string, std::string>>;

TEST_CASE("names and addresses have one normal form") {
  for (const auto& [given, normal] : TextRows{{"Hook.SHOP.svc.", "hook.shop.svc"},
                                              {" hook\r\n", "hook"},
                                              {"*.Shop.svc", "*.shop.svc"},
                                              {"a_b.c", "a_b.c"}}) {
    CHECK(valueOf(normalizeDnsName(given)) == normal);
  }
  for (const auto& [given, normal] : TextRows{
           {"10.0.0.1 ", "10.0.0.1"}, {"FD00:0:0::01", "fd00::1"}, {"[::1]", "::1"}, {"::ffff:10.0.0.1", "10.0.0.1"}}) {
    CHECK(valueOf(normalizeIp(given)) == normal);
  }
}

TEST_CASE("a bad name is refused with its cause") {
  for (const auto& [given, cause] : TextRows{{"", "empty"},
                                             {"a..b", "empty label"},
                                             {"a.b..", "empty label"},
                                             {"*", "wildcard"},
                                             {"a.*.b", "wildcard"},
                                             {"a*.b", "wildcard"},
                                             {"-a.b", "hyphen"},
                                             {"https://a.b", "no scheme"},
                                             {"a.b:443", "port"},
                                             {"10.0.0.1", "is an IP address"},
                                             {"b\xC3\xBC.de", "xn--"},
                                             {"a\x1b[0m", "a\\x1b[0m"},
                                             {std::string(64, 'a'), "63"},
                                             {std::string(254, 'a'), "253"}}) {
    CHECK_THAT(errorOf(normalizeDnsName(given)), Mentions(cause));
  }
  for (const auto& given :
       std::vector<std::string>{"", "10.0.0", "010.0.0.1", "10.0.0.1:443", "10.0.0.0/8", "fe80::1%lo", {"::1\0x", 5}}) {
    CHECK_THAT(errorOf(normalizeIp(given)), Mentions("is not an IP address"));
  }
  CHECK_THAT(errorOf(parseKeyAlgorithm("rsa-1024")), Mentions("ecdsa-p256, ecdsa-p384, rsa-2048"));
}

TEST_CASE("a certificate covers hosts by Go's rules") {
  const auto leaf = makeLeaf(makeCa(), {"Hook.shop.svc", "*.pods.svc", "10.9.9.9"}, {"10.0.0.1", "fd00::1"});
  for (const auto* host : {"hook.shop.svc", "HOOK.shop.svc.", "a.pods.svc", "10.0.0.1", "[FD00:0::1]"}) {
    CHECK(leaf.covers(host));
  }
  for (const auto* host : {"", "hook", "pods.svc", ".pods.svc", "a.b.pods.svc", "10.0.0.2", "10.9.9.9"}) {
    CHECK_FALSE(leaf.covers(host));
  }
}
