#include "agent/http/websocket.h"

#include <gmock/gmock.h>

#include <map>

#include "agent/codec/exec_bodies.h"

namespace picket::agent {
namespace websocket_test {

using namespace std::string_literals;

// What came on each channel, with control frames under their opcode's negative.
Result<std::map<int, std::string>> read_in_steps(Sender sender, std::string_view bytes, std::size_t step) {
  ChannelReader reader(sender);
  std::map<int, std::string> heard;
  for (std::size_t at = 0; at < bytes.size(); at += step) {
    for (const ChannelReader::Piece& piece : PICKET_TRY(reader.feed(bytes.substr(at, step))))
      heard[piece.opcode == Opcode::kBinary ? static_cast<int>(piece.channel)
                                            : -static_cast<int>(piece.opcode)] += piece.bytes;
  }
  return heard;
}

TEST(WebSocket, FramesOfEachSizeReadBackHoweverTheyArrive) {
  for (const Sender sender : {Sender::kClient, Sender::kServer}) {
    for (const std::size_t size : {1U, 124U, 125U, 65534U, 65535U}) {
      const std::string bytes(size, '\xFF');
      const std::string wire =
          channel_frame(sender, Channel::kStdout, bytes) + websocket_frame(sender, Opcode::kClose);
      for (const std::size_t step : {1U, 7U, 100'000U})
        EXPECT_EQ(read_in_steps(sender, wire, step).value(),
                  (std::map<int, std::string>{{1, bytes}, {-8, ""}}));
    }
  }
}

TEST(WebSocket, AMaskedMessageMayComeInFragmentsAroundAPing) {
  const std::string wire =
      "\x02\x80\1\2\3\4"s + "\x00\x83\1\2\3\4\x05\x63\x61"s + "\x89\x81\0\0\0\0p"s + "\x80\x81\x20\0\0\0C"s;
  for (const std::size_t step : {1U, 100U})
    EXPECT_EQ(read_in_steps(Sender::kClient, wire, step).value(),
              (std::map<int, std::string>{{4, "abc"}, {-9, "p"}}));
}

TEST(WebSocket, ABadFrameIsRefusedWithItsCause) {
  const std::map<std::string, std::string> cases = {
      {"\x82\x01x"s, "masks"},
      {"\xC2\x80\0\0\0\0"s, "unknown kind"},
      {"\x83\x80\0\0\0\0"s, "unknown kind"},
      {"\x89\xFE\1\0\0\0\0\0"s, "too long"},
      {"\x80\x80\0\0\0\0"s, "out of order"},
      {"\x02\x80\0\0\0\0\x82\x80\0\0\0\0"s, "out of order"},
      {channel_frame(Sender::kClient, Channel::kResize, std::string(20'000, ' ')), "16 KiB"}};
  for (const auto& [wire, cause] : cases) {
    const auto heard = read_in_steps(Sender::kClient, wire, 100);
    ASSERT_FALSE(heard) << cause;
    EXPECT_THAT(heard.error().message, testing::HasSubstr(cause));
  }
}

TEST(WebSocket, StatusesAndSizesReadBack) {
  for (const int code : {0, 1, 255}) EXPECT_EQ(read_exit_body(exit_body(code)).value(), code);
  EXPECT_EQ(read_terminal_size_body("{\"Width\":132,\"Height\":50}\n").value().columns, 132);
  for (const char* bad : {"", "[]", "7", R"({"Width":-1,"Height":1})", R"({"Width":65536,"Height":1})"}) {
    EXPECT_FALSE(read_terminal_size_body(bad)) << bad;
    EXPECT_FALSE(read_exit_body(bad)) << bad;
  }
}

}  // namespace websocket_test
}  // namespace picket::agent
