#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "platform/linux/file.h"

// Unix SOCK_SEQPACKET sockets, as between an agent and a monitor. No call blocks. The agent learns that a
// monitor is gone when its socket closes, so PID reuse cannot mislead it.
namespace picket::platform {

constexpr const char* kSocketName = "control";

// The directory's path may be longer than a socket's address can be.
Result<Fd> listen_in(const std::string& directory, int type = SOCK_SEQPACKET);
// Nothing if no monitor listens there.
Result<std::optional<Fd>> connect_in(const std::string& pod_directory);

Result<std::pair<Fd, Fd>> open_packet_pair(int flags = SOCK_NONBLOCK);

// A packet can pass up to four descriptors.
Result<> send_packet(const Fd& connection, std::string_view bytes, const std::vector<int>& passed = {});
// One descriptor from a stream socket, or an empty one.
Fd receive_descriptor(const Fd& stream);
// Nothing if no packet is waiting, and a fault once the peer is gone and all that it sent has been read.
Result<std::optional<std::string>> receive_packet(const Fd& connection, std::vector<Fd>* passed = nullptr);

}  // namespace picket::platform
