#pragma once

#include "async/loop.hpp"
#include "kube/client.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace certkeeper::runtime {

class WatchMonitor;

/// The objects to follow.
struct Query {
  /// All of a kind, in one namespace or in all. Narrow it through `selection`.
  explicit Query(kube::Resource kind, std::string ns = {});
  /// One object, in a way that passes a role with `resourceNames`.
  explicit Query(const kube::ObjectRef& object);

  kube::Resource resource;
  kube::Selection selection;
  int pageSize = 250;
  /// The owner explains a first list that is forbidden, so it is not logged here too.
  bool ownerReportsDenial = false;
  /// The API server need not have the resource, so its absence is neither logged nor a failure for the monitor.
  bool optional = false;
  /// Optional. It is told of failures once the first list has succeeded.
  WatchMonitor* monitor = nullptr;
};

class Sink;

/// Keeps a sink equal to the cluster by list and watch, and retries for ever, at most 30 s apart. It may be made and
/// destroyed at any time, from a callback too; nothing is called once it is gone.
///
/// An object that is past a limit is skipped with a warning, and the sink keeps its last usable version.
class Reflector {
public:
  /// `onStatus` may be empty. It is called when `synced` or `lastError` changes.
  Reflector(async::Loop& loop, kube::Client& client, Query query, std::shared_ptr<Sink> sink,
            std::function<void()> onStatus);
  ~Reflector();
  Reflector(const Reflector&) = delete;
  Reflector& operator=(const Reflector&) = delete;

  /// Whether a list has ever been completed.
  [[nodiscard]] bool synced() const;
  /// Why the objects cannot be listed or watched at present. The cache keeps what it last saw.
  [[nodiscard]] const std::optional<kube::ApiError>& lastError() const;

private:
  class State;
  std::shared_ptr<State> state_;
};

} // namespace certkeeper::runtime
