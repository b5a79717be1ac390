#pragma once

#include "kube/denial.hpp"
#include "kube/error.hpp"
#include "kube/resource.hpp"
#include "rotation/policy.hpp"

#include <optional>
#include <string>

/// Turns the API server's refusals into advice.
namespace certkeeper::reconcile {

struct Refusal {
  /// In CamelCase, as the reason of an Event.
  std::string code;
  std::string message;
  /// Retrying will not help until a person acts.
  bool lasting = false;
};

/// The admission webhook that refused a write or could not be called, if that is the error.
[[nodiscard]] std::optional<std::string> refusingWebhook(const kube::ApiError& error);

/// Any setting in the advice is named in `dialect`.
[[nodiscard]] Refusal explainRefusal(const kube::ObjectRef& object, const kube::ApiError& error,
                                     rotation::Dialect dialect);

/// Explains a write that the certificate's own webhook refuses. `account` is empty if it is not known.
[[nodiscard]] Refusal explainOwnWebhook(const kube::ObjectRef& object, const std::string& webhook,
                                        const std::string& target, const std::string& account);

} // namespace certkeeper::reconcile
