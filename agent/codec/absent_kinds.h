#pragma once

#include <optional>
#include <string>
#include <string_view>

// The kinds that Kubernetes or one of its add-ons has, and picket lacks.
namespace picket::agent {

// "picket has no KIND: " and what to use instead. Nothing for a kind that picket has, or that may be a
// misspelling of one.
std::optional<std::string> describe_absent_kind(std::string_view api_version, std::string_view name);
// The same for a word of the command line, such as `roles`.
std::optional<std::string> describe_absent_resource(std::string_view word);

}  // namespace picket::agent
