#pragma once

#include "async/loop.hpp"
#include "controllers/registration/manifest.hpp"

namespace certkeeper::controllers {

/// A replica that stops sets this on a configuration, and any replica that stays removes it. So replicas know of each
/// other without a heartbeat, and one that crashed leaves nothing behind that could be taken for life.
inline constexpr auto leavingAnnotation = "certkeeper.dev/leaving";

/// Sets or removes it.
Task<kube::Reply<Json>> markLeaving(kube::Client& client, kube::ObjectRef configuration, bool leaving);

/// Deletes a configuration, unless it calls none of `destinations`, another replica stays, or another Pod is ready
/// behind one of them. It logs the outcome.
Task<> unregister(async::Loop& loop, kube::Client& client, kube::ObjectRef configuration, Destinations destinations);

} // namespace certkeeper::controllers
