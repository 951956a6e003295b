#include "agent/mesh/frames.h"

#include "agent/codec/wire.h"

namespace picket::agent {

std::string encode_frame(const Frame& frame) { return wire::encode(frame); }
Result<Frame> decode_frame(std::string_view bytes) { return wire::decode<Frame>(bytes); }
std::string encode_greeting(const Greeting& greeting) { return wire::encode(greeting); }

Result<Greeting> decode_greeting(std::string_view bytes) {
  Greeting theirs = PICKET_TRY(wire::decode<Greeting>(bytes));
  const Greeting ours;
  if (theirs.oldest <= ours.newest && ours.oldest <= theirs.newest) return theirs;
  return fail(
      Error{fmt::format("it speaks protocols {} to {}, and this agent {} to {}: upgrade the older picket",
                        theirs.oldest, theirs.newest, ours.oldest, ours.newest),
            EPROTONOSUPPORT});
}

}  // namespace picket::agent
