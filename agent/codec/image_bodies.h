#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platform/images/formats.h"
#include "sched/model/values/metadata.h"

namespace picket::agent {

// One name on one node.
struct ImageItem {
  platform::ImageEntry entry;
  bool in_use = false;
  sched::NodeName node;
  bool away = false;      // The node did not answer, so this is what the leader last heard.
  bool outdated = false;  // Another listed node has a later import or pull of the name.
};

// A line of what /images answers. One part is set.
struct ImageNews {
  std::string progress;
  std::string error;
  std::optional<std::vector<ImageItem>> images;
};

std::string image_news_line(const ImageNews& news);
Result<ImageNews> read_image_news(std::string_view line);

}  // namespace picket::agent
