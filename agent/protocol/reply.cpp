#include "agent/protocol/reply.h"

#include "base/check.h"
#include "base/wire.h"

namespace picket::agent {

void decode_response(AnyReply& reply, AnyResponse blank) {
  PICKET_CHECK(std::holds_alternative<UndecodedResponse>(reply.response));
  reply.response = std::move(blank);
  const Unread fields = std::exchange(reply.unread, {});
  if (!std::visit([&](auto& response) { return wire::decode_into(fields.bytes(), response); },
                  reply.response)) {
    reply.refusal = {sched::Reason::kInternalError,
                     "a peer's reply is damaged, or comes from a newer release of picket"};
  }
}

}  // namespace picket::agent
