#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace picket::agent {

// The connections that have yet to authenticate. A new one is always accepted: at the limit, the host with
// the most connections loses its oldest. So a host that connects and says nothing crowds out only itself.
class PendingHandshakes {
 public:
  struct Slot {
    std::string host;
    std::function<void()> evict;
  };

  explicit PendingHandshakes(std::size_t limit) : limit_(limit) {}

  // The connection counts as pending until the slot is destroyed.
  std::shared_ptr<Slot> enter(std::string host);

 private:
  std::size_t limit_;
  std::vector<std::weak_ptr<Slot>> slots_;  // Oldest first.
};

}  // namespace picket::agent
