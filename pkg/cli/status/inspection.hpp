#pragma once

#include "async/loop.hpp"
#include "cli/status/lookup.hpp"
#include "reconcile/view.hpp"

/// Reads a certificate's objects and runs the controller's planner on them, without writing anything.
namespace certkeeper::status {

struct Inspection {
  CertificateConfig config;
  reconcile::View view;
  secrets::Observation observation;
  rotation::Plan plan;
  WallTime time;
};

/// Only the controller knows how long a target has held a CA, so this counts from the CA's creation.
[[nodiscard]] Inspection evaluate(CertificateConfig config, reconcile::View view, WallTime now);

Task<Result<Inspection>> inspect(async::Loop& loop, Reader& reader, Query query);

struct ListItem {
  std::string ns;
  std::string tlsSecret;
  Result<Inspection> inspection = Error();
};

/// Inspects every certificate in a namespace, or in all namespaces if `ns` is empty.
Task<Result<std::vector<ListItem>>> inspectAll(async::Loop& loop, kube::Client& client, std::string ns);

} // namespace certkeeper::status
