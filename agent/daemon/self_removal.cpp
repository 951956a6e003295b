#include "agent/daemon/self_removal.h"

namespace picket::agent {

void SelfRemoval::request(RequestHandler& leader, Delete removal, OnReply<Delete> done) {
  const auto caller = std::make_shared<OnReply<Delete>>(std::move(done));
  callers_.push_back(caller);
  leader.ask(std::move(removal), [this, caller](Reply<Delete> reply) {
    if (!reply && reply.error().reason != sched::Reason::kTimeout) std::erase(callers_, caller);
    if (*caller) std::exchange(*caller, nullptr)(std::move(reply));
  });
}

void SelfRemoval::answer_callers() {
  for (const std::shared_ptr<OnReply<Delete>>& caller : std::exchange(callers_, {})) {
    if (*caller) std::exchange(*caller, nullptr)(DeleteResponse());
  }
}

}  // namespace picket::agent
