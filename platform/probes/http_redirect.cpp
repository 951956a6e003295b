#include "platform/probes/http_redirect.h"

#include <fmt/core.h>
#include <http_parser.h>

#include <filesystem>

#include "base/text.h"

namespace picket::platform {
namespace {

// RFC 3986, section 5.2.
std::string resolve_target(std::string_view base, std::string_view reference) {
  const std::size_t query = std::min(reference.find('?'), reference.size());
  std::string path(base.substr(0, base.find('?')));
  if (query > 0) {
    path.erase(reference.starts_with('/') ? 0 : path.rfind('/') + 1);
    path += reference.substr(0, query);
    if (path.find("/.") != std::string::npos) path = std::filesystem::path(path).lexically_normal();
  }
  return http_target(path.append(reference.substr(query)));
}

}  // namespace

std::string http_target(std::string_view path) {
  std::string target = path.starts_with('/') ? "" : "/";
  for (const char each : path.substr(0, path.find('#'))) {
    const auto byte = static_cast<unsigned char>(each);
    target += byte > ' ' && byte < 0x7F ? std::string(1, each) : fmt::format("%{:02X}", byte);
  }
  return target;
}

Result<std::optional<Connect>> follow_redirect(Connect from, std::string_view location) {
  HttpGet& request = from.request.value();
  location = trim(location.substr(0, location.find('#')));
  const char* own_scheme = from.tls ? "https:" : "http:";
  const std::string url = (location.starts_with("//") ? own_scheme : "") + std::string(location);
  const std::size_t scheme_end = url.find_first_of(":/?");
  if (scheme_end == std::string::npos || url[scheme_end] != ':') {
    request.target = resolve_target(request.target, url);
    return from;
  }
  const std::size_t path_at = std::min(url.find_first_of("/?", scheme_end + 3), url.size());
  http_parser_url parts{};
  if (http_parser_parse_url(url.data(), path_at, 0, &parts) != 0)
    return fail("a redirect has a malformed URL");
  if (lower(url.substr(parts.field_data[UF_HOST].off, parts.field_data[UF_HOST].len)) != from.address)
    return std::nullopt;
  from.tls = lower(url.substr(0, scheme_end)) == "https";
  const std::uint16_t usual_port = from.tls ? 443 : 80;
  from.port = PortNumber(parts.port != 0 ? parts.port : usual_port);
  request.host.clear();
  request.target = resolve_target("/", url.substr(path_at));
  return from;
}

}  // namespace picket::platform
