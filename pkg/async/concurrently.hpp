#pragma once

#include "async/loop.hpp"

#include <cstddef>
#include <functional>

namespace certkeeper::async {

using IndexedWork = std::function<Task<>(std::size_t index)>;

/// Runs `work` for each index below `count`, at most `limit` at a time, and waits for all of them.
Task<> concurrently(Loop& loop, std::size_t count, std::size_t limit, IndexedWork work);

} // namespace certkeeper::async
