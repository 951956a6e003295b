#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "platform/teardown/process_listing.h"

// Finds the listening sockets on this node, at any address. Every call may block on /proc.
namespace picket::platform {

using SocketInode = Number<struct SocketInodeTag>;

struct ListeningSocket {
  HostPort port;
  SocketInode inode;

  auto operator<=>(const ListeningSocket&) const = default;
};

// From the text of /proc/net/tcp or one of its like. A UDP socket listens if it is bound and not connected.
std::vector<ListeningSocket> parse_sockets(std::string_view table, Transport transport);

// Fails with the first port that is in use, and the process that has it.
Result<> check_ports_free(const std::vector<HostPort>& ports);
Result<std::set<HostPort>> read_listening_ports();
// The ports of programs other than `pods`, in order.
Result<std::vector<HostPort>> read_ports_in_use(const ProcessSelector& pods);

}  // namespace picket::platform
