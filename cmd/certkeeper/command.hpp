#pragma once

#include "base/result.hpp"

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace certkeeper::cmd {

enum class Exit { Success = 0, Failure = 1, Usage = 2 };

/// Values are kept as text: the package that knows a value checks it, and names the flag in its error.
struct Flag {
  /// Without dashes.
  std::string_view name;
  std::variant<std::string*, std::vector<std::string>*, bool*> target;
  /// Stands for the value in the help.
  std::string_view placeholder;
  std::string_view help;
  /// A one-letter name, or 0.
  char letter = 0;
  /// The value when it is given without one, which makes a value optional.
  std::string_view implied;
  /// For completion: its usual values, between spaces.
  std::string_view choices;
  /// What separates several values of a list that are given at once.
  char delimiter = ',';
  /// Whether `CERTKEEPER_NAME` sets it too.
  bool inEnvironment = true;
};

struct FlagGroup {
  std::string_view title;
  std::vector<Flag> flags;
};
using FlagGroups = std::vector<FlagGroup>;

/// Accepted and left out of the help, so that one list of flags serves every command.
[[nodiscard]] inline FlagGroup ignored(FlagGroup group) { return {{}, std::move(group.flags)}; }

struct Description {
  std::string_view name;
  std::string_view summary;
  std::string_view examples;
};

class Command {
public:
  virtual ~Command() = default;
  [[nodiscard]] virtual Description describe() const = 0;
  /// They point into this command.
  [[nodiscard]] virtual FlagGroups flags() { return {}; }
  /// Its optional argument, if it takes any. It takes several if the target is a list.
  [[nodiscard]] virtual std::optional<Flag> argument() { return std::nullopt; }
  [[nodiscard]] virtual Exit run() = 0;
};
using Commands = std::vector<std::unique_ptr<Command>>;

/// Each prints the error, and gives its exit code.
[[nodiscard]] Exit usageError(const Error& error);
[[nodiscard]] Exit failure(const Error& error);

/// In the order of the help.
[[nodiscard]] Commands allCommands();

[[nodiscard]] std::unique_ptr<Command> runCommand();
[[nodiscard]] std::unique_ptr<Command> ensureCommand();
[[nodiscard]] std::unique_ptr<Command> operatorCommand();
[[nodiscard]] std::unique_ptr<Command> statusCommand();
[[nodiscard]] std::unique_ptr<Command> rotateCommand();
[[nodiscard]] std::unique_ptr<Command> doctorCommand();
[[nodiscard]] std::unique_ptr<Command> rbacCommand();
[[nodiscard]] std::unique_ptr<Command> completionCommand();
[[nodiscard]] std::unique_ptr<Command> versionCommand();

} // namespace certkeeper::cmd
