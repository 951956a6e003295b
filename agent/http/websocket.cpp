#include "agent/http/websocket.h"

#include <algorithm>
#include <utility>

namespace picket::agent {
namespace {

constexpr unsigned kFinalBit = 0x80;
constexpr unsigned kReservedBits = 0x70;
constexpr unsigned kMaskBit = 0x80;
constexpr unsigned kLongestShortPayload = 125;
constexpr unsigned kSizeInTwoBytes = 126;
constexpr unsigned kSizeInEightBytes = 127;
constexpr std::size_t kLongestWholeMessage = 16 << 10;

unsigned byte_at(std::string_view bytes, std::size_t index) {
  return static_cast<unsigned char>(bytes[index]);
}

std::size_t size_bytes_after(unsigned short_size) {
  if (short_size <= kLongestShortPayload) return 0;
  return short_size == kSizeInTwoBytes ? 2 : 8;
}

bool is_control(Opcode opcode) { return opcode >= Opcode::kClose; }

}  // namespace

std::string websocket_frame(Sender sender, Opcode opcode, std::string_view payload) {
  const std::uint64_t size = payload.size();
  unsigned short_size = size > UINT16_MAX ? kSizeInEightBytes : kSizeInTwoBytes;
  if (size <= kLongestShortPayload) short_size = static_cast<unsigned>(size);
  std::string frame{static_cast<char>(kFinalBit | static_cast<unsigned>(opcode)),
                    static_cast<char>(short_size | (sender == Sender::kClient ? kMaskBit : 0))};
  for (std::size_t left = size_bytes_after(short_size); left > 0; --left)
    frame += static_cast<char>(size >> (8 * (left - 1)));
  if (sender == Sender::kClient) frame.append(4, '\0');
  return frame.append(payload);
}

std::string channel_frame(Sender sender, Channel channel, std::string_view bytes) {
  return websocket_frame(sender, Opcode::kBinary, std::string(1, static_cast<char>(channel)).append(bytes));
}

Result<std::vector<ChannelReader::Piece>> ChannelReader::feed(std::string_view bytes) {
  std::vector<Piece> pieces;
  while (!bytes.empty()) {
    if (!frame_) {
      head_ += bytes.front();
      bytes.remove_prefix(1);
      if (head_.size() < head_size()) continue;
      frame_ = PICKET_TRY(parse_head());
    }
    Frame& frame = *frame_;
    std::string payload(bytes.substr(
        0, static_cast<std::size_t>(std::min<std::uint64_t>(bytes.size(), frame.size - frame.done))));
    bytes.remove_prefix(payload.size());
    for (char& each : payload)
      each = static_cast<char>(each ^ frame.mask[static_cast<std::size_t>(frame.done++ % 4)]);
    const bool whole = frame.done == frame.size;
    if (is_control(frame.opcode)) {
      control_ += payload;
      if (whole) pieces.push_back({.opcode = frame.opcode, .bytes = std::exchange(control_, {})});
    } else {
      PICKET_TRY(take_data(std::move(payload), whole && frame.final, pieces));
    }
    if (whole) frame_.reset();
  }
  return pieces;
}

std::size_t ChannelReader::head_size() const {
  if (head_.size() < 2) return 2;
  return 2 + size_bytes_after(byte_at(head_, 1) & ~kMaskBit) + ((byte_at(head_, 1) & kMaskBit) != 0 ? 4 : 0);
}

Result<ChannelReader::Frame> ChannelReader::parse_head() {
  const std::string head = std::exchange(head_, {});
  const bool masked = (byte_at(head, 1) & kMaskBit) != 0;
  const unsigned short_size = byte_at(head, 1) & ~kMaskBit;
  Frame frame{.opcode = static_cast<Opcode>(byte_at(head, 0) & 0x0F),
              .final = (byte_at(head, 0) & kFinalBit) != 0,
              .size = short_size <= kLongestShortPayload ? short_size : 0};
  for (std::size_t i = 0; i < size_bytes_after(short_size); ++i)
    frame.size = frame.size << 8 | byte_at(head, 2 + i);
  if (masked) head.copy(frame.mask.data(), 4, head.size() - 4);

  if (masked != (sender_ == Sender::kClient))
    return fail("a client masks its WebSocket frames, and a server does not");
  if ((byte_at(head, 0) & kReservedBits) != 0 || frame.opcode > Opcode::kPong ||
      (frame.opcode > Opcode::kBinary && !is_control(frame.opcode))) {
    return fail("a WebSocket frame is of an unknown kind");
  }
  if (is_control(frame.opcode)) {
    if (!frame.final || frame.size > kLongestShortPayload)
      return fail("a WebSocket control frame is too long");
  } else if (std::exchange(in_message_, !frame.final) != (frame.opcode == Opcode::kContinuation)) {
    return fail("a WebSocket message's frames are out of order");
  }
  return frame;
}

Result<> ChannelReader::take_data(std::string bytes, bool ends_message, std::vector<Piece>& pieces) {
  if (content_ == Content::kBytes) channel_ = Channel::kStdin;
  if (!channel_ && !bytes.empty()) {
    channel_ = static_cast<Channel>(bytes.front());
    bytes.erase(0, 1);
  }
  if (!channel_) return {};
  const bool streamed =
      content_ == Content::kExec ? *channel_ <= Channel::kStderr : *channel_ != Channel::kClose;
  message_ += bytes;
  if (!streamed && message_.size() > kLongestWholeMessage)
    return fail("a message is past the limit of 16 KiB");
  if (!message_.empty() && (streamed || ends_message))
    pieces.push_back({.channel = *channel_, .bytes = std::exchange(message_, {})});
  if (ends_message) channel_.reset();
  return {};
}

}  // namespace picket::agent
