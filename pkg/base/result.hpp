#pragma once

#include <boost/system/result.hpp>
#include <fmt/core.h>

#include <ostream>
#include <string>
#include <utility>

namespace certkeeper {

/// A base of its own, so that `Error{text}` compiles and `Error(text)` does not. If it did, a `Result<std::string>`
/// could not tell whether a string is its value or its error.
struct ErrorText {
  std::string message;
};

/// A fault from outside, in words for the user: the object, the cause and, where there is one, the remedy.
struct Error : ErrorText {
  friend std::ostream& operator<<(std::ostream& out, const Error& error) { return out << error.message; }
};

/// Outside faults are values. Test a result, then read `*result` or `result.error()`.
template <class T = void, class E = Error>
using Result = boost::system::result<T, E>;

template <class... Args>
[[nodiscard]] Error fail(fmt::format_string<Args...> format, Args&&... args) {
  return Error{fmt::format(format, std::forward<Args>(args)...)};
}

} // namespace certkeeper
