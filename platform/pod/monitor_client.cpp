#include "platform/pod/monitor_client.h"

#include <poll.h>

#include "platform/linux/packet_socket.h"

namespace picket::platform {

Result<> MonitorClient::connect(MonitorConnection connection) {
  PICKET_TRY(loop_.watch(connection.socket, [this] { receive(); }));
  connection_ = std::move(connection);
  if (awaits_output_) send({.await_output = true});
  return {};
}

void MonitorClient::send(const Command& command) const {
  if (is_connected()) std::ignore = send_packet(connection_.socket, encode(command));
}

bool MonitorClient::has_room() const {
  pollfd room{connection_.socket.get(), POLLOUT};
  return poll(&room, 1, 0) > 0;
}

Result<> MonitorClient::send_if_room(const Command& command, const std::vector<int>& passed) const {
  if (!has_room()) return fail("the pod's monitor does not answer; try again");
  return send_packet(connection_.socket, encode(command), passed);
}

void MonitorClient::await_output() {
  if (!std::exchange(awaits_output_, true)) send({.await_output = true});
}

void MonitorClient::receive() {
  Result<std::optional<std::string>> packet;
  while ((packet = receive_packet(connection_.socket)) && *packet) {
    Result<Report> report = decode_report(**packet);
    if (!report) continue;
    if (report->has_output) awaits_output_ = false;
    callbacks_.on_report(std::move(*report));
  }
  if (packet) return callbacks_.on_idle();
  loop_.unwatch(connection_.socket);
  connection_.socket = {};
  callbacks_.on_hang_up();
}

}  // namespace picket::platform
