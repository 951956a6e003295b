#pragma once

#include <optional>
#include <vector>

#include "platform/images/image_peers.h"

// Which of the images on this node and its peers a name means. These do no I/O.
namespace picket::platform {

bool is_of(const ImageEntry& entry, const ImageReference& image);
// The node's own architecture, or the 32-bit one that its processors also run.
bool runs_on(const Architecture& node, const Architecture& image);

struct ImageChoice {
  const ImageReference& image;
  const Architecture& architecture;  // The node's.
  const ImageOwner& owner;

  // The node's entries that the owner may run, the best first: native before 32-bit, imported before pulled.
  [[nodiscard]] std::vector<ImageEntry> among_own(std::vector<ImageEntry> own) const;
  // The peers' newest import or pull that the owner may run, unless `own` has one that is as new. Only an
  // image of the node's own architecture is ever taken from a peer.
  [[nodiscard]] std::optional<ImageEntry> newer_on_peers(const std::vector<ImageEntry>& own,
                                                         const std::vector<PeerImage>& peers,
                                                         bool imported) const;
  // The peers that can send this very image under this name. Another name would not do: a registry could
  // claim any digest, and never have had the layers.
  [[nodiscard]] std::vector<PeerImage> holders_of(const ImageDigest& digest,
                                                  std::vector<PeerImage> peers) const;
};

// The `named_at` for an entry whose name has just been given its content: later than that of any other
// content that the name is known to have had, whatever the clocks say.
WallTime naming_time(const ImageEntry& entry, const std::vector<ImageEntry>& own,
                     const std::vector<PeerImage>& peers, WallTime now);

// Opens `entry` to whoever may use `other`, an entry of the same name and digest.
void add_access(ImageEntry& entry, const ImageEntry& other);

}  // namespace picket::platform
