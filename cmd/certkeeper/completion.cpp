#include "base/text.hpp"
#include "command_line.hpp"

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

/// The arms of a shell's `case` on the command, which set `candidates`.
std::string caseArms(const Commands& commands) {
  std::string arms;
  std::vector<std::string> names;
  for (const auto& command : commands) {
    std::vector<std::string> words = split(command->argument().value_or(Flag()).placeholder, '|');
    for (const auto& flag : shownFlags(*command)) {
      words.push_back(fmt::format("--{}", flag.name));
    }
    names.emplace_back(command->describe().name);
    arms += fmt::format("    {}) candidates='{}' ;;\n", names.back(), join(words, " "));
  }
  return arms + fmt::format("    *) candidates='{}' ;;\n", join(names, " "));
}

std::string bashScript(const Commands& commands) {
  return fmt::format(R"(_certkeeper() {{
  local candidates command=
  ((COMP_CWORD > 1)) && command=${{COMP_WORDS[1]}}
  case $command in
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
  case $command in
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

std::string fishScript(const Commands& commands) {
  std::string script;
  for (const auto& command : commands) {
    const auto description = command->describe();
    script += fmt::format("complete -c certkeeper -f -n __fish_use_subcommand -a {} -d {}\n", description.name,
                          fishLiteral(description.summary));
    for (const auto& flag : shownFlags(*command)) {
      script += fmt::format("complete -c certkeeper -n '__fish_seen_subcommand_from {}' -l {}{} -d {}\n",
                            description.name, flag.name, flag.placeholder.empty() ? "" : " -r", fishLiteral(flag.help));
    }
  }
  return script;
}

class CompletionCommand : public Command {
public:
  [[nodiscard]] Description describe() const override {
    return {"completion", "Print a completion script for bash, zsh or fish", "  source <(certkeeper completion bash)"};
  }

  std::optional<Flag> argument() override { return Flag{"SHELL", &shell_, "bash|zsh|fish", "bash, zsh or fish"}; }

  Exit run() override {
    for (const auto& [shell, script] :
         {std::pair("bash", &bashScript), std::pair("zsh", &zshScript), std::pair("fish", &fishScript)}) {
      if (shell_ == shell) {
        fmt::print("{}", script(allCommands()));
        return Exit::Success;
      }
    }
    return usageError(fail("completion: {} is none of bash, zsh and fish", quote(shell_)));
  }

private:
  std::string shell_;
};

} // namespace

std::unique_ptr<Command> completionCommand() { return std::make_unique<CompletionCommand>(); }

} // namespace certkeeper::cmd
