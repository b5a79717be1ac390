#include "command_line.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "build_info.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <cstdlib>

namespace certkeeper::cmd {
namespace {

constexpr auto summary =
    "Issues and renews the CA and TLS certificate of a Kubernetes webhook, and keeps its caBundle up to date.";
constexpr auto footer = R"(Examples:
  certkeeper run --service my-webhook --inject validatingwebhookconfiguration/my-webhook
  certkeeper run --help

Most flags can be set in the environment too: CERTKEEPER_TLS_SECRET for --tls-secret.
Exit codes: 0 success, 1 failure, 2 wrong usage.)";

/// CLI11 would show a flag with an optional value as `--adopt{all}`.
class HelpFormatter : public CLI::Formatter {
public:
  std::string make_option_name(const CLI::Option* option, bool positional) const override {
    auto name = Formatter::make_option_name(option, positional);
    name.erase(std::min(name.find('{'), name.size()));
    return name;
  }
};

CLI::Option* declare(CLI::App& app, const Flag& flag) {
  const auto names =
      flag.letter == 0 ? fmt::format("--{}", flag.name) : fmt::format("-{},--{}", flag.letter, flag.name);
  const std::string help(flag.help);
  if (auto* const* toggle = std::get_if<bool*>(&flag.target)) {
    return app.add_flag(names, **toggle, help);
  }
  if (auto* const* list = std::get_if<std::vector<std::string>*>(&flag.target)) {
    return app.add_option(names, **list, help)
        ->delimiter(flag.delimiter)
        ->allow_extra_args(false)
        ->type_name(std::string(flag.placeholder));
  }
  auto& text = *std::get<std::string*>(flag.target);
  if (!flag.implied.empty()) {
    return app.add_flag(fmt::format("{}{{{}}}", names, flag.implied), text, help)->take_last();
  }
  return app.add_option(names, text, help)->take_last()->type_name(std::string(flag.placeholder));
}

Result<> readEnvironment(const Flag& flag) {
  auto name = fmt::format("CERTKEEPER_{}", flag.name);
  std::ranges::transform(name, name.begin(),
                         [](unsigned char c) { return static_cast<char>(c == '-' ? '_' : std::toupper(c)); });
  const char* set = std::getenv(name.c_str());
  const auto value = trim(set == nullptr ? "" : set);
  if (value.empty() || !flag.inEnvironment) {
    return {};
  }
  if (auto* const* toggle = std::get_if<bool*>(&flag.target)) {
    const auto word = lowerCase(value);
    **toggle = word == "true" || word == "1" || word == "yes";
    if (!**toggle && word != "false" && word != "0" && word != "no") {
      return fail("{} (for --{}): {} is neither true nor false", name, flag.name, quote(value));
    }
  } else if (auto* const* list = std::get_if<std::vector<std::string>*>(&flag.target)) {
    **list = split(value, flag.delimiter);
  } else {
    *std::get<std::string*>(flag.target) = value;
  }
  return {};
}

/// The command that the user named, and its flags.
struct Subcommand {
  Command* command = nullptr;
  std::vector<std::pair<Flag, CLI::Option*>> options;
};

Subcommand declareFlags(CLI::App& parser, Command& command, LogFlags& logFlags) {
  Subcommand declared{&command};
  auto groups = command.flags();
  groups.push_back(logFlags.group());
  for (const auto& [title, flags] : groups) {
    for (const auto& flag : flags) {
      declared.options.emplace_back(flag, declare(parser, flag)->group(std::string(title)));
    }
  }
  if (const auto argument = command.argument()) {
    const auto add = [&](auto* target) {
      parser.add_option(std::string(argument->name), *target, std::string(argument->help))->type_name("");
    };
    if (auto* const* list = std::get_if<std::vector<std::string>*>(&argument->target)) {
      add(*list);
    } else {
      add(std::get<std::string*>(argument->target));
    }
  }
  return declared;
}

/// CLI11's own message lists the unexpected words in reverse order.
Error explainExtras(const CLI::App& app) {
  const auto words = join(app.remaining(true), " ");
  const auto chosen = app.get_subcommands();
  if (chosen.empty()) {
    return fail("{} is not a command", quote(words));
  }
  if (!app.remaining().empty()) {
    return fail("{} must come after the command {}", quote(join(app.remaining(), " ")), chosen.front()->get_name());
  }
  return fail("{} does not take {}{}", chosen.front()->get_name(), quote(words),
              words == "tls" || words == "all" ? "; for --adopt, write --adopt=" + words : "");
}

Exit run(const Subcommand& chosen, const LogFlags& logFlags) {
  for (const auto& [flag, option] : chosen.options) {
    if (const auto read = option->count() == 0 ? readEnvironment(flag) : Result<>(); !read) {
      return usageError(read.error());
    }
  }
  const auto applied = logFlags.apply();
  return applied ? chosen.command->run() : usageError(applied.error());
}

} // namespace

FlagGroup LogFlags::group() {
  return {"Logging",
          {{.name = "log-level",
            .target = &level,
            .placeholder = "LEVEL",
            .help = "debug, info, warn or error (default info)",
            .choices = "debug info warn error"},
           {.name = "log-format",
            .target = &format,
            .placeholder = "FORMAT",
            .help = "text or json (default text)",
            .choices = "text json"}}};
}

Result<> LogFlags::apply() const {
  const auto parsed = level.empty() ? log::Level::Info : log::parseLevel(level);
  if (!parsed) {
    return fail("--log-level: {} is not one of debug, info, warn or error", quote(level));
  }
  const auto style = lowerCase(format);
  if (!style.empty() && style != "text" && style != "json") {
    return fail("--log-format: {} is neither text nor json", quote(format));
  }
  log::setLevel(*parsed);
  log::setFormat(style == "json" ? log::Format::Json : log::Format::Text);
  return {};
}

Exit dispatch(const Commands& commands, int argc, const char* const* argv) {
  CLI::App app(summary, "certkeeper");
  app.footer(footer);
  app.require_subcommand(0, 1);
  app.set_version_flag("--version", fmt::format("certkeeper {}", version()), "Print the version");
  app.formatter(std::make_shared<HelpFormatter>());
  app.get_formatter()->column_width(34);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  LogFlags logFlags;
  Subcommand chosen;
  for (const auto& each : commands) {
    const auto description = each->describe();
    auto* parser = app.add_subcommand(std::string(description.name), std::string(description.summary));
    parser->group("Commands")->footer(fmt::format("Examples:\n{}", description.examples));
    // Declaring the flags of every command would take a tenth of the time to a first certificate.
    parser->preparse_callback(
        [&, parser, command = each.get()](std::size_t) { chosen = declareFlags(*parser, *command, logFlags); });
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return static_cast<Exit>(app.exit(request));
  } catch (const CLI::ExtrasError&) {
    return usageError(explainExtras(app));
  } catch (const CLI::ParseError& error) {
    return usageError(Error{error.what()});
  }
  if (chosen.command == nullptr) {
    std::cerr << app.help();
    return Exit::Usage;
  }
  return run(chosen, logFlags);
}

} // namespace certkeeper::cmd
