#pragma once

#include <vector>

#include "platform/images/formats.h"
#include "sched/model/objects/node_image.h"

// Between an image's entry on its node, and the form in which the mesh sends and stores that.
namespace picket::agent {

sched::NodeImage node_image_of(const platform::ImageEntry& entry);
platform::ImageEntry image_entry_of(const sched::NodeImage& image);

// What a node tells the leader. A Node's record must stay small, so past 256 names it leaves out pulled
// images before imported ones, and the older first.
std::vector<sched::NodeImage> images_to_announce(std::vector<platform::ImageEntry> entries);

}  // namespace picket::agent
