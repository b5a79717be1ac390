#include "cli/status/progress.hpp"
#include "cli/status/render.hpp"
#include "support/certificates.hpp"

namespace certkeeper::status {
namespace {

using namespace pki::fixtures;
using rotation::Request;

TEST_CASE("a bar marks now and the renewal, even where they meet") {
  const auto [now, bar] = GENERATE(table<Duration, std::string>({
      {-1h, "[|-------------------R---------]"},
      {105h, "[==========|---------R---------]"},
      {201h, "[====================|R--------]"},
      {206h, "[===================R|---------]"},
      {999h, "[====================R========|]"},
  }));
  const CertificateLine line{"ca", makeCa(epoch, 300h).certificate, epoch, epoch + 205h};
  CHECK(lifetimeBar(line, epoch + now) == bar);
}

TEST_CASE("flags override stored settings one by one") {
  const api::Settings stored{.service = "hook", .inject = {"crd/a"}, .tlsValidity = "9d", .probe = true};
  auto expected = stored;
  expected.inject = {"crd/b"};
  expected.secretKeys = "typo";
  CHECK((overlay(stored, {.inject = {"crd/b"}, .secretKeys = "typo"}) == expected));
}

TEST_CASE("a ServingCertificate gives its Secrets and targets") {
  const auto settings = declaredSettings(valueOf(parseJson(
      R"({"metadata":{"name":"web"},"spec":{"service":"hook","caSecret":"root"},"status":{"targets":[{"name":"crd/a"}]}})")));
  CHECK(settings.tlsSecret == "web-tls");
  CHECK(settings.caSecret == "root");
  CHECK(settings.inject == std::vector<std::string>{"crd/a"});
}

TEST_CASE("a retirement is done only when no target holds the old CA, or might") {
  const Request request{.kind = Request::Kind::Ca, .id = "ca-1", .retireAfter = 1min};
  Inspection inspection;
  auto& facts = inspection.observation.facts;
  facts.ca.history.requests[request.id] = epoch;
  facts.tls.leaf = {.root = {"new"}};
  inspection.plan.usable = true;
  auto& records = inspection.plan.memory.history.records;
  records["old"] = {.addedAt = epoch - 1h, .retired = true};
  records["new"] = {.addedAt = epoch, .swept = true};
  facts.targets = {{.name = "crd/a", .fields = {{.cas = {{.id = "new"}}}}}};
  REQUIRE(progressOf(inspection, request).state == Progress::State::Done);

  SECTION("a target holds it") { facts.targets.front().fields.push_back({.cas = {{.id = "old"}}}); }
  SECTION("a target cannot be read") { facts.targets.push_back({.name = "crd/b"}); }
  SECTION("the Secret holds it") { facts.tls.bundle = {"old", "new"}; }
  SECTION("unknown CAs remain") { records["new"].swept = false; }
  CHECK(progressOf(inspection, request).state == Progress::State::Working);
}

} // namespace
} // namespace certkeeper::status
