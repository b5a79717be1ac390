#include "async/loop.hpp"
#include "pki/issue.hpp"

#include <cstdio>

// The one place where other threads run, for ThreadSanitizer to watch: keys are made there while the loop signs.
using namespace certkeeper;

namespace {

constexpr int certificates = 8;
constexpr int renewals = 10;

struct Shared {
  async::Loop loop;
  async::Condition progress{loop};
  pki::PrivateKey caKey = pki::PrivateKey::generate(pki::KeyAlgorithm::EcdsaP256);
  pki::Certificate ca = *pki::issueCa(caKey, "shop/hook-ca", loop.now(), loop.now() + 1h);
  int finished = 0;
  int validLeaves = 0;
};

Task<> renew(Shared* shared, pki::KeyAlgorithm algorithm) {
  for (int round = 0; round < renewals; ++round) {
    const auto key = std::make_shared<std::optional<pki::PrivateKey>>();
    const std::function<void()> generate = [key, algorithm] { *key = pki::PrivateKey::generate(algorithm); };
    co_await shared->loop.offload(generate);
    const auto now = shared->loop.now();
    const auto leaf = pki::issueLeaf(**key, shared->ca, shared->caKey, {"hook"}, {}, now, now + 1h);
    shared->validLeaves += leaf && leaf->issuedBy(shared->ca) && (*key)->matches(*leaf) ? 1 : 0;
  }
  ++shared->finished;
  shared->progress.notifyAll();
}

Task<> renewAll(Shared* shared) {
  shared->loop.spawn(renew(shared, pki::KeyAlgorithm::Rsa2048));
  for (int number = 1; number < certificates; ++number) {
    shared->loop.spawn(renew(shared, number % 2 == 0 ? pki::KeyAlgorithm::EcdsaP256 : pki::KeyAlgorithm::Ed25519));
  }
  while (shared->finished < certificates) {
    co_await shared->progress.wait();
  }
}

/// The loop is destroyed while another thread is still at work, as in a shutdown.
Task<> leaveEarly(Shared* shared) {
  shared->loop.spawn(renew(shared, pki::KeyAlgorithm::Rsa2048));
  co_await shared->loop.sleep(1ms);
}

} // namespace

int main() {
  Shared shared;
  shared.loop.run(renewAll(&shared));
  const int validLeaves = shared.validLeaves;
  shared.loop.run(leaveEarly(&shared));
  std::printf("%d of %d leaves are valid\n", validLeaves, certificates * renewals);
  return validLeaves == certificates * renewals ? 0 : 1;
}
