#pragma once

#include "kube/client.hpp"

#include <vector>

namespace certkeeper::kube {

/// The objects of all pages.
Task<Reply<std::vector<Json>>> listAll(Client& client, Resource resource, Selection selection);

/// Shows the objects of all pages to `visit`, and keeps none. If the list has to start again, it sees some twice.
Task<Reply<>> visitAll(Client& client, Resource resource, Selection selection, ItemHandler visit);

} // namespace certkeeper::kube
