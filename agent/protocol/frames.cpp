#include "agent/protocol/frames.h"

#include "base/wire.h"

namespace picket::agent {

std::string encode_frame(const Frame& frame) { return wire::encode(frame); }
Result<Frame> decode_frame(std::string_view bytes) { return wire::decode<Frame>(bytes); }
std::string encode_hello(const Hello& hello) { return wire::encode(hello); }

Result<Hello> decode_hello(std::string_view bytes) {
  Hello theirs = PICKET_TRY(wire::decode<Hello>(bytes));
  const Hello ours;
  if (theirs.oldest <= ours.newest && ours.oldest <= theirs.newest) return theirs;
  return fail(
      Error{fmt::format("it speaks protocols {} to {}, and this agent {} to {}: upgrade the older picket",
                        theirs.oldest, theirs.newest, ours.oldest, ours.newest),
            EPROTONOSUPPORT});
}

}  // namespace picket::agent
