#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace picket::agent {

// The connections that have yet to prove who they are. A newcomer always gets in: when there is no room, the
// host that has the most loses its oldest. So a host that connects and says nothing crowds out only itself.
class PendingHandshakes {
 public:
  struct Slot {
    std::string host;
    std::function<void()> evict;
  };

  explicit PendingHandshakes(std::size_t room) : room_(room) {}

  // The place is held for as long as it is kept.
  std::shared_ptr<Slot> enter(std::string host);

 private:
  std::size_t room_;
  std::vector<std::weak_ptr<Slot>> places_;  // Oldest first.
};

}  // namespace picket::agent
