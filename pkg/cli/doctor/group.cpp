#include "cli/doctor/group.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace certkeeper::doctor {

const Finding& FindingGroup::lead() const {
  return *std::ranges::min(members, {}, [](const Member& member) { return member.finding->severity; }).finding;
}

std::vector<std::string> FindingGroup::remedies() const {
  std::set<std::string_view> seen;
  std::vector<std::string> commands;
  for (const auto& member : members) {
    if (seen.insert(member.finding->remedy).second) {
      commands.push_back(member.finding->remedy);
    }
  }
  return commands;
}

std::vector<FindingGroup> groupByCause(const std::vector<Verdict>& verdicts) {
  std::vector<FindingGroup> groups;
  // The same words, such as "caBundle is empty", about another server have another cause.
  std::map<std::tuple<std::string, std::string_view, std::string_view>, std::size_t> indexOfCause;
  for (const auto& verdict : verdicts) {
    for (const auto& finding : verdict.findings) {
      const std::string_view cause = finding.cause.empty() ? finding.message : finding.cause;
      const auto [entry, isNew] =
          indexOfCause.try_emplace({verdict.hook.destination.serverName(), finding.code, cause}, groups.size());
      (isNew ? groups.emplace_back() : groups[entry->second]).members.push_back({&verdict.hook, &finding});
    }
  }
  std::ranges::stable_partition(groups,
                                [](const FindingGroup& group) { return group.lead().severity == Severity::Error; });
  return groups;
}

} // namespace certkeeper::doctor
