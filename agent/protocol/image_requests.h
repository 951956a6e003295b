#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/protocol/member.h"
#include "platform/spec/image_blob.h"
#include "sched/model/objects/node_image.h"

// How nodes find and share each other's images.
namespace picket::agent {

struct ImagePull {
  sched::ImageName name;
  platform::Architecture architecture;
  platform::PullStage stage = platform::PullStage::kNone;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.name);
    visit.internal(2, self.architecture);
    visit.internal(3, self.stage);
  }
};

// All of a node's pulls from registries. The leader goes by these until the node's session ends.
struct ImagePulls {
  std::vector<ImagePull> pulls;

  static void fields(auto& self, auto& visit) { visit.internal(1, self.pulls); }
};

struct ImageHolder {
  sched::NodeName node;
  MemberId member;
  std::optional<Address> address;
  bool attached = false;  // It has a session with the leader.
  std::vector<sched::NodeImage> images;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.node);
    visit.internal(2, self.member);
    visit.internal(3, self.address);
    visit.internal(4, self.attached);
    visit.internal(5, self.images);
  }
};

struct HoldersResponse {
  std::vector<ImageHolder> holders;
  sched::NodeName downloader;  // These two are as in platform::PeerImages.
  sched::NodeName puller;

  static void fields(auto& self, auto& visit) {
    visit.internal(70, self.holders);
    visit.internal(71, self.downloader);
    visit.internal(72, self.puller);
  }
};

// Finds the images of other nodes than the asker's that have this name or this digest.
struct FindImage {
  using Response = HoldersResponse;

  sched::ImageName name;  // In full. Empty for every image.
  sched::ImageDigest digest;
  platform::Architecture architecture;  // Of the pulls that count.

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.name);
    visit.internal(2, self.digest);
    visit.internal(3, self.architecture);
  }
};

struct NodeImagesResponse {
  std::vector<sched::NodeImage> images;
  std::vector<sched::ImageDigest> in_use;
  std::string bytes;  // For a `read`, which gets nothing else.

  static void fields(auto& self, auto& visit) {
    visit.internal(73, self.images);
    visit.internal(74, self.in_use);
    visit.internal(75, self.bytes);
  }
};

// Lists a node's images, after removing a name if one is given. Or it reads the start of a range, for a node
// that cannot connect to this one.
struct CallImages {
  using Response = NodeImagesResponse;

  sched::NodeName node;
  sched::ImageName remove;
  std::optional<platform::BlobRange> read;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.node);
    visit.internal(2, self.remove);
    visit.internal(3, self.read);
  }
};

}  // namespace picket::agent
