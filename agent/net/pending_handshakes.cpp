#include "agent/net/pending_handshakes.h"

#include <algorithm>
#include <map>

namespace picket::agent {

std::shared_ptr<PendingHandshakes::Slot> PendingHandshakes::enter(std::string host) {
  std::erase_if(slots_, [](const auto& each) { return each.expired(); });
  if (slots_.size() >= limit_) {
    std::map<std::string, int> held;
    for (const auto& each : slots_) ++held[each.lock()->host];
    const auto oldest =
        std::ranges::max_element(slots_, {}, [&](const auto& each) { return held[each.lock()->host]; });
    const std::shared_ptr<Slot> leaver = oldest->lock();
    slots_.erase(oldest);
    leaver->evict();
  }
  auto slot = std::make_shared<Slot>(Slot{std::move(host)});
  slots_.push_back(slot);
  return slot;
}

}  // namespace picket::agent
