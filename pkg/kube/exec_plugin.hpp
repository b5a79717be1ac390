#pragma once

#include "async/loop.hpp"
#include "kube/config.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace certkeeper::kube {

struct ExecCredential {
  std::string token;
  std::string certificate;
  std::string key;
  std::optional<WallTime> expiry;
};

/// Errors never quote the output, which may hold a token.
[[nodiscard]] Result<ExecCredential> parseExecCredential(std::string_view output, std::string_view apiVersion);

/// The limit is longer if a person may be logging in.
[[nodiscard]] Duration timeLimitOf(const ExecPlugin& plugin);

/// Runs the plugin, without a shell, and kills it at its time limit. It shares our stderr.
Task<Result<ExecCredential>> runPlugin(async::Loop& loop, ExecPlugin plugin);

} // namespace certkeeper::kube
