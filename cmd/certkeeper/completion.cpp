#include "base/text.hpp"
#include "command_line.hpp"

#include <map>

namespace certkeeper::cmd {
namespace {

std::vector<Flag> shownFlags(Command& command) {
  LogFlags logFlags;
  auto groups = command.flags();
  groups.push_back(logFlags.group());
  std::vector<Flag> shown{{.name = "help", .target = static_cast<bool*>(nullptr), .help = "Print the help"}};
  for (const auto& [title, flags] : groups) {
    if (!title.empty()) {
      shown.insert(shown.end(), flags.begin(), flags.end());
    }
  }
  return shown;
}

std::string caseArm(std::string_view pattern, std::string_view candidates) {
  return fmt::format("    {}) candidates='{}' ;;\n", pattern, candidates);
}

/// Returns the arms of a shell `case` on `COMMAND PREVIOUS-WORD`. Each sets `candidates`; if that is empty, the shell
/// completes file names.
std::string caseArms(const Commands& commands) {
  std::string arms;
  std::vector<std::string> names;
  for (const auto& command : commands) {
    const auto& name = names.emplace_back(command->describe().name);
    std::vector<std::string> words = split(command->argument().value_or(Flag()).choices, ' ');
    std::map<std::string_view, std::vector<std::string>> patternsByChoices;
    for (const auto& flag : shownFlags(*command)) {
      words.push_back(fmt::format("--{}", flag.name));
      if (!flag.placeholder.empty()) {
        auto& patterns = patternsByChoices[flag.choices];
        patterns.push_back(fmt::format("'{} --{}'", name, flag.name));
        if (flag.letter != 0) {
          patterns.push_back(fmt::format("'{} -{}'", name, flag.letter));
        }
      }
    }
    for (const auto& [choices, patterns] : patternsByChoices) {
      arms += caseArm(join(patterns, " | "), choices);
    }
    arms += caseArm(fmt::format("'{} '*", name), join(words, " "));
  }
  return arms + caseArm("*", join(names, " "));
}

std::string bashScript(const Commands& commands) {
  return fmt::format(R"(_certkeeper() {{
  local candidates command=
  ((COMP_CWORD > 1)) && command=${{COMP_WORDS[1]}}
  case "$command ${{COMP_WORDS[COMP_CWORD - 1]}}" in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$candidates" -- "${{COMP_WORDS[COMP_CWORD]}}")
}}
complete -o default -F _certkeeper certkeeper kubectl-certkeeper
)",
                     caseArms(commands));
}

std::string zshScript(const Commands& commands) {
  return fmt::format(R"(#compdef certkeeper kubectl-certkeeper
_certkeeper() {{
  local candidates command=
  ((CURRENT > 2)) && command=${{words[2]}}
  case "$command ${{words[CURRENT - 1]}}" in
{}  esac
  compadd -- ${{=candidates}} || _files
}}
if [[ ${{funcstack[1]}} == _certkeeper ]]; then _certkeeper "$@"; else compdef _certkeeper certkeeper kubectl-certkeeper; fi
)",
                     caseArms(commands));
}

std::string fishLiteral(std::string_view text) {
  std::string literal = "'";
  for (const char c : text.substr(0, text.find('\n'))) {
    literal += c == '\'' || c == '\\' ? std::string{'\\', c} : std::string{c};
  }
  return literal + '\'';
}

std::string fishOption(const Flag& flag) {
  const auto names = fmt::format(" -l {}{}", flag.name, flag.letter == 0 ? "" : fmt::format(" -s {}", flag.letter));
  if (!flag.choices.empty()) {
    return fmt::format("{} -x -a '{}'", names, flag.choices);
  }
  return names + (flag.placeholder.empty() ? "" : " -r -F");
}

std::string fishScript(const Commands& commands) {
  std::string script;
  for (const auto& command : commands) {
    const auto description = command->describe();
    script += fmt::format("complete -c certkeeper -f -n __fish_use_subcommand -a {} -d {}\n", description.name,
                          fishLiteral(description.summary));
    const auto rule =
        fmt::format("complete -c certkeeper -n 'test (commandline -opc)[2..2] = {} 2>/dev/null'", description.name);
    script += fmt::format("{} -f -a '{}'\n", rule, command->argument().value_or(Flag()).choices);
    for (const auto& flag : shownFlags(*command)) {
      script += fmt::format("{}{} -d {}\n", rule, fishOption(flag), fishLiteral(flag.help));
    }
  }
  return script;
}

class CompletionCommand : public Command {
public:
  [[nodiscard]] Description describe() const override {
    return {"completion", "Print a completion script for bash, zsh or fish", "  source <(certkeeper completion bash)"};
  }

  std::optional<Flag> argument() override {
    return Flag{.name = "SHELL", .target = &shell_, .help = "bash, zsh or fish", .choices = "bash zsh fish"};
  }

  Exit run() override {
    for (const auto& [shell, script] :
         {std::pair("bash", &bashScript), std::pair("zsh", &zshScript), std::pair("fish", &fishScript)}) {
      if (shell_ == shell) {
        fmt::print("{}", script(allCommands()));
        return Exit::Success;
      }
    }
    return usageError(fail("completion: {} is not one of bash, zsh or fish", quote(shell_)));
  }

private:
  std::string shell_;
};

} // namespace

std::unique_ptr<Command> completionCommand() { return std::make_unique<CompletionCommand>(); }

} // namespace certkeeper::cmd
