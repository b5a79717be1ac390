#include "kube/client.hpp"

namespace certkeeper::kube {

CallOptions::CallOptions() = default;
Selection::Selection() = default;
ListOptions::ListOptions() = default;
ListOptions::ListOptions(Selection selection) : Selection(std::move(selection)) {}

bool ListOptions::shrinkPage() {
  if (limit <= 1) {
    return false;
  }
  limit = std::max(limit / 8, 1);
  return true;
}

WatchOptions::WatchOptions() = default;
WatchOptions::WatchOptions(Selection selection, std::string fromVersion)
    : Selection(std::move(selection)), resourceVersion(std::move(fromVersion)) {}
WriteOptions::WriteOptions() = default;
RemoveOptions::RemoveOptions() = default;

} // namespace certkeeper::kube
