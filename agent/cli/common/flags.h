#pragma once

#include <CLI/App.hpp>

#include <functional>

#include "agent/cli/common/commands.h"
#include "base/text.h"
#include "base/time.h"

// Helpers that declare commands and flags with CLI11.
namespace picket::agent {

using Text = const std::string&;
using Take = std::function<Result<>(Text)>;
using Action = std::function<Result<int>(Client&)>;
// Adds a command, with one example on each line.
using AddVerb = std::function<CLI::App&(Text name, Text summary, Text examples, Action)>;

// Throws CLI11's own exception for bad usage, so that all such errors are reported alike.
[[noreturn]] void usage_error(Text message);

// An option whose every value goes to `take` as it was typed. Completion goes by `value_name` (completion.h).
CLI::Option* option(CLI::App& verb, Text name, Text value_name, Text help, Take take);

// Refuses an empty value, so that an unset variable in a script does not choose the default.
Take text_into(std::string& target);

void namespace_option(CLI::App& verb, sched::NamespaceName& name_space);
// -o, with the formats that the command has besides its table.
void format_option(CLI::App& verb, Format& format, const std::vector<Format>& choices);
// It also takes kubectl's =server, =client and =none.
void dry_run_flag(CLI::App& verb, bool& dry_run, Text help);

template <class T, class Parse>
Take parsed_into(T& target, Parse parse) {
  return [&target, parse = std::move(parse)](Text text) -> Result<> {
    target = PICKET_TRY(parse(text));
    return {};
  };
}

inline auto whole_number(std::int32_t least) {
  return [least](Text text) -> Result<std::int32_t> {
    const auto number = parse_integer<std::int32_t>(text);
    if (number && *number >= least) return *number;
    return fail(fmt::format("\"{}\" is not a whole number of at least {}", text, least));
  };
}

template <class T>
auto one_of(std::map<std::string, T> choices) {
  return [choices = std::move(choices)](Text text) -> Result<T> {
    if (choices.contains(text)) return choices.at(text);
    std::vector<std::string> known;
    known.reserve(choices.size());
    for (const auto& [name, value] : choices) known.push_back(name);
    return fail(fmt::format("\"{}\" is not one of {}", text, join(known, ", ")));
  };
}

Result<Duration> positive_duration(Text text);
Result<sched::NodeName> node_name(Text text);
Result<std::string> path(Text text);

}  // namespace picket::agent
