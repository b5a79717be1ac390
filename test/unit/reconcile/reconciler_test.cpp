#include "pki/issue.hpp"
#include "rig.hpp"

namespace certkeeper::reconcile::fixtures {
namespace {

constexpr auto firstIssue = "create hook-ca, patch hooks, create hook-tls";

kube::ApiError lostReply() {
  kube::ApiError error(kube::ApiError::Kind::Transport, "connection reset");
  error.mayHaveLanded = true;
  return error;
}

/// Signs as a remote service would: a second later, during which anything may happen.
struct SlowIssuer : issuer::Issuer {
  explicit SlowIssuer(async::Loop& clock) : loop(clock) {}

  Task<Result<pki::Certificates>> sign(issuer::Request request, pki::PrivateKey key) override {
    co_await loop.sleep(1s);
    meanwhile(request);
    co_return issuer::signLocally(request, key);
  }
  [[nodiscard]] bool suspends() const override { return true; }

  async::Loop& loop;
  std::function<void(issuer::Request&)> meanwhile = [](auto&) {};
};

} // namespace

TEST_CASE_METHOD(Rig, "a first start is three writes, and then there are no requests") {
  CHECK(reconcile() == firstIssue);
  CHECK(admits(chain()));
  CHECK(events == std::vector<std::string>{"CaIssued", "BundleInjected", "LeafIssued"});
  CHECK(outcome->deadline == loop.now() + std::chrono::days(100));
  api.reads = 0;
  restart();
  CHECK(reconcile().empty());
  CHECK(api.reads == 0);
}

TEST_CASE_METHOD(Rig, "a rotation survives a fault and a restart at each of its writes") {
  const auto faultyWrite = GENERATE(range(1, 6));
  const auto stored = GENERATE(false, true);
  const auto crashes = GENERATE(false, true);
  CAPTURE(faultyWrite, stored, crashes);
  reconcile();
  const auto old = chain();
  askForCa("1");
  api.attempts = 0;
  api.faultFor = [&](std::string_view verb, const kube::ObjectRef&) {
    CHECK((admits(old) && admits(chain())));
    // A crashed process makes no further request.
    const bool fails = crashes ? api.attempts >= faultyWrite : api.attempts == faultyWrite && verb != "get";
    return fails ? std::optional(FakeApi::Fault{lostReply(), stored && api.attempts == faultyWrite}) : std::nullopt;
  };

  for (int minutes = 0; minutes < 8; ++minutes) {
    reconcileAfter(1min);
    CHECK((admits(old) && admits(chain())));
    if (crashes && api.attempts >= faultyWrite && !state->status()->idle) {
      endFaults();
      restart();
    }
  }
  CHECK(api.attempts >= faultyWrite);
  CHECK(trusted().size() == 2);
  CHECK(chain().front().issuedBy(trusted().front()));
  CHECK(chain() != old);
  CHECK(dataOf(ca, "previous.key").empty());
  CHECK(reconcile().empty());
}

TEST_CASE_METHOD(Rig, "a cache that has missed a wiped bundle does not let the new leaf out") {
  reconcile();
  askForCa("1");
  reconcile();
  const auto old = chain();
  watching = false;
  setBundle("");
  CHECK(reconcileAfter(2min) == "patch hooks");
  CHECK(chain() == old);
  CHECK(reconcileAfter(2min) == "patch hook-tls, patch hook-ca");
}

TEST_CASE_METHOD(Rig, "a cache that has missed both Secrets makes no second CA") {
  restart();
  const auto staleCache = *store;
  reconcile();
  const auto issued = chain();
  restart();
  store.emplace(staleCache);
  api.attempts = 0;
  CHECK(reconcile().empty());
  CHECK(api.attempts > 0);
  CHECK(chain() == issued);
}

TEST_CASE_METHOD(Rig, "a running process survives the loss of both Secrets and the bundle") {
  reconcile();
  const auto old = chain();
  api.set(ca, nullptr);
  api.set(tls, nullptr);
  setBundle("");
  CHECK(reconcile().starts_with("patch hooks"));
  CHECK(admits(old));
  reconcileAfter(2s);
  CHECK((admits(old) && admits(chain())));
}

TEST_CASE_METHOD(Rig, "a target that refuses writes holds the switch, is named, and is retried with backoff") {
  reconcile();
  const auto old = chain();
  refuse(hooks, {500, "InternalError", "etcd is full"});
  askForCa("1");
  reconcile();
  CHECK_THAT(notice("WriteFailed"), Mentions("etcd is full"));
  CHECK_THAT(notice("RotationHeld"), Mentions("validatingwebhookconfiguration/hooks"));
  for (const auto wait : {100ms, 200ms, 400ms}) {
    CHECK(outcome->delay == wait);
    reconcileAfter(wait);
  }
  reconcileAfter(1h);
  CHECK(chain() == old);
  endFaults();
  CHECK(reconcileAfter(15s) == "patch hooks");
  CHECK(state->status()->problem() == nullptr);
}

TEST_CASE_METHOD(Rig, "a write that hangs does not keep a wiped bundle waiting") {
  reconcile();
  const auto old = chain();
  api.set(tls, nullptr);
  api.faultFor = [this](std::string_view verb, const kube::ObjectRef&) -> std::optional<FakeApi::Fault> {
    if (verb != "create") {
      return std::nullopt;
    }
    setBundle("");
    return FakeApi::Fault{lostReply(), false, 30s};
  };
  const auto began = loop.now();
  CHECK(reconcile() == "patch hooks");
  CHECK(loop.now() - began == 5s);
  CHECK(admits(old));
}

TEST_CASE_METHOD(Rig, "a client that keeps wiping the bundle slows our writes, and is reported once") {
  reconcile();
  int repairs = 0;
  for (int wipes = 0; wipes < 100; ++wipes) {
    setBundle("");
    repairs += reconcileAfter(100ms).empty() ? 0 : 1;
  }
  CHECK(repairs == 5 + 10);
  CHECK(std::ranges::count(events, "Rival") == 1);
}

TEST_CASE_METHOD(Rig, "a standby leaves writes to the leader, but restores a bundle if the leader does not") {
  reconcile();
  role = Role::Standby;
  SECTION("a lost Secret") {
    api.set(tls, nullptr);
    CHECK(reconcile().empty());
    CHECK(reconcileAfter(1min).empty());
  }
  SECTION("a lost bundle") {
    setBundle("");
    CHECK(reconcile().empty());
    CHECK(reconcileAfter(outcome->delay) == "patch hooks");
  }
  SECTION("a lost bundle, with no leader") {
    role = Role::NoLeader;
    setBundle("");
    CHECK(reconcile() == "patch hooks");
  }
}

TEST_CASE_METHOD(Rig, "nothing is written while a target is awaited") {
  intent.goal = rotation::Intent::Goal::AwaitTargets;
  api.edit(hooks, {{"webhooks", {webhook("check", "other")}}});
  CHECK(reconcile().empty());
  api.edit(hooks, {{"webhooks", {webhook("check")}}});
  CHECK(reconcile() == firstIssue);
}

TEST_CASE_METHOD(Rig, "a withdrawal empties the bundle, and leaves the Secrets") {
  reconcile();
  intent.goal = rotation::Intent::Goal::Withdraw;
  CHECK(reconcile() == "patch hooks");
  CHECK(trusted().empty());
}

TEST_CASE_METHOD(Rig, "an issuer that takes its time is safe") {
  SlowIssuer slow(loop);
  issuerInUse = &slow;
  CHECK(reconcile() == firstIssue);
  CHECK(reconcile().empty());
  const auto first = chain();
  api.set(tls, nullptr);
  const auto otherKey = pki::PrivateKey::generate(pki::KeyAlgorithm::EcdsaP256);
  const auto otherCa = valueOf(pki::issueCa(otherKey, "other/ca", loop.now(), loop.now() + 10'000h));

  SECTION("a leaf whose CA was replaced meanwhile is dropped") {
    watching = false;
    slow.meanwhile = [&, done = false](auto&) mutable {
      if (!std::exchange(done, true)) {
        putSecret(ca, {{"tls.crt", otherCa.pem()}, {"tls.key", otherKey.pem()}});
      }
    };
    CHECK(reconcile() == "patch hooks");
    reconcileAfter(2s);
    CHECK(chain().front().issuedBy(otherCa));
    CHECK((admits(first) && admits(chain())));
  }
  SECTION("a leaf under another root than the planned one is refused") {
    slow.meanwhile = [&](issuer::Request& request) { request.signer = {{otherCa}, otherKey}; };
    CHECK(reconcile().empty());
    CHECK_THAT(notice("IssueFailed"), Mentions("an unexpected root"));
  }
}

} // namespace certkeeper::reconcile::fixtures
