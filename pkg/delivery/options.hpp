#pragma once

#include "base/result.hpp"
#include "kube/resource.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace certkeeper::delivery {

/// Where a pair goes, and who is told. Each part is optional.
struct Options {
  std::string certDir;
  unsigned fileMode = 0640;
  std::optional<int> reloadSignal;
  std::string reloadPidFile;
  std::string reloadUrl;
  std::vector<kube::ObjectRef> restart;
  /// The server may not start until we have exited, as behind an init container.
  bool serverMayWait = false;
};

/// Whether the parts fit together. The error names the flags.
[[nodiscard]] Result<> validate(const Options& options);

// The errors of these parsers leave it to the caller to name the flag.

/// `HUP`, `sighup` or `1`.
[[nodiscard]] Result<int> parseSignal(std::string_view text);
/// In octal: `0640`, `640` or `0o640`.
[[nodiscard]] Result<unsigned> parseFileMode(std::string_view text);
/// `deployment/NAME`, `statefulset/NAME` or `daemonset/NAME` in namespace `ns`, in any of kubectl's spellings.
[[nodiscard]] Result<kube::ObjectRef> parseWorkload(std::string_view text, const std::string& ns);
/// An `http` or `https` URL.
[[nodiscard]] Result<std::string> parseReloadUrl(std::string_view text);

} // namespace certkeeper::delivery
