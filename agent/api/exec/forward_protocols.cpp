#include "agent/api/exec/forward_protocols.h"

#include <algorithm>

#include "agent/api/exec/handshake.h"
#include "agent/http/message.h"
#include "agent/http/spdy.h"
#include "agent/http/websocket.h"
#include "base/text.h"

namespace picket::agent {
namespace {

constexpr const char* kPortForward = "portforward.k8s.io";
constexpr std::size_t kForwardedPortsMax = 64;
constexpr std::size_t kSpdyRequestsMax = 1024;

// Answers pings, and returns the data.
Result<std::vector<ChannelReader::Piece>> read_messages(ChannelReader& reader, std::string_view bytes,
                                                        std::string& reply) {
  std::vector<ChannelReader::Piece> data;
  for (ChannelReader::Piece& piece : PICKET_TRY(reader.feed(bytes))) {
    if (piece.opcode == Opcode::kClose) return fail("the client has left");
    if (piece.opcode == Opcode::kPing) reply += websocket_frame(Sender::kServer, Opcode::kPong, piece.bytes);
    if (piece.opcode == Opcode::kBinary) data.push_back(std::move(piece));
  }
  return data;
}

// One connection for each port, with a channel for data and the next for a fault. Each begins with the port.
class ChannelForwarding final : public ForwardProtocol {
 public:
  explicit ChannelForwarding(std::vector<platform::PortNumber> ports)
      : ports_(std::move(ports)), open_(ports_.size()) {}

  ForwardStep begin() override {
    ForwardStep step;
    for (std::uint32_t index = 0; index < ports_.size(); ++index) {
      const std::string port{static_cast<char>(ports_[index].value),
                             static_cast<char>(ports_[index].value >> 8U)};
      step.reply += frame(2 * index, port) + frame(2 * index + 1, port);
      step.events.push_back({ForwardEvent::Type::kOpen, ForwardId(2 * index), ports_[index]});
    }
    return step;
  }

  Result<ForwardStep> feed(std::string_view bytes) override {
    ForwardStep step;
    for (ChannelReader::Piece& piece : PICKET_TRY(read_messages(reader_, bytes, step.reply))) {
      if (piece.channel == Channel::kClose) {
        step.events.push_back(
            {ForwardEvent::Type::kEnd, ForwardId(static_cast<std::uint8_t>(piece.bytes.front()))});
      } else {
        step.events.push_back({ForwardEvent::Type::kData,
                               ForwardId(static_cast<std::uint8_t>(piece.channel)),
                               {},
                               std::move(piece.bytes)});
      }
    }
    return step;
  }

  std::string data(ForwardId id, std::string_view bytes) override { return frame(id.value, bytes); }

  std::string end(ForwardId id, const std::string& fault) override {
    return (fault.empty() ? "" : frame(id.value + 1, fault)) +
           (--open_ > 0 ? "" : websocket_frame(Sender::kServer, Opcode::kClose, kNormalClosure));
  }

  [[nodiscard]] std::string keep_alive() const override {
    return websocket_frame(Sender::kServer, Opcode::kPong);
  }

 private:
  static std::string frame(std::uint32_t channel, std::string_view bytes) {
    return channel_frame(Sender::kServer, static_cast<Channel>(channel), bytes);
  }

  const std::vector<platform::PortNumber> ports_;
  std::size_t open_;
  ChannelReader reader_{Sender::kClient, ChannelReader::Content::kStreams};
};

// Each connection is a stream for a fault and then one for data, which share a request's id.
class SpdyForwarding final : public ForwardProtocol {
 public:
  explicit SpdyForwarding(bool in_websocket) : in_websocket_(in_websocket) {}

  Result<ForwardStep> feed(std::string_view bytes) override {
    ForwardStep step;
    if (!in_websocket_) return take(bytes, step).map([&] { return std::move(step); });
    for (const ChannelReader::Piece& piece : PICKET_TRY(read_messages(reader_, bytes, step.reply)))
      PICKET_TRY(take(piece.bytes, step));
    return step;
  }

  std::string data(ForwardId id, std::string_view bytes) override {
    return wrap(SpdyServer::data(SpdyStreamId(id.value), bytes, /*last=*/false));
  }

