#include "kube/listing.hpp"

namespace certkeeper::kube {
namespace {

Task<Reply<std::vector<Json>>> listPages(Client& client, Resource resource, Selection selection, ItemHandler onItem) {
  selection.skipKeys.emplace_back("managedFields");
  ListOptions options(std::move(selection));
  options.limit = 100;
  options.onItem = std::move(onItem);
  std::vector<Json> objects;
  while (true) {
    const auto page = co_await client.list(resource, options);
    if (!page && page.error().gone() && !options.continueToken.empty()) {
      // etcd compacted its history before the last page was read. A list without pages cannot fail in that way.
      objects.clear();
      options.continueToken.clear();
      options.limit = 0;
      continue;
    }
    if (!page && page.error().kind == ApiError::Kind::BadReply && options.shrinkPage()) {
      continue;
    }
    if (!page) {
      co_return page.error();
    }
    const auto& items = itemsAt(*page, {"items"});
    objects.insert(objects.end(), items.begin(), items.end());
    const auto sent = std::exchange(options.continueToken, stringAt(*page, {"metadata", "continue"}));
    if (!sent.empty() && options.continueToken == sent) {
      co_return ApiError(ApiError::Kind::BadReply, "the reply to a list repeats its continue token");
    }
    if (options.continueToken.empty()) {
      co_return objects;
    }
  }
}

} // namespace

Task<Reply<std::vector<Json>>> listAll(Client& client, Resource resource, Selection selection) {
  return listPages(client, std::move(resource), std::move(selection), nullptr);
}

Task<Reply<>> visitAll(Client& client, Resource resource, Selection selection, ItemHandler visit) {
  const auto listed = co_await listPages(client, std::move(resource), std::move(selection), std::move(visit));
  if (!listed) {
    co_return listed.error();
  }
  co_return Reply<>();
}

} // namespace certkeeper::kube
