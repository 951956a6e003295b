#include "platform/images/registry_auth.h"

#include <fnmatch.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/text.h"

namespace picket::platform {
namespace {

// A key may have a scheme, a version of the API, and the start of a repository's path. In its host, a
// wildcard stands for no more than one label.
bool key_covers(std::string_view key, const ImageReference& image) {
  if (const std::size_t scheme = key.find("://"); scheme != key.npos) key.remove_prefix(scheme + 3);
  std::string host(key.substr(0, key.find('/')));
  std::string_view path = key.substr(host.size());
  if (path.starts_with("/v1/") || path.starts_with("/v2/")) path.remove_prefix(3);
  if (path == "/v1" || path == "/v2") path = {};
  if (host == "index.docker.io" || host == "registry-1.docker.io") host = "docker.io";
  std::string registry = image.registry.text;
  for (std::string* name : {&host, &registry}) {
    std::ranges::replace(*name, '.', '/');
    if (const std::size_t port = name->find(':'); port != std::string::npos) name->insert(port, "/");
  }
  return fnmatch(host.c_str(), registry.c_str(), FNM_PATHNAME) == 0 && ('/' + image.path).starts_with(path);
}

}  // namespace

std::vector<RegistryLogin> logins_for(const ImageReference& image,
                                      const std::vector<std::string>& auth_files) {
  std::vector<RegistryLogin> logins;
  for (const std::string& text : auth_files) {
    const nlohmann::json auths = nlohmann::json::parse(text).at("auths");
    // A key sorts after those that it extends, so the most specific comes first.
    for (auto each = auths.rbegin(); each != auths.rend(); ++each) {
      RegistryLogin login{each->value("auth", ""), each->value("identitytoken", "")};
      if (key_covers(each.key(), image) && std::ranges::count(logins, login) == 0)
        logins.push_back(std::move(login));
    }
  }
  return logins;
}

std::string auth_file_of(const Registry& registry, const RegistryLogin& login) {
  nlohmann::json file;
  file["auths"][registry.text] = {{"auth", login.auth}, {"identitytoken", login.identity_token}};
  return file.dump();
}

}  // namespace picket::platform
