#include "agent/net/interfaces.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <array>
#include <memory>

namespace picket::agent {

Result<Address> reachable_address(const Address& bound) {
  if (bound.host != "0.0.0.0" && bound.host != "::") return bound;
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return fail(Error::from_errno("listing network interfaces"));
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);

  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != AF_INET) continue;
    if ((each->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) != IFF_RUNNING) continue;
    std::array<char, INET_ADDRSTRLEN> host{};
    ::inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in*>(each->ifa_addr)->sin_addr, host.data(),
                host.size());
    return Address{host.data(), bound.port};
  }
  // Its pods must run with the link down too. Peers get a better address at the next start.
  return Address{"127.0.0.1", bound.port};
}

}  // namespace picket::agent
