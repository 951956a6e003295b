#pragma once

#include <string>
#include <vector>

#include "base/byte_count.h"
#include "sched/model/values/metadata.h"

namespace picket::sched {

using ImageDigest = Name<struct ImageDigestTag>;

// One name among a node's images. platform/images/formats.h explains the fields.
struct NodeImage {
  ImageName name;  // In full.
  ImageDigest digest;
  ImageDigest index_digest;
  ImageDigest manifest;
  ByteCount size;
  bool imported = false;
  std::vector<NamespaceName> only_for;
  WallTime named_at;
  std::string architecture;
  Unread unread;

  bool operator==(const NodeImage&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.name);
    visit.internal(2, self.digest);
    visit.internal(3, self.index_digest);
    visit.internal(4, self.manifest);
    visit.internal(5, self.size);
    visit.internal(6, self.imported);
    visit.internal(7, self.only_for);
    visit.internal(8, self.named_at);
    visit.internal(9, self.architecture);
  }
};

}  // namespace picket::sched
