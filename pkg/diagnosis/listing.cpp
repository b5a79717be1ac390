#include "diagnosis/listing.hpp"

namespace certkeeper::diagnosis {

Task<kube::Reply<std::vector<kube::Json>>> listAll(kube::Client& client, kube::Resource resource,
                                                   kube::Selection selection) {
  selection.skipKeys.emplace_back("managedFields");
  kube::ListOptions options(std::move(selection));
  options.limit = 100;
  std::vector<kube::Json> objects;
  while (true) {
    const auto page = co_await client.list(resource, options);
    if (!page && page.error().gone() && !options.continueToken.empty()) {
      // The pages outlived etcd's history. A single one cannot.
      objects.clear();
      options.continueToken.clear();
      options.limit = 0;
      continue;
    }
    if (!page && options.shrinkAfter(page.error())) {
      continue;
    }
    if (!page) {
      co_return page.error();
    }
    const auto& items = kube::itemsAt(*page, {"items"});
    objects.insert(objects.end(), items.begin(), items.end());
    options.continueToken = kube::stringAt(*page, {"metadata", "continue"});
    if (options.continueToken.empty()) {
      co_return objects;
    }
  }
}

} // namespace certkeeper::diagnosis
