#include "kube/client.hpp"

namespace certkeeper::kube {

CallOptions::CallOptions() = default;
Selection::Selection() = default;
ListOptions::ListOptions() = default;
ListOptions::ListOptions(Selection selection) : Selection(std::move(selection)) {}

bool ListOptions::shrinkAfter(const ApiError& error) {
  // So many objects of any size fit in a reply.
  constexpr int smallest = 5;
  if (error.kind != ApiError::Kind::BadReply || limit <= smallest) {
    return false;
  }
  limit = std::max(limit / 8, smallest);
  return true;
}

WatchOptions::WatchOptions() = default;
WatchOptions::WatchOptions(Selection selection, std::string fromVersion)
    : Selection(std::move(selection)), resourceVersion(std::move(fromVersion)) {}
WriteOptions::WriteOptions() = default;
RemoveOptions::RemoveOptions() = default;

} // namespace certkeeper::kube
