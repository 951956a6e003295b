// The frames of an exec.
#include "agent/http/websocket.h"

#include "base/check.h"
#include "tests/fuzz/targets/targets.h"

namespace picket::fuzz {
namespace {

using agent::Channel;
using agent::Opcode;
using agent::Sender;

// Each byte that is handed on, with where it goes. Nothing if the frames are refused.
using Delivery = std::optional<std::vector<std::tuple<Opcode, Channel, char>>>;

Delivery deliver(Sender sender, std::string_view bytes, std::size_t step) {
  agent::ChannelReader reader(sender);
  Delivery delivered(std::in_place);
  for (std::size_t at = 0; at < bytes.size(); at += step) {
    const auto pieces = reader.feed(bytes.substr(at, step));
    if (!pieces) return std::nullopt;
    for (const agent::ChannelReader::Piece& piece : *pieces) {
      for (const char byte : piece.bytes) delivered->emplace_back(piece.opcode, piece.channel, byte);
    }
  }
  return delivered;
}

bool check_websocket(std::string_view bytes) {
  bool taken = false;
  for (const Sender sender : {Sender::kClient, Sender::kServer}) {
    const Delivery whole = deliver(sender, bytes, bytes.size());
    PICKET_CHECK(deliver(sender, bytes, 3) == whole);
    taken |= whole && !whole->empty();
    const std::string framed = channel_frame(sender, Channel::kStdout, bytes);
    PICKET_CHECK(deliver(sender, framed, framed.size()).value().size() == bytes.size());
  }
  return taken;
}

Inputs websocket_seeds() {
  return {channel_frame(Sender::kClient, Channel::kStdin, std::string(200, 'a')) +
              websocket_frame(Sender::kClient, Opcode::kPing, "there?"),
          channel_frame(Sender::kServer, Channel::kStatus, R"({"status":"Success"})")};
}

}  // namespace

const Target kWebSocket{"websocket", check_websocket, websocket_seeds};

}  // namespace picket::fuzz
