#include "base/text.hpp"
#include "model.hpp"

namespace certkeeper::model {

std::string describeObjects(ObjectSet objects) {
  constexpr std::array names{"target 1", "target 2", "the TLS Secret", "the member's Secret", "the CA Secret"};
  std::vector<std::string> named;
  for (const auto object : allObjects) {
    if (has(objects, object)) {
      named.emplace_back(names[object]);
    }
  }
  return objects == bothSecrets ? "both Secrets" : join(named);
}

std::string describeCas(CaSet cas) {
  std::string text;
  for (CaId ca = 1; ca <= maxCas; ++ca) {
    text += (cas & only(ca)) != 0 ? std::to_string(ca) : "";
  }
  return text;
}

std::string describe(Move move, const World& world) {
  // In the order of `Move::Kind`.
  constexpr std::array texts{"{0} reads {1}",
                             "{0} reads the rest, and plans",
                             "{0} writes",
                             "{0} writes, and loses the reply",
                             "{0} crashes",
                             "time passes",
                             "the member joins",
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
  std::string actor = move.replica < world.certificates ? "A" : "B";
  if (world.certificates > 1) {
    actor += world.slots[move.replica].view.certificate == Owner ? "'s owner" : "'s member";
  }
  return fmt::format(fmt::runtime(texts[static_cast<std::size_t>(move.kind)]), actor, describeObjects(move.objects));
}

std::string describe(const Cluster& cluster) {
  const auto& [tls, ca, targets] = cluster.objects;
  const auto leafIn = [](const Secret& secret) {
    return fmt::format("{} until {} [{}]", secret.signer, secret.leafEnd, describeCas(secret.bundle));
  };
  auto text = fmt::format("t={} signer={} previous={} [{}]  leaf={}{}  targets", cluster.now, ca.signer, ca.previous,
                          describeCas(ca.bundle), leafIn(tls[Owner]),
                          cluster.memberExists ? "  member=" + leafIn(tls[Member]) : "");
  for (const auto& target : targets) {
    text += target.exists ? fmt::format(" [{}]", describeCas(target.bundle())) : "";
  }
  return text;
}

} // namespace certkeeper::model
