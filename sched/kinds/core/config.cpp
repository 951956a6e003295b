#include <algorithm>

#include "sched/validation/kinds.h"

namespace picket::sched {
namespace {

std::size_t size_of(const std::string& text) { return text.size(); }
std::size_t size_of(const Blob& blob) { return blob.text.size(); }

// Adds to `bytes`.
Verdict<> check_entries(const auto& entries, const Field& at, std::size_t& bytes) {
  for (const auto& [key, value] : entries) {
    PICKET_TRY(at[key].check(check_config_key(key)));
    bytes += size_of(value);
  }
  if (bytes <= kConfigBytesMax) return {};
  return at.invalid(fmt::format("must have at most {} bytes in all", kConfigBytesMax));
}

}  // namespace

// A key becomes a file's name.
Result<> check_config_key(std::string_view key) {
  const auto is_allowed = [](unsigned char c) {
    return (c < 0x80 && std::isalnum(c) != 0) || c == '-' || c == '_' || c == '.';
  };
  if (!key.empty() && key.size() <= kNameLengthMax && std::ranges::all_of(key, is_allowed) && key != "." &&
      !key.starts_with("..")) {
    return {};
  }
  return fail(fmt::format("a key is 1 to {} letters, digits, '-', '_' and '.', and does not start with '..'",
                          kNameLengthMax));
}

Verdict<> normalize_kind(ConfigMap& map) {
  std::size_t bytes = 0;
  PICKET_TRY(check_entries(map.data, Field{"data"}, bytes));
  for (const auto& [key, value] : map.binary_data) {
    if (map.data.contains(key)) return Field{"binaryData"}[key].invalid("data has this key too");
  }
  return check_entries(map.binary_data, Field{"binaryData"}, bytes);
}

Verdict<> normalize_kind(Secret& secret) {
  if (secret.type.empty()) secret.type = "Opaque";
  PICKET_TRY(Field{"type"}.check(check_no_nul(secret.type)));
  std::size_t bytes = 0;
  PICKET_TRY(check_entries(secret.string_data, Field{"stringData"}, bytes));
  for (const auto& [key, value] : secret.string_data) secret.data[key] = Blob(value);
  secret.string_data.clear();
  bytes = 0;
  return check_entries(secret.data, Field{"data"}, bytes);
}

}  // namespace picket::sched
