#pragma once

#include <CLI/App.hpp>

#include <string>

// Completion for bash. The script holds no list: at each Tab it asks the program, which reads the commands'
// declarations. What may stand in a place follows from the name that --help gives it: a kind's name, as in
// NODE, stands for its live objects, PATH, FILE and DIR for files, and lower-case words for themselves.
namespace picket::agent {

// The script calls `picket __complete LINE WORD`, with the line up to the cursor and the end of it that bash
// will replace. It gets a candidate on each line, or a failure where a file's name belongs.
inline constexpr const char* kCompleteVerb = "__complete";

std::string bash_completion_script();
int complete_line(const CLI::App& root, std::string socket, const std::string& line, const std::string& word);

}  // namespace picket::agent
