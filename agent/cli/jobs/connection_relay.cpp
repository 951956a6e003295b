#include "agent/cli/jobs/connection_relay.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "agent/cli/common/terminal.h"
#include "agent/http/websocket.h"

namespace picket::agent {
namespace {

constexpr std::size_t kRelayedAtOnce = 64 << 10;
constexpr Channel kForwardedData{0};

void relay_to_pod(int local, int socket) {
  std::vector<char> buffer(kRelayedAtOnce);
  ssize_t size = 0;
  while ((size = read(local, buffer.data(), buffer.size())) > 0) {
    if (!write_all(socket, channel_frame(Sender::kClient, kForwardedData,
                                         {buffer.data(), static_cast<std::size_t>(size)})))
      return;
  }
  std::ignore =
      write_all(socket, size == 0 ? channel_frame(Sender::kClient, Channel::kClose, std::string(1, '\0'))
                                  : websocket_frame(Sender::kClient, Opcode::kClose, kNormalClosure));
}

Result<> relay_from_pod(int local, const Client::WebSocket& socket) {
  ChannelReader frames(Sender::kServer, ChannelReader::Content::kStreams);
  std::array<std::size_t, 2> port_bytes_left{2, 2};  // Each channel begins with the port's number.
  std::string fault;
  std::vector<char> buffer(kRelayedAtOnce);
  for (std::string_view bytes = socket.early;;) {
    for (const ChannelReader::Piece& piece : PICKET_TRY(frames.feed(bytes))) {
      if (piece.opcode == Opcode::kClose) return fault.empty() ? Result<>() : fail(fault);
      if (piece.opcode != Opcode::kBinary) continue;
      std::size_t& skipped = port_bytes_left.at(piece.channel == kForwardedData ? 0 : 1);
      const std::string_view payload =
          std::string_view(piece.bytes).substr(std::min(skipped, piece.bytes.size()));
      skipped -= piece.bytes.size() - payload.size();
      if (piece.channel != kForwardedData) {
        fault += payload;
      } else if (!write_all(local, payload)) {
        return {};
      }
    }
    const ssize_t size = read(socket.fd, buffer.data(), buffer.size());
    if (size <= 0) return {};
    bytes = {buffer.data(), static_cast<std::size_t>(size)};
  }
}

}  // namespace

Result<> relay_connection(int local, const Client::WebSocket& socket) {
  const timeval no_limit{};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(socket.fd, SOL_SOCKET, option, &no_limit, sizeof no_limit);
  const std::jthread sender(relay_to_pod, local, socket.fd);
  Result<> outcome = relay_from_pod(local, socket);
  shutdown(local, SHUT_RDWR);
  shutdown(socket.fd, SHUT_RDWR);
  return outcome;
}

}  // namespace picket::agent
