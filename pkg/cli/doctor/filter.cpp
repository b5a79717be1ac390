#include "cli/doctor/filter.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace certkeeper::doctor {
namespace {

bool isPartOf(const Hook& hook, const targets::Name& object) {
  return hook.kind == object.kind->resource.kind && hook.name == object.name;
}

} // namespace

bool Filter::selects(const Hook& hook) const {
  const auto holdsIt = [&hook](const targets::Name& object) { return isPartOf(hook, object); };
  return (ns.empty() || hook.destination.ns == ns) && (objects.empty() || std::ranges::any_of(objects, holdsIt));
}

Result<> Filter::check(const std::vector<Hook>& hooks, const std::set<targets::Name>& listed,
                       const std::map<std::string, std::string>& unreadableKinds) const {
  for (const auto& object : objects) {
    const auto& resource = object.kind->resource;
    if (const auto refusal = unreadableKinds.find(resource.kind); refusal != unreadableKinds.end()) {
      return fail("cannot examine {}: {}; `certkeeper rbac doctor` prints the role that doctor needs", object.text(),
                  refusal->second);
    }
    if (!listed.contains(object)) {
      return fail("{} does not exist: `kubectl get {}` lists those that do", object.text(), object.kind->name);
    }
    if (std::ranges::none_of(hooks, [&](const Hook& hook) { return isPartOf(hook, object); })) {
      return fail("{} calls no webhook and no aggregated API, so there is nothing to examine: name another object",
                  object.text());
    }
    if (std::ranges::none_of(hooks, [&](const Hook& hook) { return isPartOf(hook, object) && selects(hook); })) {
      return fail("{} calls no Service in the namespace {}: correct --namespace, or leave it out", object.text(), ns);
    }
  }
  if (ns.empty() || std::ranges::any_of(hooks, [this](const Hook& hook) { return selects(hook); })) {
    return {};
  }
  std::string unread;
  for (const auto& [kind, refusal] : unreadableKinds) {
    unread += fmt::format("; doctor could not look at any {}: {}", kind, refusal);
  }
  return fail("found no webhook or aggregated API that calls a Service in the namespace {}: correct --namespace, or "
              "leave it out{}",
              ns, unread);
}

Result<targets::Name> parseHookObject(std::string_view text) {
  auto name = targets::parseName(text, "");
  if (!name || !name->kind->callsServer) {
    return fail("doctor cannot examine {}: write KIND/NAME, where KIND is validatingwebhookconfiguration, "
                "mutatingwebhookconfiguration, crd or apiservice, and NAME is in lower case",
                quote(text));
  }
  return name;
}

} // namespace certkeeper::doctor
