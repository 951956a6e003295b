#include "agent/protocol/frames.h"

#include "base/wire.h"

namespace picket::agent {

std::string encode_frame(const Frame& frame) { return wire::encode(frame); }
Result<Frame> decode_frame(std::string_view bytes) { return wire::decode<Frame>(bytes); }
std::string encode_hello(const Hello& hello) { return wire::encode(hello); }

Result<> check_protocol(const Hello& theirs, Hello::Version oldest) {
  const Hello ours{.oldest = oldest};
  if (theirs.oldest <= ours.newest && ours.oldest <= theirs.newest) return {};
  return fail(
      Error{fmt::format("it speaks protocols {} to {}, and this agent {} to {}: upgrade the older picket",
                        theirs.oldest, theirs.newest, ours.oldest, ours.newest),
            EPROTONOSUPPORT});
}

Result<Hello> decode_hello(std::string_view bytes) {
  Hello theirs = PICKET_TRY(wire::decode<Hello>(bytes));
  PICKET_TRY(check_protocol(theirs, store::kFirstFormat));
  return theirs;
}

}  // namespace picket::agent
