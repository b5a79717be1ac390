#pragma once

#include "async/loop.hpp"
#include "cli/status/lookup.hpp"
#include "reconcile/view.hpp"

/// One look at a certificate from outside its controller: live reads, the one planner, and no write.
namespace certkeeper::status {

struct Inspection {
  CertificateConfig config;
  reconcile::View view;
  secrets::Observation observation;
  rotation::Plan plan;
  WallTime time;
};

/// Only the controller knows how long a target has held a CA. This takes it to be since the CA was made.
[[nodiscard]] Inspection evaluate(CertificateConfig config, reconcile::View view, WallTime now);

Task<Result<Inspection>> inspect(async::Loop& loop, Reader& reader, Query query);

/// A certificate in a list.
struct ListItem {
  std::string ns;
  std::string tlsSecret;
  Result<Inspection> inspection = Error();
};

/// All that certkeeper manages in a namespace, or in all if `ns` is empty.
Task<Result<std::vector<ListItem>>> inspectAll(async::Loop& loop, kube::Client& client, std::string ns);

} // namespace certkeeper::status
