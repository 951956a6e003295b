#include "agent/mesh/frames.h"

#include "agent/codec/wire.h"

namespace picket::agent {

std::string encode_frame(const Frame& frame) { return wire::encode(frame); }
Result<Frame> decode_frame(std::string_view bytes) { return wire::decode<Frame>(bytes); }
std::string encode_greeting(const Greeting& greeting) { return wire::encode(greeting); }
Result<Greeting> decode_greeting(std::string_view bytes) { return wire::decode<Greeting>(bytes); }

}  // namespace picket::agent
