#pragma once

#include "command.hpp"

namespace certkeeper::cmd {

/// The flags that every command takes.
struct LogFlags {
  [[nodiscard]] FlagGroup group();
  [[nodiscard]] Result<> apply() const;

  std::string level;
  std::string format;
};

/// Reads the arguments and the environment into the flags of the command that they name, and runs it.
[[nodiscard]] Exit dispatch(const Commands& commands, int argc, const char* const* argv);

} // namespace certkeeper::cmd
