#include "async/cpu_limit.hpp"

#include "base/file.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <sched.h>
#include <thread>

namespace certkeeper::async {
namespace {

/// Each thread has a stack and a malloc arena of its own, and more would outrun the API server.
constexpr std::size_t mostThreads = 8;

std::size_t allowedCores() {
  cpu_set_t allowed{};
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? static_cast<std::size_t>(CPU_COUNT(&allowed))
                                                             : std::thread::hardware_concurrency();
}

} // namespace

std::size_t threadsWithin(std::size_t cores, std::string_view cpuMax) {
  if (const auto words = split(cpuMax, ' '); words.size() == 2) {
    const auto quota = parseUnsigned(words[0]);
    const auto period = parseUnsigned(words[1]);
    if (quota && period > 0) {
      cores = std::min(cores, static_cast<std::size_t>((*quota + *period - 1) / *period));
    }
  }
  return std::clamp<std::size_t>(cores, 1, mostThreads);
}

std::size_t offloadThreads() {
  static const auto threads = [] {
    const auto cpuMax = readFile("/sys/fs/cgroup/cpu.max");
    return threadsWithin(allowedCores(), cpuMax ? *cpuMax : "");
  }();
  return threads;
}

} // namespace certkeeper::async
