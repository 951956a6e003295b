#include "platform/images/digest_lookup.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "base/text.h"
#include "platform/linux/programs.h"

namespace picket::platform {
namespace {

constexpr const char* kAcceptManifests =
    "Accept: application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json, "
    "application/vnd.docker.distribution.manifest.v2+json";

// A mirror, another location or a block is for skopeo to apply.
bool has_registry_rules(const Registry& registry) {
  const char* home = std::getenv("HOME");
  if (std::getenv("CONTAINERS_REGISTRIES_CONF") != nullptr) return true;
  std::vector<std::string> files;
  for (const std::string& folder :
       {std::string("/etc"), fmt::format("{}/.config", home != nullptr ? home : "")}) {
    files.push_back(folder + "/containers/registries.conf");
    std::error_code fault;
    for (std::filesystem::directory_iterator each(files.back() + ".d", fault), end; !fault && each != end;
         each.increment(fault))
      files.push_back(each->path());
  }
  const auto is_rule = [&](std::string_view line) {
    line = trim(line);
    return (line.starts_with("prefix") || line.starts_with("location") || line.starts_with("registries")) &&
           (line.find(registry.text) != line.npos || line.find('*') != line.npos);
  };
  return std::ranges::any_of(files, [&](const std::string& file) {
    const std::string text = read_file(file).value_or("");
    return std::ranges::any_of(split(text, '\n'), is_rule);
  });
}

struct ResponseHead {
  int status = 0;
  std::map<std::string, std::string> headers;  // Names are in lower case.
};

// A proxy's answer to CONNECT may come first.
ResponseHead parse_response_head(std::string_view text) {
  ResponseHead head;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("HTTP/")) {
      head = {parse_integer<int>(line.substr(line.find(' ') + 1, 3)).value_or(0)};
    } else if (const std::size_t colon = line.find(':'); colon != line.npos) {
      head.headers[lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
    }
  }
  return head;
}

// Of: Bearer realm="https://auth.example/token",service="example"
std::string challenge_parameter(std::string_view challenge, const std::string& name) {
  const std::size_t at = challenge.find(name + "=\"");
  if (at == challenge.npos) return {};
  challenge.remove_prefix(at + name.size() + 2);
  return std::string(challenge.substr(0, challenge.find('"')));
}

class HeadRequest {
 public:
  HeadRequest(const ImageReference& image, const RegistryAccess& access,
              const std::function<Result<std::string>(ToolCall)>& run)
      : image_(image), access_(access), run_(run) {}

  Result<ResponseHead> send(std::string_view scheme) {
    const std::string url =
        fmt::format("{}://{}/v2/{}/manifests/{}", scheme,
                    image_.registry.text == "docker.io" ? "registry-1.docker.io" : image_.registry.text,
                    image_.path, image_.digest.empty() ? image_.tag : image_.digest.text);
    const std::vector<std::string> words{"--head", "--header", kAcceptManifests, "--url", url};
    ResponseHead head = parse_response_head(PICKET_TRY(curl(words, "")));
    if (head.status != 401) return head;
    const Result<std::string> authorization = answer_challenge(head.headers["www-authenticate"]);
    if (!authorization || authorization->empty()) return head;
    return curl(words, *authorization).map(parse_response_head);
  }

 private:
  Result<std::string> answer_challenge(const std::string& challenge) {
    std::string basic = access_.login && !access_.login->auth.empty() ? "Basic " + access_.login->auth : "";
    if (!lower(challenge).starts_with("bearer")) return basic;
    const std::string body =
        PICKET_TRY(curl({"--fail", "--get", "--max-filesize", "65536", "--data-urlencode",
                         "service=" + challenge_parameter(challenge, "service"), "--data-urlencode",
                         fmt::format("scope=repository:{}:pull", image_.path), "--url",
                         challenge_parameter(challenge, "realm")},
                        basic));
    const nlohmann::json json = nlohmann::json::parse(body, nullptr, /*allow_exceptions=*/false);
    for (const char* key : {"token", "access_token"}) {
      if (json.contains(key) && json.at(key).is_string()) return "Bearer " + json.at(key).get<std::string>();
    }
    return "";
  }

  // The credentials go by standard input, since any user can read a command line.
  Result<std::string> curl(std::vector<std::string> words, const std::string& authorization) {
    if (authorization.find_first_of("\r\n") != std::string::npos) return fail("malformed credentials");
    const Fd input = PICKET_TRY(memory_file(authorization.empty() ? "" : "Authorization: " + authorization));
    words.insert(words.begin(), {"curl", "--disable", "--silent", "--globoff", "--max-time", "5", "--header",
                                 "@-", "--proto", access_.insecure ? "=https,http" : "=https"});
    if (access_.insecure) words.emplace_back("--insecure");
    // skopeo uses no proxy for these either.
    const std::string host = image_.registry.text.substr(0, image_.registry.text.find(':'));
    if (host == "localhost" || host.starts_with("127.")) words.insert(words.end(), {"--noproxy", host});
    return run_({.argv = std::move(words), .input = &input});
  }

  const ImageReference& image_;
  const RegistryAccess& access_;
  const std::function<Result<std::string>(ToolCall)>& run_;
};

}  // namespace

Result<std::optional<ImageDigest>> digest_by_head(const ImageReference& image, const RegistryAccess& access,
                                                  const std::function<Result<std::string>(ToolCall)>& run) {
  if (!find_program("curl") || has_registry_rules(image.registry)) return std::nullopt;
  HeadRequest request(image, access, run);
  Result<ResponseHead> head = request.send("https");
  if (!head && access.insecure) head = request.send("http");
  if (head && head->status == 429) return fail(kRateLimited);
  if (!head || head->status != 200) return std::nullopt;
  const Result<ImageDigest> digest = parse_digest(head->headers["docker-content-digest"]);
  return digest ? std::optional(*digest) : std::nullopt;
}

}  // namespace picket::platform
