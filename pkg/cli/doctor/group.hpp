#pragma once

#include "cli/doctor/judge.hpp"

#include <string>
#include <vector>

namespace certkeeper::doctor {

/// The findings that have one cause, such as those of all webhooks that call a missing Service.
struct FindingGroup {
  /// It points into the verdicts.
  struct Member {
    const Hook* hook;
    const Finding* finding;
  };

  /// The first of the most severe findings, which speaks for the group.
  [[nodiscard]] const Finding& lead() const;
  /// Each command once. Some findings need one for each object or webhook.
  [[nodiscard]] std::vector<std::string> remedies() const;

  std::vector<Member> members;
};

/// Errors come first.
[[nodiscard]] std::vector<FindingGroup> groupByCause(const std::vector<Verdict>& verdicts);

} // namespace certkeeper::doctor
