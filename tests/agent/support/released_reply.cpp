#include "tests/agent/support/released_reply.h"

#include "base/wire.h"

namespace picket::agent {

AnyReply from_released(const ReleasedReply& reply) {
  return wire::decode<AnyReply>(wire::encode(reply)).value();
}

ReleasedReply to_released(const AnyReply& reply) {
  return wire::decode<ReleasedReply>(wire::encode(reply)).value();
}

}  // namespace picket::agent
