#include "kube/error.hpp"

#include "base/text.hpp"
#include "encoding/json.hpp"

#include <algorithm>

namespace certkeeper::kube {

ApiError::ApiError(Kind errorKind, std::string text) : kind(errorKind), message(std::move(text)) {}

ApiError::ApiError(int statusCode, std::string statusReason, std::string text)
    : code(statusCode), reason(std::move(statusReason)), message(std::move(text)) {
  if (message.empty()) {
    message = fmt::format("the API server answered with status {}", code);
  }
}

ApiError ApiError::fromStatus(const Json& status) {
  constexpr std::size_t longestMessage = 4096;
  const auto statusCode = integerAt(status, {"code"}).value_or(0);
  ApiError error(statusCode >= 100 && statusCode <= 599 ? static_cast<int>(statusCode) : 500,
                 stringAt(status, {"reason"}), shorten(stringAt(status, {"message"}), longestMessage));
  for (const auto& cause : itemsAt(status, {"details", "causes"})) {
    error.causes.push_back({stringAt(cause, {"reason"}), stringAt(cause, {"message"}), stringAt(cause, {"field"})});
  }
  return error;
}

ApiError ApiError::fromResponse(int statusCode, std::string_view body) {
  if (auto status = parseJson(body); status && stringAt(*status, {"kind"}) == "Status") {
    (*status)["code"] = statusCode;
    return fromStatus(*status);
  }
  ApiError error(statusCode, "", "");
  if (const auto text = trim(body); !text.empty()) {
    error.message += ": " + quote(text);
  }
  return error;
}

bool ApiError::hasCause(std::string_view causeReason) const {
  return std::ranges::any_of(causes, [&](const Cause& cause) { return cause.reason == causeReason; });
}

} // namespace certkeeper::kube
