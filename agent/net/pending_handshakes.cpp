#include "agent/net/pending_handshakes.h"

#include <algorithm>
#include <map>

namespace picket::agent {

std::shared_ptr<PendingHandshakes::Slot> PendingHandshakes::enter(std::string host) {
  std::erase_if(places_, [](const auto& each) { return each.expired(); });
  if (places_.size() >= room_) {
    std::map<std::string, int> held;
    for (const auto& each : places_) ++held[each.lock()->host];
    const auto oldest =
        std::ranges::max_element(places_, {}, [&](const auto& each) { return held[each.lock()->host]; });
    const std::shared_ptr<Slot> leaver = oldest->lock();
    places_.erase(oldest);
    leaver->evict();
  }
  auto place = std::make_shared<Slot>(Slot{std::move(host)});
  places_.push_back(place);
  return place;
}

}  // namespace picket::agent
