#pragma once

#include "base/result.hpp"
#include "base/time.hpp"

#include <map>
#include <string>

/// A folder in the layout of a mounted Secret: `tls.crt` links to `..data/tls.crt`, and `..data` to the current
/// generation, so that one rename changes all the files.
namespace certkeeper::delivery {

/// The contents of `tls.crt`, `tls.key` and `ca.crt`.
struct Files {
  bool operator==(const Files&) const = default;

  std::string cert;
  std::string key;
  std::string ca;
  /// The files of other formats, by name.
  std::map<std::string, std::string> others;
};

enum class Written { Unchanged, Created, Replaced };

struct WriteSettings {
  unsigned mode = 0640;
  /// Names the generation.
  WallTime now;
  /// Stores a marker with the new files until the server has reloaded, so that a crash cannot lose the reload.
  bool oweReload = false;
};

/// Makes the folder if need be, and leaves it alone if it is right already. After a failure the old files are intact.
[[nodiscard]] Result<Written> writeFiles(const std::string& dir, const Files& files, const WriteSettings& settings);

/// What a server would read there now. Only `ca.crt` may be missing.
[[nodiscard]] Result<Files> readFiles(const std::string& dir);

[[nodiscard]] bool reloadOwed(const std::string& dir);
void clearReloadOwed(const std::string& dir);

} // namespace certkeeper::delivery