  std::string end(ForwardId id, const std::string& fault) override {
    const auto errors = error_streams_.extract(id);
    return wrap(SpdyServer::data(SpdyStreamId(id.value), {}, /*last=*/true) +
                (errors ? SpdyServer::data(errors.mapped(), fault, /*last=*/true) : ""));
  }

  // A stream that was never opened, whose data a client drops.
  [[nodiscard]] std::string keep_alive() const override {
    return wrap(SpdyServer::data(SpdyStreamId(2), {}, /*last=*/false));
  }

 private:
  [[nodiscard]] std::string wrap(const std::string& frames) const {
    return in_websocket_ ? websocket_frame(Sender::kServer, Opcode::kBinary, frames) : frames;
  }

  Result<> take(std::string_view bytes, ForwardStep& step) {
    using enum SpdyServer::Event::Type;
    for (SpdyServer::Event& event : PICKET_TRY(spdy_.feed(bytes))) {
      const ForwardId id(event.stream.value);
      if (event.type == kOpen) PICKET_TRY(open(event, step));
      if (event.type == kData)
        step.events.push_back({ForwardEvent::Type::kData, id, {}, std::move(event.bytes)});
      if (event.type == kEnd) step.events.push_back({ForwardEvent::Type::kEnd, id});
      if (event.type == kReset) step.events.push_back({ForwardEvent::Type::kReset, id});
      if (event.type == kPing) step.reply += wrap(event.bytes);
    }
    return {};
  }

  Result<> open(SpdyServer::Event& event, ForwardStep& step) {
    if (unpaired_.size() + error_streams_.size() >= kSpdyRequestsMax)
      return fail("too many connections at once");
    step.reply += wrap(spdy_.accept(event.stream));
    const std::string request = event.headers["requestid"].substr(0, 32);
    if (event.headers["streamtype"] == "error") {
      unpaired_[request] = event.stream;
      return {};
    }
    const auto port = parse_integer<std::uint16_t>(event.headers["port"]);
    const auto errors = unpaired_.extract(request);
    if (!errors || port.value_or(0) == 0)
      return fail("a data stream needs a port, and its error stream before it");
    error_streams_[ForwardId(event.stream.value)] = errors.mapped();
    step.events.push_back(
        {ForwardEvent::Type::kOpen, ForwardId(event.stream.value), platform::PortNumber(*port)});
    return {};
  }

  const bool in_websocket_;
  ChannelReader reader_{Sender::kClient, ChannelReader::Content::kBytes};
  SpdyServer spdy_;
  std::map<std::string, SpdyStreamId> unpaired_;
  std::map<ForwardId, SpdyStreamId> error_streams_;
};

sched::Verdict<std::vector<platform::PortNumber>> parse_ports(std::string_view text) {
  std::vector<platform::PortNumber> ports;
  for (const std::string_view each : split(text, ','))
    ports.emplace_back(parse_integer<std::uint16_t>(each).value_or(0));
  if (!ports.empty() && ports.size() <= kForwardedPortsMax &&
      std::ranges::count(ports, platform::PortNumber()) == 0)
    return ports;
  return sched::refuse(
      sched::Reason::kBadRequest,
      fmt::format("ports must be 1 to {} numbers from 1 to 65535, with commas between", kForwardedPortsMax));
}

}  // namespace

sched::Verdict<ForwardHandshake> accept_forwarding(const HttpRequest& request, std::string_view ports) {
  if (const auto headers = accept_websocket(request, fmt::format("SPDY/3.1+{}", kPortForward)))
    return ForwardHandshake{*headers, std::make_shared<SpdyForwarding>(/*in_websocket=*/true)};
  for (const std::string_view protocol : {kChannelsV5, kChannelsV4}) {
    if (const auto headers = accept_websocket(request, protocol))
      return ForwardHandshake{*headers, std::make_shared<ChannelForwarding>(PICKET_TRY(parse_ports(ports)))};
  }
  if (lower(header_of(request, "upgrade")) == "spdy/3.1") {
    return ForwardHandshake{
        fmt::format("Upgrade: SPDY/3.1\r\nX-Stream-Protocol-Version: {}\r\n", kPortForward),
        std::make_shared<SpdyForwarding>(/*in_websocket=*/false)};
  }
  return sched::refuse(
      sched::Reason::kBadRequest,
      fmt::format("forwarding a port needs SPDY/3.1, or a WebSocket with the protocol {}", kChannelsV4));
}

}  // namespace picket::agent
