#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

// Kubernetes' rules for names. Each check quotes the text and says what it should look like.
namespace picket::sched {

inline constexpr std::size_t kLabelLengthMax = 63;
inline constexpr std::size_t kNameLengthMax = 253;
inline constexpr std::string_view kNameLetters = "bcdfghjklmnpqrstvwxz2456789";  // They spell no words.
inline constexpr const char* kDefaultName = "default";  // Of the namespace and the queue that always exist.

Result<> check_dns_label(std::string_view name);
Result<> check_dns_name(std::string_view name, std::size_t length_max = kNameLengthMax);
Result<> check_label_key(std::string_view key);
Result<> check_label_value(std::string_view value);

// A user's text, safe to print and cut short if it is long.
std::string in_quotes(std::string_view text);

}  // namespace picket::sched
