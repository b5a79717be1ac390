#include "controllers/registration/merge.hpp"

#include <algorithm>
#include <array>

namespace certkeeper::controllers {
namespace {

/// An object's annotations may have 256 KiB in all.
constexpr std::size_t maxRecordSize = std::size_t{128} * 1024;

/// These fields of a webhook are always the manifest's, so the record leaves them out.
constexpr std::array unmergedFields{"clientConfig", "rules", "admissionReviewVersions"};

/// The lists that are merged item by item: selector terms match by their content, and all other items by name.
const Json& matchingItem(const Json& list, const Json& item) {
  static const Json none;
  const auto& items = itemsAt(list);
  const auto found = std::ranges::find_if(items, [&item](const Json& each) {
    return std::ranges::all_of(std::array{"name", "key", "operator"},
                               [&](const char* key) { return stringAt(each, {key}) == stringAt(item, {key}); }) &&
           itemsAt(each, {"values"}) == itemsAt(item, {"values"});
  });
  return found == items.end() ? none : *found;
}

/// This is a three-way merge. A live value that is not in `last` was added by somebody else, and stays unless `wanted`
/// overrides it.
Json keepAdditions(const Json& last, Json wanted, const Json& live) {
  if (last.is_null() && wanted.is_null()) {
    return live;
  }
  if (live.is_object() && (wanted.is_null() || wanted.is_object())) {
    for (const auto& [key, value] : membersAt(live)) {
      if (key == "values" || std::ranges::count(unmergedFields, key) > 0) {
        continue;
      }
      if (auto merged = keepAdditions(at(last, {key}), at(wanted, {key}), value); !merged.is_null()) {
        wanted[key] = std::move(merged);
      }
    }
  } else if (live.is_array() && (wanted.is_null() || wanted.is_array())) {
    for (auto& item : wanted) {
      item = keepAdditions(matchingItem(last, item), item, matchingItem(live, item));
    }
    for (const auto& item : live) {
      if (matchingItem(last, item).is_null() && matchingItem(wanted, item).is_null()) {
        wanted.push_back(item);
      }
    }
  }
  return wanted;
}

} // namespace

Json mergeWithLive(const Json& wanted, const Json& live) {
  Json record{{"owners", at(wanted, {"metadata", "ownerReferences"})}, {"webhooks", at(wanted, {"webhooks"})}};
  for (auto& webhook : record["webhooks"]) {
    for (const auto* field : unmergedFields) {
      webhook.erase(field);
    }
  }
  auto merged = wanted;
  const auto lastText = stringAt(live, {"metadata", "annotations", registeredAnnotation});
  if (const auto last = parseJson(lastText)) {
    merged["webhooks"] = keepAdditions(at(*last, {"webhooks"}), merged["webhooks"], at(live, {"webhooks"}));
    if (const auto& owners = at(live, {"metadata", "ownerReferences"}); !owners.is_null()) {
      merged["metadata"]["ownerReferences"] = keepAdditions(at(*last, {"owners"}), record["owners"], owners);
    }
  }
  const auto text = dumpJson(record);
  merged["metadata"]["annotations"][registeredAnnotation] = text.size() <= maxRecordSize ? text : "";
  return merged;
}

} // namespace certkeeper::controllers
