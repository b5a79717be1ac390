#include "api/settings.hpp"
#include "base/text.hpp"
#include "pki/bundle.hpp"
#include "pki/verify.hpp"
#include "secrets/contents.hpp"
#include "targets.hpp"

namespace certkeeper::fuzz {
namespace {

constexpr WallTime firstStart = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);
constexpr auto calledHost = "hook.shop.svc";

struct Stored {
  /// Takes the planner's steps, which must come to an end.
  void settle(WallTime now) {
    static const api::Settings settings{.service = "hook"};
    static const auto spec = *api::resolve(settings, "shop");
    static const auto key = pki::PrivateKey::generate(pki::KeyAlgorithm::EcdsaP256);
    const auto heldFor = [](const targets::ClientConfig&, const rotation::Fingerprint&) { return Duration(1h); };
    for (int writes = 0; true; ++writes) {
      expect(writes < 16);
      const auto seen = secrets::observe(spec, {{&ca}, {&tls}, {{{}, &configs, "", true, heldFor}}}, now);
      const auto step = rotation::plan(spec, seen.facts, now).step;
      if (!step) {
        return;
      }
      std::optional<issuer::Pair> issued;
      if (const auto request = secrets::signingRequest(spec, seen, *step, now)) {
        issued = {*issuer::signLocally(*request, key), key};
      }
      if (const auto* target = std::get_if<rotation::WriteTarget>(&*step)) {
        configs.front().bundle = seen.pem(target->bundles.front());
      } else if (const auto* write = std::get_if<rotation::WriteCa>(&*step)) {
        store(ca, secrets::caContents(spec, seen, *write, issued));
      } else {
        store(tls, secrets::tlsContents(spec, seen, std::get<rotation::WriteTls>(*step), issued));
      }
    }
  }

  static void store(secrets::SecretData& secret, const secrets::SecretChange& change) {
    secret.managed = true;
    for (const auto& [name, value] : change.data) {
      secret.data.erase(name);
      if (value) {
        secret.data[name] = *value;
      }
    }
    for (const auto& [name, value] : change.annotations) {
      secret.annotations[name] = value;
    }
    secret.state = secrets::decodeState(secrets::valueAt(secret.annotations, secrets::stateAnnotation));
  }

  secrets::SecretData ca{"Opaque"};
  secrets::SecretData tls{"Opaque"};
  std::vector<targets::ClientConfig> configs{{"check", {.host = calledHost}}};
};

/// Two CAs, ten days after the first start.
Stored afterRotation() {
  Stored stored;
  stored.settle(firstStart);
  stored.ca.annotations[secrets::rotateCaAnnotation] = "alice";
  stored.settle(firstStart + 240h);
  return stored;
}

/// No fuzzer guesses a fingerprint, so `$N`, `$O` and `$L` stand for the new CA's, the old CA's and the leaf's.
std::string withFingerprints(std::string text, const Stored& stored) {
  static const auto certificates =
      *pki::parseCertificates(stored.tls.data.at("ca.crt") + stored.tls.data.at("tls.crt"));
  for (const auto& [mark, index] : {std::pair("$N", 0), {"$O", 1}, {"$L", 2}}) {
    for (auto at = text.find(mark); at != std::string::npos; at = text.find(mark, at)) {
      text.replace(at, 2, certificates.at(index).fingerprint());
    }
  }
  return text;
}

} // namespace

/// A rewritten bundle holds the same certificates, and needs no second rewrite.
void pem(std::string_view input) {
  if (const auto key = pki::PrivateKey::parse(input)) {
    const auto again = pki::PrivateKey::parse(key->pem());
    expect(again && again->publicKeyId() == key->publicKeyId());
  }
  const auto compact = pki::compactBundle(input);
  expect(!compact || pki::expandBundle(*compact) == input);
  const auto bundle = pki::parseBundle(input);
  if (!bundle || bundle->certificates.empty()) {
    expect(pki::parseCertificates(input).has_error());
    return;
  }
  const auto& certificates = bundle->certificates;
  const auto cannotServe = pki::whyGoCannotServe(input, input);
  expect(cannotServe == printable(cannotServe));
  const auto again = pki::parseBundle(pki::encodeBundle(certificates));
  expect(again && again->certificates == certificates && !again->needsRewrite);
  const auto chain = pki::orderChain(certificates, certificates.front());
  const auto verified = pki::verifyServer(chain, certificates, calledHost, chain.front().notBefore());
  expect(verified || verified.error().message == printable(verified.error().message));
  const auto signs = pki::checkSigner(chain, {calledHost}, {"10.0.0.1"}, chain.front().notBefore());
  expect(signs || signs.error().message == printable(signs.error().message));
}

/// The lines are the CA Secret's state, the TLS Secret's, and the stored settings. Whatever the records say, the
/// planner comes to rest with a trusted leaf.
void state(std::string_view input) {
  static const auto rotated = afterRotation();
  constexpr auto now = firstStart + 480h;
  auto lines = split(withFingerprints(std::string(input), rotated), '\n');
  lines.resize(3);
  auto stored = rotated;
  stored.ca.state = secrets::decodeState(lines[0]);
  stored.tls.state = secrets::decodeState(lines[1]);
  stored.tls.annotations[secrets::specAnnotation] = lines[2];
  if (const auto settings = api::storedSettings(stored.tls)) {
    const auto spec = api::resolve(*settings, "shop");
    expect(!spec || spec->propagationDelay < spec->renewBefore);
  }
  if (const auto decoded = secrets::decodeState(lines[0])) {
    expect(secrets::decodeState(secrets::encodeState(*decoded)) == decoded);
  }
  stored.settle(now);
  const auto served = pki::parseCertificates(stored.tls.data.at("tls.crt"));
  const auto trusted = pki::parseCertificates(stored.configs.front().bundle);
  expect(served && trusted && pki::verifyServer(*served, *trusted, calledHost, now));
}

} // namespace certkeeper::fuzz
