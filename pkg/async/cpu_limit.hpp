#pragma once

#include <cstddef>
#include <string_view>

namespace certkeeper::async {

/// How many threads a process can keep busy on so many cores, from 1 to 8. `cpuMax` is the text of cgroup v2's
/// `cpu.max`, whose quota is rounded up. Any other text means that there is no quota.
[[nodiscard]] std::size_t threadsWithin(std::size_t cores, std::string_view cpuMax);

/// The number of threads behind `Loop::offload`, from the CPU affinity and the container's CPU limit at the first call.
[[nodiscard]] std::size_t offloadThreads();

} // namespace certkeeper::async
