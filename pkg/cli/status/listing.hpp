#pragma once

#include "cli/status/inspection.hpp"
#include "kube/labels.hpp"

/// Finds and inspects all the certificates of a namespace or a cluster.
namespace certkeeper::status {

struct ListItem {
  /// Its TLS Secret, as `namespace/name`.
  [[nodiscard]] std::string key() const { return ns + '/' + tlsSecret; }
  [[nodiscard]] std::string text() const { return object.textIn(ns); }

  std::string ns;
  std::string tlsSecret;
  /// The object that asks for the certificate, and its labels. For `run` and `ensure`, that is the TLS Secret.
  ObjectName object;
  kube::Labels labels;
  /// Its ServingCertificate or Certificate, or null.
  Json resource;
  Result<Inspection> inspection = Error();
  /// The resource that has its labels, if that may not be listed. `labels` are then another object's.
  std::string labelsHiddenIn;
};

struct Listing {
  /// Sorted by namespace and TLS Secret.
  std::vector<ListItem> items;
  WallTime time{};
  /// Why the Secrets may not be listed. If it is set, no item has an inspection.
  std::string secretsDenial;
  std::vector<std::string> notChecked;
  /// Names the certificates that are left out because the filter could not decide, and why. `notChecked` says so too.
  std::string undecided;
};

/// It is asked before the item is inspected, and returns nothing if the answer depends on labels that are hidden.
using ItemFilter = std::function<std::optional<bool>(const ListItem&)>;

[[nodiscard]] ItemFilter withLabels(kube::LabelSelector selector);

/// `namespace NAME`, or `the cluster` if `ns` is empty.
[[nodiscard]] std::string describeScope(const std::string& ns);

/// Looks in the query's namespace, or in all if that is empty. It reads lists, not each object, where it may.
Task<Result<Listing>> inspectAll(async::Loop& loop, kube::Client& client, Query query, ItemFilter wanted);

} // namespace certkeeper::status
