#include "cli/status/inventory.hpp"

#include "api/certmanager/resources.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <array>

namespace certkeeper::status {
namespace {

using EntryState = InventoryEntry::State;

/// A self-signed certificate is replaced a propagation delay after its renewal time.
constexpr Duration renewalGrace = 10min;

std::string caSecretText(const std::string& ns, const std::string& caNs, const std::string& name) {
  return caNs.empty() || caNs == ns ? "secret/" + name : fmt::format("secret/{}/{}", caNs, name);
}

std::string declaredIssuer(const ListItem& item) {
  if (item.resource.is_null()) {
    return {};
  }
  if (item.object.kind == ObjectKind::Certificate) {
    const auto ref = certmanager::readCertificate(item.resource).issuer();
    return lowerCase(ref.resource.kind) + '/' + ref.name;
  }
  const auto settings = declaredSettings(item.resource);
  return caSecretText(item.ns, settings.caNamespace, settings.caSecret);
}

EntryState stateOf(const Inspection& inspection, const Report& report) {
  switch (report.health) {
  case Health::Valid: return EntryState::Valid;
  case Health::NeedsAttention: return EntryState::Warning;
  case Health::Unknown: return EntryState::Unknown;
  case Health::Invalid: break;
  }
  const auto owner = inspection.observation.facts.tls.owner;
  if (owner == rotation::Owner::Nobody || owner == rotation::Owner::Blank) {
    return EntryState::NotIssued;
  }
  return report.leafEnd && *report.leafEnd <= report.time ? EntryState::Expired : EntryState::Invalid;
}

void fillFromInspection(const Inspection& inspection, InventoryEntry& entry) {
  const auto& spec = inspection.config.spec;
  entry.inspected = true;
  entry.report = reportOf(inspection);
  entry.state = stateOf(inspection, entry.report);
  entry.service = spec.service;
  entry.targetsKnown = inspection.config.unreadable.empty();
  if (const auto& chain = inspection.observation.leaf.chain; !chain.empty()) {
    entry.leaf = chain.front();
  }
  if (entry.leaf && inspection.observation.facts.tls.owner == rotation::Owner::User) {
    entry.issuer = entry.leaf->issuer();
  } else if (entry.issuer.empty()) {
    entry.issuer = caSecretText(spec.ns, spec.caNs(), spec.caSecret);
  }
}

/// Returns null unless the resource has a Ready condition for its present spec.
Json currentReadyCondition(const Json& resource) {
  const auto generation = integerAt(resource, {"metadata", "generation"});
  for (const auto& condition : itemsAt(resource, {"status", "conditions"})) {
    const auto observed = integerAt(condition, {"observedGeneration"});
    if (stringAt(condition, {"type"}) == "Ready" && (!observed || observed == generation)) {
      return condition;
    }
  }
  return {};
}

void readSchedule(const Json& status, Report& report) {
  using Event = rotation::Deadline::Event;
  report.leafEnd = parseTime(stringAt(status, {"notAfter"}));
  report.caEnd = parseTime(stringAt(status, {"caNotAfter"}));
  std::optional<rotation::Deadline> next;
  for (const auto& [field, event] :
       {std::pair("renewalTime", Event::RenewLeaf), std::pair("caRenewalTime", Event::RenewCa)}) {
    if (const auto time = parseTime(stringAt(status, {field}))) {
      next = rotation::lesserOfThoseSet(next, std::optional(rotation::Deadline{*time, event}));
    }
  }
  if (next) {
    report.next.push_back(actionOf(*next));
  }
}

/// The operator appends its first warning to the message of the Ready condition.
std::string warningIn(const Json& condition) {
  constexpr std::string_view marker = ". Warning: ";
  const auto message = stringAt(condition, {"message"});
  const auto found = message.find(marker);
  return found == std::string::npos ? "" : message.substr(found + marker.size());
}

void fillFromStatus(const ListItem& item, InventoryEntry& entry) {
  using enum rotation::Notice::Severity;
  auto& report = entry.report;
  const auto& status = at(item.resource, {"status"});
  report.stage = Stage::Unknown;
  readSchedule(status, report);
  entry.service =
      item.object.kind == ObjectKind::Service ? item.object.name : stringAt(item.resource, {"spec", "service"});
  entry.targetsKnown = item.object.kind != ObjectKind::Certificate && report.leafEnd.has_value();
  for (const auto& target : itemsAt(status, {"targets"})) {
    report.targets.push_back({stringAt(target, {"name"}),
                              boolAt(target, {"inSync"}) ? TargetLine::State::InSync : TargetLine::State::OutOfSync});
  }
  const auto condition = currentReadyCondition(item.resource);
  const auto ready = stringAt(condition, {"status"});
  const bool hasResource = item.object.kind != ObjectKind::Secret;
  if (hasResource && report.leafEnd && *report.leafEnd <= report.time) {
    // An operator that is down leaves the last status as it was.
    entry.state = EntryState::Expired;
  } else if (!hasResource || ready == "False") {
    entry.state = EntryState::Invalid;
  } else if (ready == "True" && entry.error.empty()) {
    entry.state = EntryState::Valid;
  } else if (status.is_null()) {
    entry.state = EntryState::NotIssued;
  }
  if (!condition.is_null() && ready != "True") {
    report.notices.push_back(
        {.severity = Problem, .code = stringAt(condition, {"reason"}), .message = stringAt(condition, {"message"})});
  } else if (entry.valid() && !report.next.empty() && *report.next.front().at + renewalGrace < report.time) {
    entry.state = EntryState::Warning;
    report.notices.push_back(
        {.severity = Warning,
         .code = "Overdue",
         .message = fmt::format("a renewal was due at {}: check that the operator runs, and read its log",
                                formatTime(*report.next.front().at))});
  }
  if (auto warning = warningIn(condition); entry.valid() && !warning.empty()) {
    entry.state = EntryState::Warning;
    report.notices.push_back({.severity = Warning, .code = "OperatorWarning", .message = std::move(warning)});
  }
}

InventoryEntry entryOf(const ListItem& item, WallTime now) {
  InventoryEntry entry{
      .ns = item.ns, .tlsSecret = item.tlsSecret, .object = item.object, .issuer = declaredIssuer(item)};
  if (item.inspection) {
    fillFromInspection(*item.inspection, entry);
  } else {
    entry.error = item.inspection.error().message;
    entry.report.time = now;
    fillFromStatus(item, entry);
  }
  return entry;
}

/// Entries without the time in question come last.
bool sortsBefore(SortKey key, const InventoryEntry& left, const InventoryEntry& right) {
  const auto by = [&](const auto& value) { return value(left) < value(right); };
  using Entry = const InventoryEntry&;
  switch (key) {
  case SortKey::Name: return left.object.name < right.object.name;
  case SortKey::State: return left.state < right.state;
  case SortKey::Issuer: return left.issuer < right.issuer;
  case SortKey::Key: return by([](Entry entry) { return entry.leaf ? keyTypeOf(*entry.leaf) : "~"; });
  case SortKey::Expiry: return by([](Entry entry) { return entry.report.leafEnd.value_or(WallTime::max()); });
  case SortKey::Next:
    return by([](Entry entry) {
      return entry.report.next.empty() ? WallTime::max() : entry.report.next.front().at.value_or(WallTime());
    });
  case SortKey::Namespace: break;
  }
  return left.ns < right.ns;
}

} // namespace

std::string_view name(InventoryEntry::State state) {
  constexpr std::array names{"Expired", "Invalid", "NotIssued", "Unknown", "Warning", "Valid"};
  return names.at(static_cast<std::size_t>(state));
}

Result<SortKey> parseSortKey(std::string_view text) {
  const auto names = split(sortKeyNames, ' ');
  const auto word = lowerCase(trim(text));
  // The column is headed EXPIRES.
  const auto found = std::ranges::find(names, word == "expires" ? "expiry" : word);
  if (found == names.end()) {
    return fail("cannot sort by {}: use one of {}", quote(text), join(names));
  }
  return static_cast<SortKey>(found - names.begin());
}

Inventory inventoryOf(const Listing& listing, const InventoryOptions& options) {
  Inventory inventory{.notChecked = listing.notChecked, .undecided = listing.undecided};
  for (const auto& item : listing.items) {
    auto entry = entryOf(item, listing.time);
    const auto& end = entry.report.leafEnd;
    if (options.expiringWithin && end && *end > listing.time + *options.expiringWithin) {
      ++inventory.expiringLater;
    } else {
      inventory.entries.push_back(std::move(entry));
    }
  }
  std::ranges::stable_sort(inventory.entries, std::bind_front(sortsBefore, options.sortBy));
  return inventory;
}

Result<> checkInventory(const Inventory& inventory, const InventoryOptions& options) {
  if (!inventory.undecided.empty()) {
    return fail("cannot tell {}: ask for that right, or leave out --selector", inventory.undecided);
  }
  const auto total = inventory.entries.size() + inventory.expiringLater;
  if (total == 0) {
    return fail("found no certificate to check");
  }
  std::vector<std::string> names;
  for (const auto& entry : inventory.entries) {
    if (options.expiringWithin || !entry.valid()) {
      names.push_back(entry.object.textIn(entry.ns));
    }
  }
  if (names.empty()) {
    return {};
  }
  const auto fault = options.expiringWithin ? fmt::format("expiring within {}, or with no known expiry",
                                                          formatDuration(*options.expiringWithin))
                                            : "not known to be valid";
  return fail("{} ({} of {}): {}", fault, names.size(), total, firstFew(names));
}

} // namespace certkeeper::status
