#pragma once

#include "base/result.hpp"

#include <nlohmann/json_fwd.hpp>

#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace certkeeper::kube {

/// Why a call to the API server failed.
struct ApiError {
  enum class Kind {
    Status,      ///< The server refused: see `code` and `reason`.
    Transport,   ///< No connection, a broken one, or no answer in time.
    Untrusted,   ///< The server's certificate did not verify.
    Credentials, ///< There are no credentials: a plugin failed, or a file is unreadable.
    BadReply,    ///< The answer is not JSON, or is past a limit.
  };

  struct Cause {
    std::string reason;
    std::string message;
    std::string field;
  };

  /// `Reply::error` needs this.
  ApiError() = default;
  ApiError(Kind errorKind, std::string text);
  ApiError(int statusCode, std::string statusReason, std::string text);

  /// From a Status object, as an ERROR event holds it.
  [[nodiscard]] static ApiError fromStatus(const nlohmann::json& status);
  /// From a reply that is no success. Its body may be a Status, or a proxy's page.
  [[nodiscard]] static ApiError fromResponse(int statusCode, std::string_view body);

  [[nodiscard]] bool transport() const { return kind == Kind::Transport; }
  [[nodiscard]] bool unauthorized() const { return code == 401; }
  [[nodiscard]] bool forbidden() const { return code == 403; }
  [[nodiscard]] bool notFound() const { return code == 404; }
  [[nodiscard]] bool alreadyExists() const { return code == 409 && reason == "AlreadyExists"; }
  [[nodiscard]] bool conflict() const { return code == 409 && !alreadyExists(); }
  [[nodiscard]] bool gone() const { return code == 410; }
  [[nodiscard]] bool invalid() const { return code == 422; }
  [[nodiscard]] bool tooManyRequests() const { return code == 429; }
  [[nodiscard]] bool namespaceTerminating() const { return hasCause("NamespaceTerminating"); }
  /// The same call may succeed later without any change.
  [[nodiscard]] bool transient() const { return transport() || tooManyRequests() || code >= 500; }
  [[nodiscard]] bool hasCause(std::string_view causeReason) const;

  friend std::ostream& operator<<(std::ostream& out, const ApiError& error) { return out << error.message; }

  Kind kind = Kind::Status;
  /// The HTTP status, or 0 unless `kind` is `Status`.
  int code = 0;
  std::string reason;
  /// Never empty, and fit for the user.
  std::string message;
  std::vector<Cause> causes;
  /// A write may have been stored in spite of this error: read before concluding anything.
  bool mayHaveLanded = false;
};

template <class T = void>
using Reply = Result<T, ApiError>;

} // namespace certkeeper::kube
