#include "platform/network/host_ports.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/text.h"

namespace picket::platform {
namespace {

// The kernel's TCP_LISTEN and TCP_CLOSE, which is also the state of a UDP socket with no peer.
constexpr std::string_view kListening = "0A";
constexpr std::string_view kUnconnected = "07";

const char* transport_name(Transport transport) { return transport == Transport::kTcp ? "TCP" : "UDP"; }

Result<std::set<ListeningSocket>> read_listening_sockets(Transport transport) {
  std::set<ListeningSocket> sockets;
  for (const char* version : {"", "6"}) {
    const Result<std::string> table =
        read_file(fmt::format("/proc/net/{}{}", transport == Transport::kTcp ? "tcp" : "udp", version));
    if (!table && table.error().code != ENOENT) return fail(table.error());  // A kernel may lack IPv6.
    for (const ListeningSocket& socket : parse_sockets(table.value_or(""), transport)) sockets.insert(socket);
  }
  return sockets;
}

Result<std::set<ListeningSocket>> read_listening_sockets() {
  std::set<ListeningSocket> sockets = PICKET_TRY(read_listening_sockets(Transport::kTcp));
  sockets.merge(PICKET_TRY(read_listening_sockets(Transport::kUdp)));
  return sockets;
}

// None of a process that has gone, or that this user may not look into.
std::set<SocketInode> sockets_of(Pid pid) {
  constexpr std::string_view kPrefix = "socket:[";
  std::set<SocketInode> inodes;
  std::error_code fault;
  for (std::filesystem::directory_iterator entry(proc_path(pid, "fd"), fault), end; !fault && entry != end;
       entry.increment(fault)) {
    const std::string target = read_link(entry->path());
    if (!target.starts_with(kPrefix)) continue;
    const std::string number = target.substr(kPrefix.size(), target.size() - kPrefix.size() - 1);
    if (const auto inode = parse_integer<std::uint64_t>(number)) inodes.emplace(*inode);
  }
  return inodes;
}

std::string owner_of(SocketInode socket) {
  for (const Task& task : read_processes().value_or(std::vector<Task>())) {
    if (sockets_of(task.process.pid).contains(socket))
      return fmt::format("{} (pid {})", printable(task.comm), task.process.pid);
  }
  return "the kernel, or a process that the agent cannot see";
}

}  // namespace

// "  0: 0100007F:0016 00000000:0000 0A 00000000:00000000 00:00000000 00000000  0  0 4711 1 ..."
std::vector<ListeningSocket> parse_sockets(std::string_view table, Transport transport) {
  std::vector<ListeningSocket> sockets;
  for (const std::string_view line : split(table, '\n')) {
    std::vector<std::string_view> words = split(line, ' ');
    std::erase(words, "");
    if (words.size() < 10 || words[3] != (transport == Transport::kTcp ? kListening : kUnconnected)) continue;
    const auto port = parse_integer<std::uint16_t>(words[1].substr(words[1].find(':') + 1), 16);
    const auto inode = parse_integer<std::uint64_t>(words[9]);
    if (port && inode) sockets.push_back({{PortNumber(*port), transport}, SocketInode(*inode)});
  }
  return sockets;
}

Result<> check_ports_free(const std::vector<HostPort>& ports) {
  if (ports.empty()) return {};
  const std::set<ListeningSocket> sockets = PICKET_TRY(read_listening_sockets());
  for (const HostPort& port : ports) {
    const auto taken = std::ranges::find(sockets, port, &ListeningSocket::port);
    if (taken == sockets.end()) continue;
    return fail(fmt::format("port {}/{} is in use by {}", port.number, transport_name(port.transport),
                            owner_of(taken->inode)));
  }
  return {};
}

Result<std::set<HostPort>> read_listening_ports() {
  std::set<HostPort> ports;
  for (const ListeningSocket& socket : PICKET_TRY(read_listening_sockets())) ports.insert(socket.port);
  return ports;
}

Result<std::vector<HostPort>> read_ports_in_use(const ProcessSelector& pods) {
  const std::set<ListeningSocket> sockets = PICKET_TRY(read_listening_sockets());
  if (sockets.empty()) return {};
  const ProcessListing listing = PICKET_TRY(list_pod_processes(pods));
  std::set<SocketInode> of_pods;
  for (const Task& task : listing.processes) of_pods.merge(sockets_of(task.process.pid));
  // A socket that a pod has closed meanwhile would pass for another program's.
  const std::set<ListeningSocket> still_open = PICKET_TRY(read_listening_sockets());
  std::set<HostPort> ports;
  for (const ListeningSocket& socket : sockets) {
    if (still_open.contains(socket) && !of_pods.contains(socket.inode)) ports.insert(socket.port);
  }
  return std::vector(ports.begin(), ports.end());
}

}  // namespace picket::platform
