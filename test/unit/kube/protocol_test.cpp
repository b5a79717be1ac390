#include "kube/protocol.hpp"

#include "kube/throttle.hpp"
#include "support/catch.hpp"
#include "support/result_value.hpp"

namespace certkeeper::kube {
namespace {

net::Response responseWith(int status, net::Headers headers) {
  net::Response response(status, "");
  response.headers = std::move(headers);
  return response;
}

} // namespace

TEST_CASE("names stay text in paths and selectors") {
  const ObjectRef secret(resources::secret, "a/b", "c?d");
  CHECK(secret.path() == "/api/v1/namespaces/a%2Fb/secrets/c%3Fd");
  const ObjectRef api(resources::apiService, "ignored", "v1.a.b");
  CHECK(api.path() == "/apis/apiregistration.k8s.io/v1/apiservices/v1.a.b");
  CHECK(api.text() == "apiservice v1.a.b");
  CHECK(selectName("a,b=c") == R"(metadata.name=a\,b\=c)");
}

TEST_CASE("names are checked as the API server checks them") {
  const auto [name, label, subdomain, segment] = GENERATE(table<std::string, bool, bool, bool>({
      {"a-1", true, true, true},
      {std::string(64, 'a'), false, true, true},
      {std::string(254, 'a'), false, false, true},
      {"a.b", false, true, true},
      {"a..b", false, false, true},
      {"a.", false, false, true},
      {"-a", false, false, true},
      {"System:A", false, false, true},
      {"", false, false, false},
      {"..", false, false, false},
      {"a/b", false, false, false},
  }));
  CAPTURE(name);
  CHECK(isDnsLabel(name) == label);
  CHECK(isDnsSubdomain(name) == subdomain);
  CHECK(isPathSegment(name) == segment);
}

TEST_CASE("a list and its watch carry the same selection") {
  ListOptions list;
  list.ns = "n";
  list.labelSelector = "a in (b)";
  list.metadataOnly = true;
  list.limit = 5;
  list.continueToken = "x+=";
  const auto page = listRequest(resources::pod, list);
  CHECK(page.target == "/api/v1/namespaces/n/pods?labelSelector=a%20in%20%28b%29&limit=5&continue=x%2B%3D");
  CHECK_THAT(net::headerValues(page.headers, "Accept").at(0), Mentions("as=PartialObjectMetadataList;"));
  const auto watch = watchRequest(resources::pod, WatchOptions(list, "7"), 45s);
  CHECK(watch.target == "/api/v1/namespaces/n/pods?labelSelector=a%20in%20%28b%29&watch=true&resourceVersion=7"
                        "&allowWatchBookmarks=true&timeoutSeconds=45");
  CHECK_THAT(net::headerValues(watch.headers, "Accept").at(0), Mentions("as=PartialObjectMetadata;"));
}

TEST_CASE("writes name their manager, and carry their guards") {
  const ObjectRef ref(resources::secret, "n", "s");
  WriteOptions options;
  options.subresource = "status";
  options.dryRun = true;
  CHECK(patchRequest(ref, PatchType::Apply, {}, options).target ==
        ref.path() + "/status?fieldManager=certkeeper&dryRun=All&force=true");
  RemoveOptions guarded;
  guarded.uid = "u";
  CHECK(removeRequest(ref, guarded).body == R"({"preconditions":{"uid":"u"}})");
  CHECK(
      dumpJson(creatingApply(ref, parseJson(R"({"metadata":{"labels":{}}})").value())) ==
      R"({"apiVersion":"v1","kind":"Secret","metadata":{"labels":{},"name":"s","namespace":"n","resourceVersion":"1"}})");
}

TEST_CASE("an error comes from the Status, or else from the HTTP code") {
  const auto status = ApiError::fromResponse(
      504, R"({"kind":"Status","message":"m","details":{"causes":[{"reason":"NamespaceTerminating"},7]}})");
  CHECK(status.message == "m");
  CHECK(status.namespaceTerminating());
  CHECK(status.transient());
  const auto exists = ApiError::fromResponse(409, R"({"kind":"Status","reason":"AlreadyExists"})");
  CHECK(exists.alreadyExists());
  CHECK_FALSE(exists.conflict());
  CHECK(ApiError::fromResponse(502, "<b>\x1b</b>\n").message ==
        R"(the API server answered with status 502: "<b>\x1b</b>")");
}

TEST_CASE("only 429 and 5xx with a number of seconds ask for another try") {
  CHECK(retryAfter(responseWith(429, {{"retry-after", "2"}})) == 2s);
  CHECK(retryAfter(responseWith(503, {{"Retry-After", "999999999999999999"}})) == 2min);
  CHECK(retryAfter(responseWith(429, {{"Retry-After", "0"}})) == 1s);
  CHECK_FALSE(retryAfter(responseWith(503, {})));
  CHECK_FALSE(retryAfter(responseWith(403, {{"Retry-After", "2"}})));
  CHECK_FALSE(retryAfter(responseWith(429, {{"Retry-After", "Fri, 31 Dec 1999 23:59:59 GMT"}})));
}

TEST_CASE("warnings come in several headers, or several to a header") {
  const auto response = responseWith(200, {{"Warning", R"(299 - "a, \"b\"", 110 - "stale" "date", 299 - "c")"},
                                           {"Warning", "junk"},
                                           {"Warning", R"(299 - "d")"}});
  CHECK(warningsOf(response) == std::vector<std::string>{R"(a, "b")", "c", "d"});
}

TEST_CASE("the throttle passes a burst, then spaces calls out") {
  Throttle throttle(10, 2);
  const MonotonicTime start(1h);
  for (const auto wait : {0ms, 0ms, 100ms, 200ms}) {
    CHECK(throttle.reserve(start, 1s) == wait);
  }
  CHECK_FALSE(throttle.reserve(start, 250ms));
  CHECK(throttle.reserve(start, 1s) == 300ms);
  for (const auto wait : {0ms, 0ms, 100ms}) {
    CHECK(throttle.reserve(start + 1h, 1s) == wait);
  }
  Throttle unlimited(0, 1);
  CHECK(unlimited.reserve(start, 0s) == 0ms);
  CHECK(unlimited.reserve(start, 0s) == 0ms);
}

} // namespace certkeeper::kube
