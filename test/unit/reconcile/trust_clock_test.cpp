#include "reconcile/trust_clock.hpp"

#include "pki/issue.hpp"
#include "support/catch.hpp"

namespace certkeeper::reconcile {

TEST_CASE("a CA's time in a target counts only while it is seen there without a break") {
  const auto makeCa = [] {
    return *pki::issueCa(pki::PrivateKey::generate(pki::KeyAlgorithm::EcdsaP256), "ns/ca", WallTime(400'000h),
                         WallTime(400'100h));
  };
  const auto ours = makeCa();
  const auto other = makeCa();
  const auto version = [](const char* uid, std::int64_t generation, const std::string& bundle) {
    return StoredTarget{{uid}, generation, {{.webhook = "hook", .bundle = bundle}}};
  };
  const targets::Name name{.name = "hooks"};
  const MonotonicTime start(1h);
  const auto first = version("a", 1, ours.pem());
  TrustClock clock;
  clock.see(name, nullptr, &first, start);
  const auto heldAfter = [&](const StoredTarget& second) {
    clock.see(name, &first, &second, start + 10s);
    return clock.heldFor(name, second.configs.front(), ours.fingerprint(), start + 15s).count();
  };

  SECTION("another CA joins it") { CHECK(heldAfter(version("a", 2, other.pem() + ours.pem())) == 15'000); }
  SECTION("it is replaced") { CHECK(heldAfter(version("a", 2, other.pem())) == 0); }
  SECTION("a version was missed") { CHECK(heldAfter(version("a", 3, ours.pem())) == 5'000); }
  SECTION("the target is made anew") { CHECK(heldAfter(version("b", 1, ours.pem())) == 5'000); }
}

} // namespace certkeeper::reconcile
