#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Where programs are looked for, and how words are passed to them.
namespace picket::platform {

constexpr std::string_view kDefaultPathVariable =
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
constexpr std::string_view kDefaultPath = kDefaultPathVariable.substr(kDefaultPathVariable.find('/'));

// This process's PATH, or else the default.
std::string_view own_search_path();
// Relative directories are passed over.
std::optional<std::string> find_program(std::string_view name,
                                        std::string_view search_path = own_search_path());
// As exec takes them, with a null at the end. They point into `texts`.
std::vector<char*> pointers_to(const std::vector<std::string>& texts);

}  // namespace picket::platform
