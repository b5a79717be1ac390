#include "cli/status/assignment.hpp"

#include "cli/status/progress.hpp"

namespace certkeeper::status {
namespace {

/// The TLS Secrets of the certificates that own this one's root and its direct CA.
std::vector<std::string> caOwnersOf(const Inspection& inspection) {
  std::vector<std::string> keys;
  if (const auto* owner = inspection.sharing.ca ? inspection.sharing.ca->owner() : nullptr) {
    keys.push_back(owner->key());
  }
  const auto& [spec, state] = std::tie(inspection.config.spec, inspection.observation.ownersState);
  keys.push_back(state && !state->tlsSecret.empty() ? spec.caNs() + '/' + state->tlsSecret : spec.caKey());
  return keys;
}

} // namespace

std::vector<Assignment> assignRequests(const std::vector<ListItem>& items, const rotation::Request& request) {
  std::vector<Assignment> assignments;
  std::map<std::string, std::size_t> asked;
  for (const auto& item : items) {
    assignments.push_back({acceptedKind(item.inspection, request)});
    if (assignments.back().kind && request.kind == rotation::Request::Kind::Ca) {
      asked[item.key()] = assignments.size() - 1;
    }
  }
  for (std::size_t index = 0; index < items.size(); ++index) {
    const auto& inspection = items[index].inspection;
    if (!inspection || !checkRotatable(*inspection, rotation::Request::Kind::Leaf)) {
      continue;
    }
    for (const auto& key : caOwnersOf(*inspection)) {
      if (const auto owner = asked.find(key); owner != asked.end() && owner->second != index) {
        assignments[index].follows = owner->second;
        break;
      }
    }
  }
  // An intermediate CA may itself follow another. The count ends a cycle of CAs that sign each other.
  for (auto& assignment : assignments) {
    auto& follows = assignment.follows;
    for (auto hops = items.size(); hops > 0 && follows && assignments[*follows].follows; --hops) {
      follows = assignments[*follows].follows;
    }
    if (follows && assignments[*follows].follows) {
      follows.reset();
    }
  }
  return assignments;
}

} // namespace certkeeper::status
