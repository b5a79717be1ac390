#pragma once

#include "encoding/json.hpp"

namespace certkeeper::controllers {

/// Records what we last wrote to a configuration, so that our fields can be told from those of other clients.
inline constexpr auto registeredAnnotation = "certkeeper.dev/registered";

/// Returns `wanted` with that annotation, and with the webhooks, fields, selector terms and owners that others have
/// added to `live` since we wrote it. Nothing is kept of a configuration that has no such record.
///
/// Server-side apply cannot do this: it takes a selector as one value, and AKS adds terms to ours.
[[nodiscard]] Json mergeWithLive(const Json& wanted, const Json& live);

} // namespace certkeeper::controllers
