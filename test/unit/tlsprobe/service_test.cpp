#include "tlsprobe/service.hpp"

#include "support/catch.hpp"

using namespace certkeeper;

TEST_CASE("ready endpoints are found by the port's name, once each, in the first family") {
  const auto service = *parseJson(R"({"spec": {"ipFamilies": ["IPv4", "IPv6"], "ports": [
    {"name": "quic", "port": 443, "protocol": "UDP"}, {"name": "https", "port": 443, "targetPort": "web"}]}})");
  const auto slices = itemsAt(*parseJson(R"([
    {"addressType": "IPv4", "ports": [{"name": "quic", "port": 1}, {"name": "https", "port": 9443}], "endpoints": [
      {"addresses": ["10.0.0.2"], "conditions": {"ready": true}, "targetRef": {"kind": "Pod", "name": "b"}},
      {"addresses": ["10.0.0.2"], "conditions": {"ready": true}, "targetRef": {"kind": "Pod", "name": "b"}},
      {"addresses": ["10.0.0.3"], "conditions": {"ready": false}}, {"addresses": []}, 7]},
    {"addressType": "IPv4", "ports": [{"name": "https", "port": 8443}], "endpoints": [{"addresses": ["10.0.0.1"]}]},
    {"addressType": "IPv6", "ports": [{"name": "https", "port": 9443}], "endpoints": [{"addresses": ["fd00::2"]}]},
    {"addressType": "IPv4", "ports": null, "endpoints": [{"addresses": ["10.0.0.4"]}]}])"));
  CHECK(tlsprobe::readyEndpoints(service, 443, slices) ==
        std::vector<tlsprobe::Endpoint>{{"10.0.0.1", 8443}, {"10.0.0.2", 9443, "b"}});
  CHECK(tlsprobe::readyEndpoints(service, 80, slices).empty());
}

TEST_CASE("a Service is judged by its type, its port and its ClusterIP") {
  using enum tlsprobe::ServiceFault::Kind;
  const auto faultOf = [](const char* changes, std::uint16_t port = 443) {
    auto service = *parseJson(R"({"spec": {"type": "ClusterIP", "clusterIP": "10.0.0.1", "ports": [
      {"port": 443}, {"port": 53, "protocol": "UDP"}]}})");
    service["spec"].update(*parseJson(changes));
    const auto fault = tlsprobe::whyApiServerCannotCall(service, port);
    return fault ? std::optional(fault->kind) : std::nullopt;
  };
  CHECK(faultOf("{}") == std::nullopt);
  CHECK(faultOf("{}", 53) == NoPort);
  CHECK(faultOf(R"({"clusterIP": "None"})") == Headless);
  CHECK(faultOf(R"({"clusterIP": "None"})", 80) == NoPort);
  CHECK(faultOf(R"({"type": "ExternalName", "externalName": "a.example.com"})", 80) == ExternalName);
  CHECK(faultOf(R"({"externalName": "left-behind.example.com"})") == std::nullopt);
}
