#pragma once

#include <boost/system/result.hpp>
#include <fmt/core.h>

#include <ostream>
#include <string>
#include <utility>

namespace certkeeper {

/// This base class makes `Error{text}` compile and `Error(text)` not. Otherwise a `Result<std::string>` could not tell
/// whether a string is its value or its error.
struct ErrorText {
  std::string message;
};

/// An error for the user. Its message names the object, the cause and, where there is one, the remedy.
struct Error : ErrorText {
  friend std::ostream& operator<<(std::ostream& out, const Error& error) { return out << error.message; }
};

/// Expected failures are returned, not thrown. Test a result, then read `*result` or `result.error()`.
template <class T = void, class E = Error>
using Result = boost::system::result<T, E>;

template <class... Args>
[[nodiscard]] Error fail(fmt::format_string<Args...> format, Args&&... args) {
  return Error{fmt::format(format, std::forward<Args>(args)...)};
}

} // namespace certkeeper
