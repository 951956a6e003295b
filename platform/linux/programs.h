#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Searches PATH, and builds the arguments of exec.
namespace picket::platform {

constexpr std::string_view kDefaultPathVariable =
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
constexpr std::string_view kDefaultPath = kDefaultPathVariable.substr(kDefaultPathVariable.find('/'));

// This process's PATH, or else the default.
std::string_view own_search_path();
// Relative directories are passed over.
std::optional<std::string> find_program(std::string_view name,
                                        std::string_view search_path = own_search_path());
// A null-terminated array for exec, which points into `texts`.
std::vector<char*> pointers_to(const std::vector<std::string>& texts);

}  // namespace picket::platform
