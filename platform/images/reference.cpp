#include "platform/images/reference.h"

#include <algorithm>

#include "base/text.h"

namespace picket::platform {
namespace {

constexpr std::string_view kHub = "docker.io";
constexpr std::size_t kRepositoryMax = 255;
constexpr std::size_t kTagMax = 128;

bool is_lower_or_digit(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }
bool is_letter_or_digit(char c) { return is_lower_or_digit(c) || (c >= 'A' && c <= 'Z'); }

bool is_made_of(std::string_view text, bool (*is_plain)(char), std::string_view marks) {
  return !text.empty() &&
         std::ranges::all_of(text, [&](char c) { return is_plain(c) || marks.find(c) != marks.npos; });
}

bool is_path_part(std::string_view part) {
  return is_made_of(part, is_lower_or_digit, "._-") && is_lower_or_digit(part.front()) &&
         is_lower_or_digit(part.back());
}

Result<ImageReference> parse_parts(std::string_view text) {
  ImageReference reference{Registry(kHub)};
  if (const std::size_t at = text.find('@'); at != text.npos) {
    reference.digest = PICKET_TRY(parse_digest(text.substr(at + 1)));
    text = text.substr(0, at);
  }
  const std::string_view first = text.substr(0, text.find('/'));
  if (first != text && (first == "localhost" || first.find_first_of(".:") != first.npos)) {
    reference.registry = PICKET_TRY(parse_registry(first));
    text.remove_prefix(first.size() + 1);
  }
  const std::size_t colon = text.find(':');
  const std::string_view tag = colon == text.npos ? "latest" : text.substr(colon + 1);
  if (!is_made_of(tag, is_letter_or_digit, "._-") || tag[0] == '.' || tag[0] == '-' || tag.size() > kTagMax)
    return fail("a tag is 1 to 128 letters, digits, '_', '.' and '-'");
  if (reference.digest.empty()) reference.tag = tag;
  text = text.substr(0, colon);
  if (text.empty() || !std::ranges::all_of(split(text, '/'), is_path_part))
    return fail("a repository is lower-case letters and digits, with '.', '_', '-' or '/' between them");
  const bool official = reference.registry.text == kHub && text.find('/') == text.npos;
  reference.path = fmt::format("{}{}", official ? "library/" : "", text);
  if (reference.repository().size() > kRepositoryMax) return fail("a repository has at most 255 characters");
  return reference;
}

}  // namespace

Result<ImageReference> ImageReference::parse(std::string_view text) {
  return parse_parts(text).map_error([&](const Error& error) {
    return Error{fmt::format("\"{}\" is not the name of an image: {}", text, error.message), EINVAL};
  });
}

ImageName ImageReference::name() const {
  return ImageName(digest.empty() ? fmt::format("{}:{}", repository(), tag)
                                  : fmt::format("{}@{}", repository(), digest));
}

Result<Registry> parse_registry(std::string_view text) {
  const std::string_view host = text.substr(0, text.find(':'));
  if (!is_made_of(host, is_letter_or_digit, ".-") || !is_letter_or_digit(host.front()) ||
      (host != text && !parse_integer<std::uint16_t>(text.substr(host.size() + 1)))) {
    return fail(fmt::format("a registry is HOST or HOST:PORT, and \"{}\" is neither", text));
  }
  return Registry(text == "index.docker.io" ? kHub : text);
}

Result<ImageDigest> parse_digest(std::string_view text) {
  constexpr std::string_view kPrefix = "sha256:";
  constexpr std::size_t kDigits = 64;
  if (!text.starts_with(kPrefix) || text.size() != kPrefix.size() + kDigits ||
      text.find_first_not_of("0123456789abcdef", kPrefix.size()) != text.npos) {
    return fail("a digest is sha256: and 64 hexadecimal digits");
  }
  return ImageDigest(text);
}

}  // namespace picket::platform
