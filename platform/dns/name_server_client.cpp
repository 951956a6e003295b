#include "platform/dns/name_server_client.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/wire.h"
#include "platform/linux/packet_socket.h"

namespace picket::platform {
namespace {

constexpr int kAnswerWithinMs = 2'000;

// Any free port will do, since the table leads port 53 there. So a resolver of the node's own is in no one's
// way.
Result<Fd> bind_any_port(Ipv4 address, int type) {
  Fd bound(socket(AF_INET, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const sockaddr_in at{.sin_family = AF_INET, .sin_addr = {htonl(address.value)}};
  if (!bound || bind(bound.get(), reinterpret_cast<const sockaddr*>(&at), sizeof at) < 0 ||
      (type == SOCK_STREAM && listen(bound.get(), SOMAXCONN) < 0))
    return fail(Error::from_errno("opening the name server's port"));
  return bound;
}

bool await_socket(const Fd& socket, short events) {
  pollfd ready{socket.get(), events};
  return poll(&ready, 1, kAnswerWithinMs) > 0;
}

std::vector<ServiceNames> values_of(const std::map<std::string, ServiceNames>& names) {
  std::vector<ServiceNames> values;
  values.reserve(names.size());
  for (const auto& [service, each] : names) values.push_back(each);
  return values;
}

}  // namespace

void NameServerClient::take(const std::vector<ServiceNames>& changes) {
  for (const ServiceNames& each : changes) {
    each.empty() ? void(names_.erase(each.service)) : void(names_[each.service] = each);
    if (connection_) unsent_[each.service] = each;
  }
}

Result<NameServerPorts> NameServerClient::sync(Ipv4 address) {
  if (connection_ && ports_.address == address &&
      (unsent_.empty() || send({.names = values_of(std::exchange(unsent_, {}))})))
    return ports_;
  disconnect();
  PICKET_TRY(adopt());
  if (ports_.address != address) {
    stop();
    PICKET_TRY(start(address));
  }
  PICKET_TRY(send({.complete = true, .names = values_of(names_)}));
  PICKET_TRY(loop_.watch(connection_, [this] {
    if (receive_packet(connection_)) return;
    disconnect();
    on_lost_();
  }));
  return ports_;
}

// Leaves `ports_` empty unless a server answers.
Result<> NameServerClient::adopt() {
  connection_ = PICKET_TRY(connect_in(directory_)).value_or(Fd());
  if (!connection_ || !await_socket(connection_, POLLIN)) return {};
  const std::string greeting = receive_packet(connection_).value_or(std::nullopt).value_or("");
  ports_ = wire::decode<NameServerPorts>(greeting).value_or(NameServerPorts());
  return {};
}

Result<> NameServerClient::start(Ipv4 address) {
  NameServerSockets sockets;
  sockets.control = PICKET_TRY(listen_in(directory_));
  sockets.udp = PICKET_TRY(bind_any_port(address, SOCK_DGRAM));
  sockets.tcp = PICKET_TRY(bind_any_port(address, SOCK_STREAM));
  connection_ = PICKET_TRY(connect_in(directory_)).value_or(Fd());
  PICKET_TRY(spawn_(sockets));
  ports_ = sockets.ports();
  return {};
}

Result<> NameServerClient::send(const NameServerCommand& command) {
  const Fd file = PICKET_TRY(memory_file(wire::encode(command)));
  await_socket(connection_, POLLOUT);
  Result<> sent = send_packet(connection_, "+", {file.get()});
  if (!sent) disconnect();
  return sent.map_error([](const Error& error) { return error.while_doing("calling the name server"); });
}

void NameServerClient::disconnect() {
  if (connection_) loop_.unwatch(connection_);
  connection_ = {};
  ports_ = {};
  unsent_.clear();
}

void NameServerClient::stop() {
  if (!connection_) connection_ = connect_in(directory_).value_or(std::nullopt).value_or(Fd());
  if (connection_) std::ignore = send({.stop = true});
  disconnect();
  unlink(fmt::format("{}/{}", directory_, kSocketName).c_str());
}

}  // namespace picket::platform
