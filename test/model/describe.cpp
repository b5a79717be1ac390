#include "base/text.hpp"
#include "model.hpp"

namespace certkeeper::model {
namespace {

std::string describeObjects(ObjectSet objects) {
  constexpr std::array names{"target 1", "target 2", "the TLS Secret", "the CA Secret"};
  std::vector<std::string> named;
  for (const auto object : {FirstTarget, SecondTarget, TlsSecret, CaSecret}) {
    if (has(objects, object)) {
      named.emplace_back(names[object]);
    }
  }
  return objects == bothSecrets ? "both Secrets" : join(named);
}

} // namespace

std::string describeCas(CaSet cas) {
  std::string text;
  for (CaId ca = 1; ca <= maxCas; ++ca) {
    text += (cas & only(ca)) != 0 ? std::to_string(ca) : "";
  }
  return text;
}

std::string describe(Move move) {
  // In the order of `Move::Kind`.
  constexpr std::array texts{"{0} reads {1}",
                             "{0} reads the rest, and plans",
                             "{0} writes",
                             "{0} writes, and loses the reply",
                             "{0} crashes",
                             "time passes",
                             "someone deletes {1}",
                             "someone wipes {1}",
                             "{1} refuses writes",
                             "rotation asked of {1}",
                             "the user brings a new CA",
                             "the user brings back an old CA",
                             "someone backs up {1}",
                             "someone restores {1}",
                             "someone recreates {1}",
                             "{1} takes writes again"};
  static_assert(texts.size() == static_cast<std::size_t>(Move::Kind::Permit) + 1);
  return fmt::format(fmt::runtime(texts[static_cast<std::size_t>(move.kind)]), move.replica == 0 ? 'A' : 'B',
                     describeObjects(move.objects));
}

std::string describe(const Cluster& cluster) {
  const auto& [tls, ca, targets] = cluster.objects;
  auto text = fmt::format("t={} signer={} previous={} [{}]  leaf={} until {} [{}]  targets", cluster.now, ca.signer,
                          ca.previous, describeCas(ca.bundle), tls.signer, tls.leafEnd, describeCas(tls.bundle));
  for (const auto& target : targets) {
    text += target.exists ? fmt::format(" [{}]", describeCas(target.bundle())) : "";
  }
  return text;
}

} // namespace certkeeper::model
