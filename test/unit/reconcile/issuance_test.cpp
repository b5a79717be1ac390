#include "rig.hpp"

#include <cstdio>
#include <unistd.h>

namespace certkeeper::reconcile::fixtures {
namespace {

struct AuditedRig : Rig {
  /// Runs one reconcile, and returns the issuances that it logged.
  std::vector<Json> audit(Duration delay = {}) {
    std::FILE* file = std::tmpfile();
    const int original = dup(STDERR_FILENO);
    dup2(fileno(file), STDERR_FILENO);
    log::setLevel(log::Level::Info);
    log::setFormat(log::Format::Json);
    reconcileAfter(delay);
    log::setFormat(log::Format::Text);
    log::setLevel(log::Level::Error);
    dup2(original, STDERR_FILENO);
    close(original);

    std::string text(std::size_t{1} << 16U, '\0');
    text.resize(static_cast<std::size_t>(pread(fileno(file), text.data(), text.size(), 0)));
    std::fclose(file);
    std::vector<Json> records;
    for (const auto& line : split(text, '\n')) {
      if (auto record = valueOf(parseJson(line)); stringAt(record, {"msg"}).starts_with("issued a")) {
        records.push_back(std::move(record));
      }
    }
    return records;
  }

  void annotate(const kube::ObjectRef& secret, const std::string& key, const std::string& value, const char* manager) {
    Json entry{{"manager", manager}};
    entry["fieldsV1"]["f:metadata"]["f:annotations"]["f:" + key] = Json::object();
    Json patch;
    patch["metadata"] = {{"annotations", {{key, value}}}, {"managedFields", Json::array({entry})}};
    api.edit(secret, patch);
  }

  void failLeafWrites(const FakeApi::Fault& fault) {
    api.faultFor = [this, fault](std::string_view verb, const kube::ObjectRef& ref) {
      return verb != "get" && ref == tls ? std::optional(fault) : std::nullopt;
    };
  }
};

kube::ApiError resetAfterSending() {
  kube::ApiError error(kube::ApiError::Kind::Transport, "connection reset");
  error.mayHaveLanded = true;
  return error;
}

} // namespace

TEST_CASE_METHOD(AuditedRig, "an issuance names the request that caused it, and no earlier one") {
  REQUIRE(audit().size() == 2);
  CHECK(audit(1s).empty());

  annotate(tls, secrets::rotateCaAnnotation, "leak-7", "kubectl-annotate");
  const auto newCa = audit(1s);
  const auto switched = audit(1h);
  for (const auto& records : {newCa, switched}) {
    REQUIRE(records.size() == 1);
    CHECK(stringAt(records[0], {"request"}) == "certkeeper.dev/rotate-ca=leak-7");
    CHECK(stringAt(records[0], {"requestOn"}) == "secret shop/hook-tls");
    CHECK(stringAt(records[0], {"requestBy"}) == "kubectl-annotate");
  }
  CHECK(stringAt(newCa[0], {"reason"}) == "Requested");
  CHECK(stringAt(switched[0], {"reason"}) == "SignerChanged");
  CHECK(stringAt(switched[0], {"issuerSha256"}) == stringAt(newCa[0], {"sha256"}));

  annotate(tls, secrets::rotateLeafAnnotation, "one", "first");
  annotate(ca, secrets::rotateLeafAnnotation, std::string(1000, 'x'), "second");
  const auto both = audit(1s);
  REQUIRE(both.size() == 1);
  CHECK(stringAt(both[0], {"request"}) == "certkeeper.dev/rotate-leaf=one");
  CHECK(stringAt(both[0], {"request2"}).size() == 300);
  CHECK(stringAt(both[0], {"request2On"}) == "secret shop/hook-ca");
  CHECK(stringAt(both[0], {"request2By"}) == "second");

  const auto due = audit(state->status()->leaf->renewAt - loop.now());
  REQUIRE(due.size() == 1);
  CHECK(stringAt(due[0], {"reason"}) == "Due");
  CHECK_FALSE(due[0].contains("request"));
}

TEST_CASE_METHOD(AuditedRig, "a certificate is logged if, and only if, it was stored") {
  audit();
  const auto old = chain().front();
  const auto oldData = api.objects.at(tls).at("data");
  annotate(tls, secrets::rotateLeafAnnotation, "one", "someone");

  SECTION("the write is refused") { failLeafWrites({kube::ApiError(403, "Forbidden", "forbidden")}); }
  SECTION("the write is lost") { failLeafWrites({resetAfterSending()}); }
  SECTION("an admission webhook puts the old leaf back") {
    api.mutate = [&](const kube::ObjectRef& /*ref*/, Json& object) {
      object["data"] = oldData;
      object["metadata"].erase("annotations");
    };
  }
  CHECK(audit().empty());
  CHECK(chain().front() == old);
}

TEST_CASE_METHOD(AuditedRig, "a certificate whose write was stored without a reply is logged once it is seen") {
  audit();
  annotate(tls, secrets::rotateLeafAnnotation, "one", "someone");
  watching = false;
  api.faultFor = [this, before = api.objects.at(tls)](std::string_view verb, const kube::ObjectRef& /*ref*/) {
    const bool answers = verb == "get" && api.objects.at(tls) == before;
    return answers ? std::nullopt : std::optional(FakeApi::Fault{resetAfterSending(), true});
  };
  CHECK(audit().empty());

  endFaults();
  const auto records = audit(1min);
  REQUIRE(records.size() == 1);
  CHECK(stringAt(records[0], {"sha256"}) == chain().front().fingerprint());
  CHECK(stringAt(records[0], {"request"}) == "certkeeper.dev/rotate-leaf=one");
  CHECK(audit(1min).empty());
}

} // namespace certkeeper::reconcile::fixtures
