#pragma once

#include "async/task.hpp"
#include "base/time.hpp"
#include "encoding/json.hpp"
#include "kube/error.hpp"
#include "kube/resource.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace certkeeper::async {
class Loop;
}

namespace certkeeper::kube {

struct Config;

inline constexpr std::string_view fieldManager = "certkeeper";

// The options have constructors because g++ 12 frees a temporary aggregate in a `co_await` twice. Declare one, set
// its fields and pass it.

struct CallOptions {
  CallOptions();

  /// For the whole call, with its retries. By default, longer than the server waits for a webhook.
  Duration timeout = 40s;
  /// Leases set this, since they must not queue behind other work.
  bool bypassRateLimit = false;
};

/// Selects the objects of a list and of its watch.
struct Selection {
  Selection();

  /// Empty for all namespaces.
  std::string ns;
  std::string fieldSelector;
  std::string labelSelector;
  /// The server may send whole objects all the same.
  bool metadataOnly = false;
  /// An object or array under one of these keys, at any depth, is dropped as it arrives and reads as null.
  std::vector<std::string> skipKeys;
};

/// If `defect` is not empty, it says which limit the object is past, and `object` has only the plain fields of its
/// metadata.
using ItemHandler = std::function<void(const Json& object, const std::string& defect)>;

struct ListOptions : CallOptions, Selection {
  ListOptions();
  explicit ListOptions(Selection selection);

  /// Asks for fewer objects in a page. Returns false if it cannot be smaller.
  [[nodiscard]] bool shrinkPage();

  /// Objects in a page; 0 for all.
  int limit = 0;
  /// `metadata.continue` of the page before.
  std::string continueToken;
  /// If set, it gets the items as they arrive and the reply has none, so that the size of a page has no limit.
  ItemHandler onItem;
};

/// `timeout` bounds the opening of the watch.
struct WatchOptions : CallOptions, Selection {
  WatchOptions();
  WatchOptions(Selection selection, std::string fromVersion);

  std::string resourceVersion;
};

struct WriteOptions : CallOptions {
  WriteOptions();

  bool dryRun = false;
  /// Saves the API server the work of looking for unknown and duplicate fields.
  bool skipsFieldValidation = false;
  /// A subresource to patch, such as `status`.
  std::string subresource;
};

/// The object is deleted only if it has the `uid` and `resourceVersion` that are given.
struct RemoveOptions : CallOptions {
  RemoveOptions();

  std::string uid;
  std::string resourceVersion;
};

/// `Apply` is a server-side apply that takes over the fields of other managers.
enum class PatchType { JsonPatch, Merge, Strategic, Apply };

struct WatchEvent {
  enum class Type { Added, Modified, Deleted, Bookmark };

  Type type = Type::Added;
  Json object;
  /// See `ItemHandler`.
  std::string defect;
};

class WatchStream {
public:
  virtual ~WatchStream() = default;

  /// The next event, or nothing once the server has ended the watch or it is cancelled. An ERROR event, a broken
  /// connection and one that has gone silent are errors, and end the stream too.
  virtual Task<Reply<std::optional<WatchEvent>>> next() = 0;
  /// Ends the stream, and wakes a pending `next`.
  virtual void cancel() = 0;
};

/// The Kubernetes API. Calls may run concurrently; the client must outlive them.
class Client {
public:
  virtual ~Client() = default;

  virtual Task<Reply<Json>> get(ObjectRef ref, CallOptions options = {}) = 0;
  /// Any path, for discovery: `/version`, `/apis/apps/v1`.
  virtual Task<Reply<Json>> getPath(std::string path, CallOptions options = {}) = 0;
  /// One page of the latest state.
  virtual Task<Reply<Json>> list(Resource resource, ListOptions options = {}) = 0;
  /// Asks for bookmarks. The server ends it after 45 to 60 s; if it does not, `next` fails 15 s later.
  virtual Task<Reply<std::unique_ptr<WatchStream>>> watch(Resource resource, WatchOptions options = {}) = 0;

  /// A POST, which a role cannot limit by name.
  virtual Task<Reply<Json>> create(Resource resource, std::string ns, Json object, WriteOptions options = {}) = 0;
  /// Creates by server-side apply, which passes a role with `resourceNames` (verbs `create` and `patch`). It fills in
  /// the object's kind and name, and fails with `alreadyExists` as `create` does.
  virtual Task<Reply<Json>> createNamed(ObjectRef ref, Json object, WriteOptions options = {}) = 0;
  virtual Task<Reply<Json>> patch(ObjectRef ref, PatchType type, Json body, WriteOptions options = {}) = 0;
  virtual Task<Reply<Json>> remove(ObjectRef ref, RemoveOptions options = {}) = 0;
};

struct ClientOptions {
  /// Calls in a second; 0 for no limit. Watches do not count.
  double qps = 50;
  int burst = 100;
  std::string userAgent = "certkeeper";
  /// Called for each attempt. The code is the HTTP status, or `<error>` as in client-go.
  std::function<void(std::string_view code, std::string_view method, std::string_view host)> onResponse;
};

/// Opens no connection yet: it fails only if the configuration is unusable.
[[nodiscard]] Result<std::unique_ptr<Client>> connect(async::Loop& loop, Config config, ClientOptions options = {});

} // namespace certkeeper::kube
