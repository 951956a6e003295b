#pragma once

#include <functional>
#include <vector>

#include "platform/images/image_cache.h"
#include "platform/images/image_peers.h"

namespace picket::platform {

// Copies an image from whichever of its holders can send it, and adds it to the cache, without a name.
// `holders` is asked again after each round of them. The copy fails once a round has brought nothing, with no
// code if the fault lies with the holders.
Result<HeldImage> copy_from_peers(ImageCache& cache, const ImageEntry& image,
                                  const std::function<std::vector<PeerImage>()>& holders,
                                  PullProgress& pull_progress);

}  // namespace picket::platform
