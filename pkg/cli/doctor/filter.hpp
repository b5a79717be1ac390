#pragma once

#include "cli/doctor/hook.hpp"
#include "targets/name.hpp"

#include <map>
#include <set>
#include <string>
#include <vector>

namespace certkeeper::doctor {

/// Which hooks the user wants examined. An empty member selects all.
struct Filter {
  /// The namespace of the Service that a hook calls.
  std::string ns;
  std::vector<targets::Name> objects;

  [[nodiscard]] bool selects(const Hook& hook) const;
  /// Fails if a part of the filter selects nothing, so that a typing mistake does not pass for a healthy cluster.
  /// `listed` has every object that exists, and `unreadableKinds` the API server's refusal for each other kind.
  [[nodiscard]] Result<> check(const std::vector<Hook>& hooks, const std::set<targets::Name>& listed,
                               const std::map<std::string, std::string>& unreadableKinds) const;
};

/// Reads `KIND/NAME`, with any of kubectl's spellings of a kind that holds hooks.
[[nodiscard]] Result<targets::Name> parseHookObject(std::string_view text);

} // namespace certkeeper::doctor
