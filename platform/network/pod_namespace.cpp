#include "platform/network/pod_namespace.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/socket.h>

#include <future>

#include "platform/linux/namespaces.h"
#include "platform/network/links.h"

namespace picket::platform {
namespace {

constexpr LinkIndex kLoopback{1};
constexpr const char* kOwnNetworkNamespace = "/proc/thread-self/ns/net";

// As under containerd: a pod's low ports are its own, so any user may bind them, and may ping.
Result<> write_pod_sysctls(const Sysctls& asked) {
  std::ignore = write_sysctls({{"net.ipv4.ip_unprivileged_port_start", "0"}});
  std::ignore = write_sysctls({{"net.ipv4.ping_group_range", "0 2147483647"}});
  return write_sysctls(asked);
}

Result<> set_up_inside(Links& links, Ipv4 address) {
  const LinkIndex link = PICKET_TRY(links.get("eth0")).index;
  PICKET_TRY(links.set_up(kLoopback));
  PICKET_TRY(links.set_up(link));
  PICKET_TRY(links.add_address(link, address));
  PICKET_TRY(links.add_neighbour(link, kPodGateway));
  return links.add_route({.to = {{}, 0}, .link = link, .via = kPodGateway});
}

Result<> set_up_outside(const Fd& pod, Ipv4 address, Mtu mtu) {
  Links links = PICKET_TRY(Links::open());
  const std::string name = fmt::format("{}p{:08x}", kLinkPrefix, address.value);
  // The last pod with this address may have left a socket, or a process that will not die.
  PICKET_TRY(links.remove(name));
  PICKET_TRY(links.add_veth(name, pod, address, mtu));
  const LinkIndex link = PICKET_TRY(links.get(name)).index;
  PICKET_TRY(configure_link(name));
  PICKET_TRY(links.set_up(link));
  PICKET_TRY(links.add_neighbour(link, address));
  return links.add_route({.to = {address, 32}, .link = link});
}

Result<> switch_to(const Fd& space) {
  if (setns(space.get(), CLONE_NEWNET) < 0) return fail(Error::from_errno("entering a network namespace"));
  return {};
}

// On loopback a refusal is known by the time that connect() returns.
Result<Fd> connect_on_loopback(const sockaddr* address, socklen_t size) {
  Fd connection(socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!connection || (connect(connection.get(), address, size) < 0 && errno != EINPROGRESS))
    return fail(Error::from_errno("connecting"));
  int code = 0;
  socklen_t code_size = sizeof code;
  getsockopt(connection.get(), SOL_SOCKET, SO_ERROR, &code, &code_size);
  if (code != 0) return fail(Error::from_errno("connecting", code));
  return connection;
}

}  // namespace

Result<> make_pod_namespace(const std::string& path, const PodNetwork& network, Mtu mtu) {
  const Fd node = PICKET_TRY(open_file(kOwnNetworkNamespace, O_RDONLY));
  return make_namespace(CLONE_NEWNET, path, [&]() -> Result<> {
    const Fd pod = PICKET_TRY(open_file(kOwnNetworkNamespace, O_RDONLY));
    PICKET_TRY(write_pod_sysctls(network.sysctls));
    PICKET_TRY(switch_to(node));
    PICKET_TRY(set_up_outside(pod, network.address, mtu));
    PICKET_TRY(switch_to(pod));
    Links links = PICKET_TRY(Links::open());
    return set_up_inside(links, network.address);
  });
}

Result<Fd> connect_in_namespace(const std::string& path, PortNumber port) {
  const auto open = [&]() -> Result<Fd> {
    if (!path.empty()) PICKET_TRY(enter_namespace(CLONE_NEWNET, path));
    const sockaddr_in v4{
        .sin_family = AF_INET, .sin_port = htons(port.value), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    Result<Fd> connection = connect_on_loopback(reinterpret_cast<const sockaddr*>(&v4), sizeof v4);
    if (connection) return connection;
    const sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = v4.sin_port, .sin6_addr = in6addr_loopback};
    if (Result<Fd> other = connect_on_loopback(reinterpret_cast<const sockaddr*>(&v6), sizeof v6))
      return other;
    return fail(Error::from_errno(fmt::format("port {} of the pod", port), connection.error().code));
  };
  return std::async(std::launch::async, open).get();
}

}  // namespace picket::platform
