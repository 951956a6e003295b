#include "agent/net/interfaces.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

#include <array>
#include <memory>

#include "platform/spec/network.h"

namespace picket::agent {

Result<Address> reachable_address(const Address& bound) {
  if (bound.host != "0.0.0.0" && bound.host != "::") return bound;
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return fail(Error::from_errno("listing network interfaces"));
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);

  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != AF_INET) continue;
    if ((each->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) != IFF_RUNNING) continue;
    if (std::string_view(each->ifa_name).starts_with(platform::kLinkPrefix)) continue;
    std::array<char, INET_ADDRSTRLEN> host{};
    ::inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in*>(each->ifa_addr)->sin_addr, host.data(),
                host.size());
    return Address{host.data(), bound.port};
  }
  // Its pods must run with the link down too. Peers get a better address when it comes up.
  return Address{"127.0.0.1", bound.port};
}

Result<sched::IpAddress> node_address(const std::optional<Address>& advertised, bool has_peers) {
  if (!advertised && !has_peers) return sched::IpAddress("127.0.0.1");
  addrinfo* found = nullptr;
  // A name may not resolve while the link is down, and the agent must start all the same.
  if (!advertised || ::getaddrinfo(advertised->host.c_str(), nullptr, nullptr, &found) != 0)
    return sched::IpAddress(PICKET_TRY(reachable_address({"0.0.0.0"})).host);
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, ::freeaddrinfo);
  std::array<char, NI_MAXHOST> host{};
  ::getnameinfo(found->ai_addr, found->ai_addrlen, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  return sched::IpAddress(host.data());
}

}  // namespace picket::agent
