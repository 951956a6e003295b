#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platform/images/image_store.h"

namespace picket::agent {

// A line of what /images answers. One part is set.
struct ImageNews {
  std::string progress;
  std::string error;
  std::optional<std::vector<platform::ListedImage>> images;
};

std::string image_news_line(const ImageNews& news);
Result<ImageNews> read_image_news(std::string_view line);

}  // namespace picket::agent
