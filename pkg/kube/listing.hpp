#pragma once

#include "kube/client.hpp"

#include <vector>

namespace certkeeper::kube {

/// The objects of all pages.
Task<Reply<std::vector<Json>>> listAll(Client& client, Resource resource, Selection selection);

} // namespace certkeeper::kube
