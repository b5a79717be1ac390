#pragma once

// Asio forgets to include <utility>.
// clang-format off
#include <utility>
#include <boost/asio/awaitable.hpp>
// clang-format on

namespace certkeeper {

/// A coroutine. It starts only when awaited, so it takes its parameters by value.
///
/// g++ 12 corrupts memory if the operand of `co_await` holds a temporary aggregate or a lambda that owns a capture, or
/// if `co_await` stands inside `?:` or braces. Give each await its own statement, and its arguments names.
template <class T = void>
using Task = boost::asio::awaitable<T>;

} // namespace certkeeper
