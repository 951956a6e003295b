#include "agent/protocol/join_token.h"

#include <fmt/core.h>

#include "base/text.h"

namespace picket::agent {
namespace {

constexpr std::string_view kPrefix = "picket1";

bool is_hex(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

Result<JoinToken> JoinToken::parse(std::string_view text) {
  const auto malformed = fail("not a whole join token: `picket token` prints one, on any node of the mesh");
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const auto halves = split(trim(text), '@');
  if (halves.size() != 2) return malformed;
  const auto parts = split(halves[0], '.');
  const Result<Address> address = Address::parse(halves[1]);
  if (!address || parts.size() != 3 || parts[0] != kPrefix || !is_hex(parts[1], 64) ||
      !is_hex(parts[2], 32)) {
    return malformed;
  }
  return JoinToken{Fingerprint(parts[1]), JoinSecret(parts[2]), *address};
}

std::string_view find_join_secret(std::string_view text) {
  for (std::size_t at = text.find(kPrefix); at != std::string_view::npos; at = text.find(kPrefix, at + 1)) {
    const auto parts = split(text.substr(at), '.');
    if (parts.size() >= 3 && is_hex(parts[1], 64) && is_hex(parts[2].substr(0, 32), 32))
      return parts[2].substr(0, 32);
  }
  return {};
}

std::string JoinToken::text() const {
  return fmt::format("{}.{}.{}@{}", kPrefix, cluster, secret, address.text());
}

}  // namespace picket::agent
