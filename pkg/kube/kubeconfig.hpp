#pragma once

#include "encoding/json.hpp"
#include "kube/config.hpp"

#include <filesystem>
#include <map>

namespace certkeeper::kube {

/// One or more kubeconfig files, merged as kubectl does: the first to define something wins.
class Kubeconfig {
public:
  /// Paths in `text` start at the folder of `file`.
  [[nodiscard]] Result<> add(const std::string& file, std::string_view text);

  [[nodiscard]] bool empty() const { return currentContext_.empty() && entries_.empty(); }

  /// An empty name is the current context. The proxy is set only by `proxy-url`, and the namespace may be empty.
  [[nodiscard]] Result<Config> select(std::string contextName, bool onTerminal) const;

  struct Entry {
    Json fields;
    std::filesystem::path file;
  };

private:
  [[nodiscard]] Result<Entry> find(const std::string& kind, const std::string& name) const;

  std::string currentContext_;
  /// By kind (`cluster`, `user`, `context`) and name.
  std::map<std::pair<std::string, std::string>, Entry> entries_;
  std::vector<std::string> files_;
};

} // namespace certkeeper::kube
