#pragma once

#include <CLI/App.hpp>

#include <string>

// Completion for bash. At each Tab the script asks the program, which reads the commands' declarations. The
// candidates for a value follow from its name in --help: a kind, such as NODE, completes to live objects;
// PATH, FILE and DIR to files; and lower-case words to themselves.
namespace picket::agent {

// The script calls `picket __complete LINE WORD`, with the line up to the cursor and the word that bash will
// replace. The program prints one candidate on each line, or fails where bash should complete a file's name.
inline constexpr const char* kCompleteVerb = "__complete";

std::string bash_completion_script();
int complete_line(const CLI::App& root, std::string socket, const std::string& line, const std::string& word);

}  // namespace picket::agent
