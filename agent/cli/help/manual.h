#pragma once

#include <CLI/App.hpp>

#include <string>
#include <vector>

// The help and the man page, generated from the commands' declarations.
namespace picket::agent {

// Of the program, or of one command.
std::string help_text(const CLI::App& app);
// picket(1), in roff.
std::string man_page(const CLI::App& root);

// Why the words that `root` has just parsed are bad usage, with the likely fix.
std::string explain_usage_error(const CLI::App& root, const CLI::ParseError& error);

std::vector<const CLI::App*> verbs_of(const CLI::App& root);
// Each with its two dashes.
std::vector<std::string> long_flags_of(const CLI::App& app);

}  // namespace picket::agent
