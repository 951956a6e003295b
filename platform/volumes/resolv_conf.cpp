#include "platform/volumes/resolv_conf.h"

#include <algorithm>
#include <sstream>
#include <utility>

#include "base/text.h"

namespace picket::platform {
namespace {

constexpr std::size_t kMaxNameservers = 3;  // libc ignores the rest.

Resolver parse_resolv_conf(std::string_view text) {
  Resolver resolver;
  for (const std::string_view line : split(text, '\n')) {
    std::istringstream words{std::string(line.substr(0, line.find_first_of("#;")))};
    std::string key;
    words >> key;
    const bool is_search = key == "search" || key == "domain";
    if (is_search) resolver.searches.clear();  // The last such line counts.
    for (std::string word; words >> word;) {
      if (key == "nameserver") resolver.nameservers.push_back(word);
      if (is_search && word != ".") resolver.searches.push_back(word);
      if (key == "options") resolver.options.push_back(word);
    }
  }
  return resolver;
}

void append_missing(std::vector<std::string>& list, const std::vector<std::string>& more) {
  for (const std::string& each : more) {
    if (std::ranges::count(list, each) == 0) list.push_back(each);
  }
}

}  // namespace

std::string resolv_conf_of(const Resolver& pod, std::string_view nodes_file) {
  Resolver merged = parse_resolv_conf(pod.extends_nodes ? nodes_file : "");
  if (!pod.name_server.empty()) merged.nameservers = {pod.name_server};
  const std::vector<std::string> nodes_searches = std::exchange(merged.searches, pod.first_searches);
  append_missing(merged.searches, nodes_searches);
  // Under Kubernetes one server comes before the pod's, so the node's later ones give way.
  while (merged.nameservers.size() > 1 &&
         merged.nameservers.size() + pod.nameservers.size() > kMaxNameservers)
    merged.nameservers.pop_back();
  append_missing(merged.nameservers, pod.nameservers);
  merged.nameservers.resize(std::min(merged.nameservers.size(), kMaxNameservers));
  append_missing(merged.searches, pod.searches);
  const auto name_in = [](std::string_view option) { return option.substr(0, option.find(':')); };
  for (const std::string& option : pod.options) {
    std::erase_if(merged.options, [&](const std::string& each) { return name_in(each) == name_in(option); });
    merged.options.push_back(option);
  }

  std::string text;
  if (!merged.searches.empty()) text += "search " + join(merged.searches, " ") + '\n';
  for (const std::string& server : merged.nameservers) text += "nameserver " + server + '\n';
  if (!merged.options.empty()) text += "options " + join(merged.options, " ") + '\n';
  return text;
}

}  // namespace picket::platform
