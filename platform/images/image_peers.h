#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "platform/images/formats.h"
#include "platform/images/pull_progress.h"
#include "platform/images/reference.h"
#include "platform/spec/image_blob.h"

// What a node's images need of the other nodes. The agent implements it.
namespace picket::platform {

using PeerName = Name<struct PeerNameTag>;

// A connection to one node. Its faults have the code EBUSY if the node serves too many others, ECANCELED if
// the pull was cancelled, and otherwise none.
class BlobSource {
 public:
  using Sink = std::function<Result<>(std::string_view)>;

  virtual ~BlobSource() = default;
  // Passes the start of the range to `sink`, in pieces. Nothing is passed only at the blob's end.
  virtual Result<> read(const BlobRange& range, const Sink& sink) = 0;
};

struct PeerImage {
  PeerName node;
  ImageEntry entry;
  // Null while the node is away.
  std::function<Result<std::unique_ptr<BlobSource>>(const PullProgress&)> connect;
};

// What the other nodes have of one name, and are doing about it.
struct PeerImages {
  std::vector<PeerImage> images;
  PeerName downloader;  // The node whose turn it is to download the image, unless that is this node.
  PeerName puller;      // Any other node that is at some stage of pulling the image.
};

// Any thread but an event loop's may call.
class ImagePeers {
 public:
  virtual ~ImagePeers() = default;

  // Asks the leader, which by then has all that this node has announced. Blocks for a few seconds at most.
  virtual Result<PeerImages> find(const ImageReference& image) = 0;
  // These two do not block.
  virtual void announce_images(const std::vector<ImageEntry>& entries) = 0;
  virtual void announce_pull(const ImageName& name, PullStage stage) = 0;
};

}  // namespace picket::platform
