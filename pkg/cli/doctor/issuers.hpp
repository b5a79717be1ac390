#pragma once

#include "cli/doctor/survey.hpp"

#include <set>

namespace certkeeper::doctor {

/// For the servers at these destinations, finds out what `status` knows: whether certkeeper keeps the Certificates that
/// they and their hooks name, and which certificates share their CA. What cannot be read is left out.
Task<> addIssuers(async::Loop& loop, kube::Client& client, std::set<Destination> destinations, Survey& survey);

} // namespace certkeeper::doctor
