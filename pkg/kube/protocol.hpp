#pragma once

#include "kube/client.hpp"
#include "net/http.hpp"

/// The API's requests and replies as pure functions.
namespace certkeeper::kube {

/// The limit for one object as JSON. etcd stores 1.5 MiB at most by default, and escapes can make that six times
/// longer.
inline constexpr std::size_t maxReplyBytes = std::size_t{16} << 20U;

[[nodiscard]] net::Request getRequest(std::string path);
[[nodiscard]] net::Request listRequest(const Resource& resource, const ListOptions& options);
[[nodiscard]] net::Request watchRequest(const Resource& resource, const WatchOptions& options,
                                        std::chrono::seconds lifetime);
[[nodiscard]] net::Request createRequest(const Resource& resource, std::string_view ns, const Json& object,
                                         const WriteOptions& options);
[[nodiscard]] net::Request patchRequest(const ObjectRef& ref, PatchType type, const Json& body,
                                        const WriteOptions& options);
[[nodiscard]] net::Request removeRequest(const ObjectRef& ref, const RemoveOptions& options);

/// The body of an apply that creates the object, and conflicts if it exists.
[[nodiscard]] Json creatingApply(const ObjectRef& ref, Json object);

/// As `parseJson`, but drops managedFields if they are past its limits: any client may write those, and one object must
/// not make a whole list unreadable.
[[nodiscard]] Result<Json> parseReply(std::string_view text);

/// How long to wait, if the response asks for another try. It is at least a second, so that retries cannot spin.
[[nodiscard]] std::optional<Duration> retryAfter(const net::Response& response);

/// The texts of the `Warning` headers.
[[nodiscard]] std::vector<std::string> warningsOf(const net::Response& response);

} // namespace certkeeper::kube
