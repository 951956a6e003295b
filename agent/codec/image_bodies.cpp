#include "agent/codec/image_bodies.h"

#include <nlohmann/json.hpp>

#include "agent/codec/json.h"

namespace picket::agent {

std::string image_news_line(const ImageNews& news) {
  Json line = Json::object();
  if (!news.progress.empty()) line["progress"] = news.progress;
  if (!news.error.empty()) line["error"] = news.error;
  if (!news.images) return print_json(line) + '\n';
  line["items"] = Json::array();
  for (const auto& [entry, in_use, node, away, outdated] : *news.images) {
    Json owners = Json::array();
    for (const platform::ImageOwner& owner : entry.only_for) owners.push_back(owner.text);
    line["items"].push_back(object_of({{"name", entry.name.text},
                                       {"digest", entry.digest.text},
                                       {"size", entry.size.value},
                                       {"imported", entry.imported},
                                       {"inUse", in_use},
                                       {"onlyFor", owners},
                                       {"architecture", entry.architecture.text},
                                       {"node", node.text},
                                       {"away", away},
                                       {"outdated", outdated}}));
    if (!entry.index_digest.empty()) line["items"].back()["indexDigest"] = entry.index_digest.text;
  }
  return print_json(line) + '\n';
}

Result<ImageNews> read_image_news(std::string_view line) {
  try {
    const Json json = Json::parse(line);
    ImageNews news{json.value("progress", ""), json.value("error", "")};
    if (!json.contains("items")) return news;
    news.images.emplace();
    for (const Json& item : json.at("items")) {
      platform::ImageEntry entry{
          platform::ImageName(item.value("name", "")), platform::ImageDigest(item.value("digest", "")),
          platform::Bytes(item.at("size").get<std::int64_t>()), item.value("imported", false)};
      for (const Json& owner : item.at("onlyFor")) entry.only_for.emplace(owner.get<std::string>());
      entry.index_digest = platform::ImageDigest(item.value("indexDigest", ""));
      entry.architecture = platform::Architecture(item.value("architecture", ""));
      news.images->push_back({std::move(entry), item.value("inUse", false),
                              sched::NodeName(item.value("node", "")), item.value("away", false),
                              item.value("outdated", false)});
    }
    return news;
  } catch (const Json::exception& fault) {
    return fail(fmt::format("cannot read the agent's answer: {}", fault.what()));
  }
}

}  // namespace picket::agent
