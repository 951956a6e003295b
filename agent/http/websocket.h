#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// WebSocket (RFC 6455), with no extensions, and with Kubernetes' channels on top. Debian 12 has no static
// archive of a library that does the framing alone.
namespace picket::agent {

enum class Opcode : std::uint8_t {
  kContinuation = 0,
  kText = 1,
  kBinary = 2,
  kClose = 8,
  kPing = 9,
  kPong = 10
};
enum class Sender : std::uint8_t { kClient, kServer };
// The first byte of each message. kClose names, in the second, the channel that has ended.
enum class Channel : std::uint8_t { kStdin, kStdout, kStderr, kStatus, kResize, kClose = 255 };

inline constexpr const char* kChannelsV5 = "v5.channel.k8s.io";
inline constexpr const char* kChannelsV4 = "v4.channel.k8s.io";  // This version cannot close stdin.

inline constexpr std::string_view kNormalClosure = "\x03\xE8";

// A client's mask is zero, which is enough on a Unix socket: masks only protect proxies.
std::string websocket_frame(Sender sender, Opcode opcode, std::string_view payload = {});
std::string channel_frame(Sender sender, Channel channel, std::string_view bytes);

// Reads frames from bytes as they come. The three streams are handed on at once, so a message of any size
// costs no memory. Other messages and control frames are handed on whole.
class ChannelReader {
 public:
  struct Piece {
    Opcode opcode = Opcode::kBinary;  // For a control frame `channel` means nothing.
    Channel channel = Channel::kStdin;
    std::string bytes;
  };

  // What the messages hold. With kStreams, every channel but kClose is a stream. With kBytes there are no
  // channels, and all is handed on at once.
  enum class Content : std::uint8_t { kExec, kStreams, kBytes };

  explicit ChannelReader(Sender sender, Content content = Content::kExec)
      : sender_(sender), content_(content) {}

  // Do not call again after an error.
  Result<std::vector<Piece>> feed(std::string_view bytes);

 private:
  struct Frame {
    Opcode opcode = Opcode::kBinary;
    bool final = false;
    std::array<char, 4> mask{};
    std::uint64_t size = 0;
    std::uint64_t done = 0;
  };

  [[nodiscard]] std::size_t head_size() const;
  Result<Frame> parse_head();
  Result<> take_data(std::string bytes, bool ends_message, std::vector<Piece>& pieces);

  Sender sender_;
  Content content_;
  std::string head_;
  std::optional<Frame> frame_;
  std::string control_;
  bool in_message_ = false;
  std::optional<Channel> channel_;
  std::string message_;
};

}  // namespace picket::agent
