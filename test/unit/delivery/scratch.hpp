#pragma once

#include "support/catch.hpp"

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sys/resource.h>

namespace certkeeper::delivery {

namespace fs = std::filesystem;

/// A temporary folder, with room for a certificate's folder in it.
struct Scratch {
  Scratch() {
    auto pattern = (fs::temp_directory_path() / "certkeeper-XXXXXX").string();
    REQUIRE(mkdtemp(pattern.data()) != nullptr);
    root = pattern;
    dir = root / "certs";
  }
  ~Scratch() { fs::remove_all(root); }

  static void save(const fs::path& path, const std::string& content) {
    fs::create_directories(path.parent_path());
    std::ofstream(path) << content;
  }

  fs::path root;
  fs::path dir;
};

/// While this lives, a write fails part of the way, as on a full disk. That includes the test's own output, if it goes
/// to a file, so check results afterwards.
class FullDisk {
public:
  FullDisk() : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit tiny{4, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &tiny);
  }
  ~FullDisk() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

private:
  void (*handler_)(int);
  rlimit before_{};
};

} // namespace certkeeper::delivery
