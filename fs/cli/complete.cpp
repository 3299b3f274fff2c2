// Shell completion.

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include "core/table/catalog/source_names.h"
#include "fs/cli/command.h"
#include "views/path/names.h"
#include "views/tree/completion.h"

namespace parquetfs::fs {
namespace {

constexpr unsigned kPatienceSeconds = 2;

/// Empty where the shell should offer file names.
using Offers = std::optional<std::vector<views::Completion>>;

/// Less those that do not fit, and those that would break the line or drive the terminal.
std::vector<views::Completion> fitting(std::vector<views::Completion> offers, std::string_view typed) {
  const auto is_control = [](unsigned char c) { return c < ' ' || c == '\x7f'; };
  std::erase_if(offers, [&](const views::Completion& offer) {
    return !offer.word.starts_with(typed) || std::ranges::any_of(offer.word, is_control);
  });
  return offers;
}

std::string value_of(const CommandSpec& command, std::string_view option) {
  const auto found = std::ranges::find(command.options, option, &OptionSpec::name);
  return found != command.options.end() ? found->value : option == "-o" ? "OPTIONS" : "";
}

Offers offer_values(std::string_view form, const std::string& before) {
  if (form == "FILE" && before.empty()) return std::nullopt;
  std::vector<views::Completion> offers;
  if (form.find('|') == std::string_view::npos) return offers;
  for (const std::string_view value : split(form.substr(0, form.find('[')), "|")) {
    offers.push_back({before + std::string(value), true});
  }
  return offers;
}

Offers offer_options(const CommandSpec& command, const std::string& typed) {
  if (const size_t equals = typed.find('='); equals != std::string::npos) {
    return offer_values(value_of(command, typed.substr(0, equals)), typed.substr(0, equals + 1));
  }
  std::vector<views::Completion> offers;
  offers.reserve(command.options.size());
  for (const OptionSpec& option : command.options) offers.push_back({option.name, true});
  return offers;
}

/// The line is parsed for real, since options such as `--schema` and `--endpoint-url` decide what the columns are.
Offers offer_paths(std::vector<std::string> words, const std::string& typed) {
  const char* home = std::getenv("HOME");
  for (std::string& word : words) {
    if (word == "--help" || word == "-h" || word == "--version") return std::nullopt;
    if (home != nullptr && word.starts_with("~/")) word.replace(0, 1, home);
  }
  words.emplace_back(".");
  const Command command = parse_command_line(words);
  if (command.target.empty()) return std::nullopt;
  Runtime runtime(table::options_for(command.sources, command.read));
  const IoContext io(runtime);
  if (Offers values = views::complete_value(io, command.sources, typed)) return values;
  std::vector<views::Completion> offers = fitting(views::complete_path(io, command.sources, typed), typed);
  const bool may_be_source = offers.empty() && command.run == run_cat;
  return may_be_source ? Offers() : offers;
}

Offers offer(const std::vector<std::string>& words, const std::string& typed) {
  const std::vector<CommandSpec> commands = describe_commands();
  if (words.empty()) {
    std::vector<views::Completion> offers{{"--help", true}, {"--version", true}};
    for (const CommandSpec& command : commands) offers.push_back({command.name, true});
    return offers;
  }
  const auto command = std::ranges::find(commands, words.front(), &CommandSpec::name);
  if (command == commands.end()) return std::vector<views::Completion>();
  if (std::ranges::count(words, "--") == 0) {
    if (const std::string form = value_of(*command, words.back()); !form.empty()) return offer_values(form, "");
    if (typed.starts_with('-')) return offer_options(*command, typed);
  }
  if (command->name != "cat" && command->name != "ls") return std::nullopt;
  try {
    return offer_paths(words, typed);
  } catch (const std::exception&) {
    return std::nullopt;  // No source is named yet, or it cannot be read.
  }
}

}  // namespace

void run_complete(std::vector<std::string> words) {
  std::signal(SIGALRM, [](int /*signal*/) { std::_Exit(kExitDone); });
  alarm(kPatienceSeconds);
  configure_log({.level = LogLevel::kOff});
  if (words.empty()) words.emplace_back();
  const std::string typed = std::move(words.back());
  words.pop_back();

  const Offers offers = offer(words, typed);
  std::string lines = offers ? "words\n" : "files\n";
  for (const views::Completion& it : fitting(offers.value_or(std::vector<views::Completion>()), typed)) {
    lines.append(it.word).append(it.is_finished ? "\t\n" : "\n");
  }
  alarm(0);
  std::fputs(lines.c_str(), stdout);
  std::fflush(stdout);
  std::_Exit(kExitDone);
}

}  // namespace parquetfs::fs
