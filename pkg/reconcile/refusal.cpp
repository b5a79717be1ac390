#include "reconcile/refusal.hpp"

#include "base/text.hpp"
#include "encoding/json.hpp"

#include <algorithm>

namespace certkeeper::reconcile {

std::optional<std::string> refusingWebhook(const kube::ApiError& error) {
  for (const std::string_view lead : {"failed calling webhook \"", "admission webhook \""}) {
    if (const auto start = error.message.find(lead); start != std::string::npos) {
      const auto rest = error.message.substr(start + lead.size());
      return rest.substr(0, rest.find('"'));
    }
  }
  return std::nullopt;
}

Refusal explainRefusal(const kube::ObjectRef& object, const kube::ApiError& error, rotation::Dialect dialect) {
  const rotation::Policy policy{.dialect = dialect};
  const auto name = object.text();
  const auto says = [&error](std::string_view words) { return error.message.find(words) != std::string::npos; };
  const auto mentionsImmutable = [](const auto& cause) { return cause.message.find("immutable") != std::string::npos; };
  if (error.invalid() && std::ranges::any_of(error.causes, mentionsImmutable)) {
    return {
        "Immutable",
        fmt::format(
            "{} is immutable, so it cannot be updated: delete it, and do not set `immutable` on its replacement", name),
        true};
  }
  if (error.namespaceTerminating()) {
    return {"NamespaceTerminating",
            fmt::format("cannot create {}, since namespace {} is terminating: create the namespace again once it is "
                        "gone, if you still need it",
                        name, object.ns),
            true};
  }
  if (error.notFound() && !object.ns.empty()) {
    return {"NamespaceMissing", fmt::format("cannot write {}: {}; create the namespace{}", name, error.message,
                                            dialect == rotation::Dialect::Flags ? ", or correct --namespace" : "")};
  }
  if (error.forbidden() && says("cannot set an ownerRef")) {
    return {"Forbidden", fmt::format("cannot write {}: {}; this cluster lets only those who may delete an object set "
                                     "its owner, so also grant certkeeper `delete` on {}",
                                     name, error.message, object.resource.plural)};
  }
  if (kube::deniedByRbac(error)) {
    return {"Forbidden", fmt::format("cannot write {}: {}; {}", name, error.message, kube::grantRoles)};
  }
  const auto addMetadata =
      object.resource == kube::resources::secret
          ? fmt::format(". If it requires labels or annotations, add them with {} or {}",
                        policy.setting("secret-label", "secretLabels", "spec.secretTemplate.labels"),
                        policy.setting("secret-annotation", "secretAnnotations", "spec.secretTemplate.annotations"))
          : "";
  if (const auto webhook = refusingWebhook(error)) {
    return {"WebhookRefused",
            fmt::format("cannot write {}: {}; repair webhook {}, or exempt certkeeper from it{}", name, error.message,
                        quote(*webhook), says("denied the request") ? addMetadata : "")};
  }
  if (says("ValidatingAdmissionPolicy")) {
    return {"WriteFailed",
            fmt::format("cannot write {}: {}; exempt certkeeper from that policy{}", name, error.message, addMetadata)};
  }
  if (error.code == 413 || says("request is too large") || says("larger than max") ||
      error.hasCause("FieldValueTooLong")) {
    return {"WriteFailed",
            fmt::format("cannot write {}: {}; {}split the object", name, error.message, policy.retireSoonerOr())};
  }
  return {"WriteFailed", fmt::format("cannot write {}: {}; retrying", name, error.message)};
}

Refusal explainOwnWebhook(const kube::ObjectRef& object, const std::string& webhook, const std::string& target,
                          const std::string& account) {
  const auto user = account.empty() ? fmt::format("system:serviceaccount:{}:ACCOUNT", object.ns) : account;
  // JSON strings are CEL strings, and YAML strings too.
  const auto expression = "request.userInfo.username != " + dumpJson(user);
  const bool fitsSingleQuotes = expression.find('\'') == std::string::npos;
  return {"OwnWebhookRefused",
          fmt::format(
              "cannot write {}: the write must be admitted by webhook {} of {}, which itself needs this certificate. "
              "Exempt "
              "certkeeper by adding to that webhook: matchConditions: [{{name: not-certkeeper, expression: {}}}]",
              object.text(), quote(webhook), target, fitsSingleQuotes ? "'" + expression + "'" : dumpJson(expression))};
}

} // namespace certkeeper::reconcile
