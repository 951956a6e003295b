#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/http/message.h"
#include "platform/spec/probes.h"

// The ways in which clients carry several TCP connections over one of HTTP.
namespace picket::agent {

using ForwardId = Number<struct ForwardIdTag, std::uint32_t>;

struct ForwardEvent {
  enum class Type : std::uint8_t { kOpen, kData, kEnd, kReset };

  Type type = Type::kData;
  ForwardId id;
  platform::PortNumber port;  // Of kOpen.
  std::string bytes;          // Of kData.
};

struct ForwardStep {
  std::vector<ForwardEvent> events;
  std::string reply;  // To be sent before anything that the events lead to.
};

class ForwardProtocol {
 public:
  virtual ~ForwardProtocol() = default;

  [[nodiscard]] virtual ForwardStep begin() { return {}; }
  // Fails once the client has left or broken the protocol.
  virtual Result<ForwardStep> feed(std::string_view bytes) = 0;
  [[nodiscard]] virtual std::string data(ForwardId id, std::string_view bytes) = 0;
  // `fault` is empty if the pod has closed the connection.
  [[nodiscard]] virtual std::string end(ForwardId id, const std::string& fault) = 0;
  // Bytes that mean nothing, by which a client that has gone is noticed.
  [[nodiscard]] virtual std::string keep_alive() const = 0;
};

struct ForwardHandshake {
  std::string headers;  // That accept the upgrade.
  std::shared_ptr<ForwardProtocol> protocol;
};
// `ports` is the parameter of that name, which only the WebSocket's channels need.
sched::Verdict<ForwardHandshake> accept_forwarding(const HttpRequest& request, std::string_view ports);

}  // namespace picket::agent
