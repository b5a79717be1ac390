#pragma once

#include "kube/client.hpp"

#include <vector>

namespace certkeeper::diagnosis {

/// The objects of all pages.
Task<kube::Reply<std::vector<kube::Json>>> listAll(kube::Client& client, kube::Resource resource,
                                                   kube::Selection selection);

} // namespace certkeeper::diagnosis
