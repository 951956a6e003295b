#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "agent/protocol/reply.h"

namespace picket::agent {

// How a node stopped being a member: by a request made through its own agent, or through another.
enum class Departure : std::uint8_t { kLeft, kRemoved };

// Follows the callers who ask for this node's own removal. A leader does not reply to a member that it has
// removed, so the RemovalNotice may be their only answer.
class SelfRemoval {
 public:
  void request(RequestHandler& leader, Delete removal, OnReply<Delete> done);
  // How the node departs if its RemovalNotice comes now.
  [[nodiscard]] Departure cause() const { return callers_.empty() ? Departure::kRemoved : Departure::kLeft; }
  void answer_callers();

 private:
  // Those whose request took effect, or may have. One that has been answered is empty.
  std::vector<std::shared_ptr<OnReply<Delete>>> callers_;
};

}  // namespace picket::agent
