#pragma once

#include "base/result.hpp"

#include <stdexcept>

/// Lets a test call `result.value()`: an error then fails the test with its message.
namespace certkeeper {

template <class E>
  requires requires(E error) { error.message.size(); }
[[noreturn]] void throw_exception_from_error(const E& error, // NOLINT(readability-identifier-naming): Boost's name
                                             const boost::source_location&) {
  throw std::runtime_error(error.message);
}

namespace kube {
using certkeeper::throw_exception_from_error; // NOLINT(misc-unused-using-decls): found through ApiError
}

} // namespace certkeeper
