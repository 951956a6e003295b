#pragma once

#include <map>
#include <string>
#include <vector>

#include "sched/model/objects/node.h"
#include "sched/state/pod_requirements.h"

namespace picket::sched {

// Which nodes have which images, so that placement can prefer them.
class ImageIndex {
 public:
  // Either may be null.
  void follow(const Node* before, const Node* after);

  // How many of the images the node would have to fetch, of those that some node has. An import that has been
  // replaced elsewhere counts as missing.
  [[nodiscard]] std::int64_t count_missing(const NodeName& node, const std::vector<Image>& images,
                                           const std::vector<Image>& host_images) const;

 private:
  struct Copy {
    std::string architecture;
    WallTime imported_at;  // Zero for a pulled image.
  };
  struct Holders {
    std::map<NodeName, Copy> nodes;
    std::map<std::string, WallTime> latest_import;  // By architecture.
  };
  using Versions = std::map<std::string, Holders, std::less<>>;  // By ":tag" or "@digest".

  void count(const Node& node, bool add);

  std::map<std::string, Versions> repositories_;
};

}  // namespace picket::sched
