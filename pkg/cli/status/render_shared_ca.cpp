#include "base/text.hpp"
#include "cli/status/render.hpp"
#include "cli/terminal/table.hpp"

#include <algorithm>
#include <array>

namespace certkeeper::status {
namespace {

constexpr std::size_t maxMemberRows = 12;
constexpr std::size_t maxTargetRows = 3;

struct StateWords {
  /// For JSON.
  const char* code;
  const char* text;
  terminal::Color color;
};

const StateWords& wordsFor(Member::State state) {
  using enum terminal::Color;
  static constexpr std::array<StateWords, 5> words{{{"Switched", "from the newest CA", Green},
                                                    {"Behind", "from an old CA", Yellow},
                                                    {"NoLeaf", "none", Red},
                                                    {"NotKept", "no longer managed", Dim},
                                                    {"Unknown", "unknown", Yellow}}};
  return words.at(static_cast<std::size_t>(state));
}

const StateWords& wordsFor(Holder::State state) {
  using enum terminal::Color;
  static constexpr std::array<StateWords, 4> words{{{"HasRoot", "yes", Green},
                                                    {"LacksRoot", "no", Yellow},
                                                    {"Absent", "does not exist", Yellow},
                                                    {"Unknown", "unknown", Yellow}}};
  return words.at(static_cast<std::size_t>(state));
}

template <class State>
terminal::Cell cellFor(State state) {
  return {wordsFor(state).text, wordsFor(state).color};
}

bool hasNewestRoot(const Holder& holder) { return holder.state == Holder::State::HasRoot; }

/// The lower it is, the sooner the member is shown.
int rankOf(const Member& member) {
  if (member.owner) {
    return 0;
  }
  if (!hasNewestRoot(member.bundle) || !std::ranges::all_of(member.targets, hasNewestRoot)) {
    return 1;
  }
  return member.state == Member::State::Switched && member.problem.empty() ? 3 : 2;
}

void addMemberRows(const Member& member, std::vector<terminal::Row>& rows) {
  rows.push_back({member.text() + (member.owner ? " (owner)" : ""), cellFor(member.state), "its TLS Secret",
                  cellFor(member.bundle.state)});
  auto shown = member.targets;
  std::ranges::stable_partition(shown, std::not_fn(hasNewestRoot));
  shown.resize(std::min(shown.size(), maxTargetRows));
  for (const auto& target : shown) {
    rows.push_back({"", "", target.name, cellFor(target.state)});
  }
  if (const auto rest = member.targets.size() - shown.size(); rest > 0) {
    rows.push_back({"", "", fmt::format("and {} more", rest)});
  }
  if (!member.problem.empty() && member.state != Member::State::NotKept) {
    rows.push_back({"", "", "its targets", cellFor(Holder::State::Unknown)});
  }
}

Json memberJson(const Member& member) {
  Json json{{"namespace", member.ns},
            {"tlsSecret", member.tlsSecret},
            {"owner", member.owner},
            {"state", wordsFor(member.state).code},
            {"bundle", wordsFor(member.bundle.state).code},
            {"targets", Json::array()}};
  if (member.declarer != Declarer::Flags) {
    json[member.declarer == Declarer::Certificate ? "certificate" : "servingCertificate"] = member.resource;
  }
  if (!member.problem.empty()) {
    json["problem"] = member.problem;
  }
  for (const auto& target : member.targets) {
    json["targets"].push_back({{"name", target.name}, {"state", wordsFor(target.state).code}});
  }
  return json;
}

} // namespace

std::string summaryOf(const SharedCa& shared) {
  auto text = fmt::format("{} of {} certificates have a leaf from the newest CA in secret {}",
                          shared.count(Member::State::Switched), shared.members.size(), shared.secret);
  const auto behind = shared.namesOf(Member::State::Behind);
  if (!behind.empty() && behind.size() < shared.members.size()) {
    text += "; still on an old CA: " + firstFew(behind);
  }
  return text;
}

std::string renderText(const SharedCa& shared, terminal::Style style) {
  std::vector<const Member*> members;
  std::ranges::transform(shared.members, std::back_inserter(members), [](const Member& member) { return &member; });
  std::ranges::stable_sort(members, {}, [](const Member* member) { return rankOf(*member); });
  members.resize(std::min(members.size(), maxMemberRows));
  std::vector<terminal::Row> rows{{"SHARES THE CA", "LEAF", "CA BUNDLE IN", "HAS THE NEWEST CA"}};
  for (const auto* member : members) {
    addMemberRows(*member, rows);
  }
  const auto rest = shared.members.size() - members.size();
  return terminal::renderTable(rows, style) + (rest > 0 ? fmt::format("and {} more, which -o json lists\n", rest) : "");
}

Json toJson(const SharedCa& shared, bool withMembers) {
  const auto* owner = shared.owner();
  Json json{{"secret", shared.secret},
            {"root", shared.root.empty() ? Json() : Json(shared.root)},
            {"owner", owner == nullptr ? Json() : Json(owner->key())},
            {"total", shared.members.size()},
            {"switched", shared.count(Member::State::Switched)},
            {"behind", shared.count(Member::State::Behind)}};
  if (withMembers) {
    std::ranges::transform(shared.members, std::back_inserter(json["certificates"] = Json::array()), memberJson);
  }
  return json;
}

} // namespace certkeeper::status
