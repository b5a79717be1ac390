#pragma once

#include "base/text.hpp"
#include "pki/bundle.hpp"
#include "pki/verify.hpp"
#include "secrets/contents.hpp"
#include "support/facts.hpp"

namespace certkeeper::rotation::fixtures {

/// Two Secrets and a webhook in memory, kept by observe, plan and contents with real certificates. After every write,
/// each leaf that a server could be using must verify under the webhook's bundle.
struct Cluster {
  static constexpr auto host = "hook.shop.svc";

  [[nodiscard]] Spec spec() const { return *resolve(settings, "shop"); }
  [[nodiscard]] std::string& bundle() { return configs.front().bundle; }
  [[nodiscard]] pki::Certificates trusted() { return pki::parseBundle(bundle())->readByGo; }
  [[nodiscard]] pki::Certificates chain() const {
    return tls ? pki::parseBundle(valueAt(tls->data, spec().keys.certificate))->readByGo : pki::Certificates();
  }

  [[nodiscard]] Observation observed() {
    const auto heldFor = [this](const targets::ClientConfig&, const Fingerprint& root) {
      return now - trustedSince_.try_emplace(root, now).first->second;
    };
    const TargetView target{{.name = "hook"}, &configs, "", true, heldFor};
    return observe(spec(), {{ca ? &*ca : nullptr}, {tls ? &*tls : nullptr}, {target}}, now);
  }

  /// Writes until nothing is due, and names the writes.
  std::string pass() {
    std::vector<std::string> writes;
    for (auto seen = observed(); (last = plan(spec(), seen.facts, now)).step; seen = observed()) {
      if (last.sound) {
        noteServed();
      }
      writes.push_back(std::visit([&](const auto& step) { return write(seen, step); }, *last.step));
      CAPTURE(writes);
      REQUIRE(writes.size() < 10);
      checkCalls();
    }
    if (last.sound) {
      noteServed();
    }
    return join(writes);
  }

  std::string passAfter(Duration delay) {
    now += delay;
    return pass();
  }

  WallTime now = start;
  Settings settings{.service = "hook"};
  std::optional<SecretData> ca;
  std::optional<SecretData> tls;
  std::vector<targets::ClientConfig> configs{{"check", {.host = host}}};
  Plan last;

private:
  void noteServed() {
    if (!chain().empty() && std::ranges::count(served_, chain()) == 0) {
      served_.push_back(chain());
    }
  }

  void checkCalls() {
    for (const auto& presented : served_) {
      const auto verified = pki::verifyServer(presented, trusted(), host, now);
      CHECK((verified || presented.front().notAfter() <= now ? "" : verified.error().message).empty());
    }
  }

  [[nodiscard]] std::optional<issuer::Pair> issue(const Observation& seen, const Step& step) const {
    const auto request = signingRequest(spec(), seen, step, now);
    const auto key = pki::PrivateKey::generate(pki::KeyAlgorithm::EcdsaP256);
    return request ? std::optional(issuer::Pair{*issuer::signLocally(*request, key), key}) : std::nullopt;
  }

  static void store(std::optional<SecretData>& secret, const SecretChange& change) {
    secret = secret.value_or(SecretData{"kubernetes.io/tls"});
    secret->managed = true;
    for (const auto& [key, value] : change.data) {
      secret->data.erase(key);
      if (value) {
        secret->data[key] = *value;
      }
    }
    for (const auto& [key, value] : change.annotations) {
      secret->annotations[key] = value;
    }
    secret->state = decodeState(valueAt(secret->annotations, stateAnnotation));
  }

  std::string write(const Observation& seen, const WriteTarget& step) {
    bundle() = seen.pem(step.bundles.front());
    return fmt::format("target {}", name(step.reason));
  }
  std::string write(const Observation& seen, const WriteCa& step) {
    store(ca, caContents(spec(), seen, step, issue(seen, step)));
    return fmt::format("ca {}", name(step.reason));
  }
  std::string write(const Observation& seen, const WriteTls& step) {
    store(tls, tlsContents(spec(), seen, step, issue(seen, step)));
    return fmt::format("{} {}", step.leaf ? "leaf" : "tls", name(step.reason));
  }

  std::map<Fingerprint, WallTime> trustedSince_;
  std::vector<pki::Certificates> served_;
};

} // namespace certkeeper::rotation::fixtures
