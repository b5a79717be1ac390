#pragma once

#include "async/loop.hpp"
#include "controllers/registration/manifest.hpp"

namespace certkeeper::controllers {

/// A stopping replica sets this annotation on a configuration, and any running replica removes it. If it is still there
/// after a short wait, no other replica runs. Unlike a heartbeat, this needs no writes at rest and survives crashes.
inline constexpr auto leavingAnnotation = "certkeeper.dev/leaving";

/// Sets or removes that annotation.
Task<kube::Reply<Json>> markLeaving(kube::Client& client, kube::ObjectRef configuration, bool leaving);

/// Deletes a configuration and logs the outcome. It is kept if it calls none of `destinations`, if another replica
/// runs, or if another Pod is ready behind one of those Services.
Task<> unregister(async::Loop& loop, kube::Client& client, kube::ObjectRef configuration, Destinations destinations);

} // namespace certkeeper::controllers
