#include "async/concurrently.hpp"

#include <algorithm>
#include <memory>

namespace certkeeper::async {

struct Batch {
  Batch(Loop& loop, std::size_t size, IndexedWork task) : count(size), work(std::move(task)), progress(loop) {}

  std::size_t count;
  IndexedWork work;
  async::Condition progress;
  std::size_t started = 0;
  std::size_t finished = 0;
};

namespace {

Task<> drain(std::shared_ptr<Batch> batch) {
  while (batch->started < batch->count) {
    const auto index = batch->started++;
    co_await batch->work(index);
    ++batch->finished;
  }
  batch->progress.notifyAll();
}

} // namespace

Task<> concurrently(Loop& loop, std::size_t count, std::size_t limit, IndexedWork work) {
  const auto batch = std::make_shared<Batch>(loop, count, std::move(work));
  for (std::size_t worker = 0; worker < std::min(count, limit); ++worker) {
    loop.spawn(drain(batch));
  }
  while (batch->finished < count) {
    co_await batch->progress.wait();
  }
}

} // namespace certkeeper::async
