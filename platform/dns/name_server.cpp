#include "platform/dns/name_server.h"

#include <grp.h>
#include <netdb.h>
#include <netinet/in.h>
#include <nss.h>
#include <poll.h>
#include <resolv.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <mutex>
#include <set>
#include <thread>

#include "base/wire.h"
#include "platform/dns/answers.h"
#include "platform/linux/packet_socket.h"

namespace picket::platform {
namespace {

constexpr uid_t kNameServerUser = 65534;
constexpr int kThreadsMax = 128;
constexpr int kThreadsOfOneClientMax = 32;
constexpr int kQueriesOnOneConnectionMax = 128;
constexpr timeval kClientTimeout{.tv_sec = 5};
constexpr std::size_t kThreadStackBytes = 512 << 10;

sockaddr_in bound_address(const Fd& socket) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return address;
}

// By the node's /etc/resolv.conf as it is now, and from the node's own network, so that a resolver on the
// loopback address serves too. Empty if no server has answered.
std::string ask_node_resolver(const std::string& query, bool by_tcp) {
  struct __res_state resolver{};
  if (res_ninit(&resolver) < 0) return {};
  resolver.options |= by_tcp ? RES_USEVC : RES_IGNTC;
  // The client tries again, and gives up on this try after five seconds.
  resolver.retry = 1;
  resolver.retrans = std::min(resolver.retrans, 4 / std::max(resolver.nscount, 1));
  std::string answer(by_tcp ? NS_MAXMSG : 4096, '\0');
  const int size = res_nsend(&resolver, reinterpret_cast<const unsigned char*>(query.data()),
                             static_cast<int>(query.size()), reinterpret_cast<unsigned char*>(answer.data()),
                             static_cast<int>(answer.size()));
  res_nclose(&resolver);
  answer.resize(size < 0 ? 0 : std::min(answer.size(), static_cast<std::size_t>(size)));
  return answer;
}

void add_addresses_of_alias(const std::string& alias, std::uint16_t type, DnsReply& reply) {
  const addrinfo hints{.ai_family = type == ns_t_a ? AF_INET : AF_INET6, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int code = getaddrinfo(alias.c_str(), nullptr, &hints, &first);
  if (code == EAI_AGAIN) reply.set_code(ns_r_servfail);
  if (code != 0) return;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    const auto bytes = [](const auto& address) {
      return std::string_view(reinterpret_cast<const char*>(&address), sizeof address);
    };
    reply.add(alias, type,
              type == ns_t_a ? bytes(reinterpret_cast<const sockaddr_in*>(each->ai_addr)->sin_addr)
                             : bytes(reinterpret_cast<const sockaddr_in6*>(each->ai_addr)->sin6_addr));
  }
  freeaddrinfo(first);
}

// Answers over UDP from its own names at once. Whatever may wait gets a thread.
class NameServer {
 public:
  explicit NameServer(NameServerSockets sockets) : sockets_(std::move(sockets)) {}

  void run() {
    while (!stopping_) {
      // Until the first names have come, queries wait in their sockets.
      std::array<pollfd, 4> watched{{{sockets_.control.get(), POLLIN},
                                     {agent_.get(), POLLIN},
                                     {has_names_ ? sockets_.udp.get() : -1, POLLIN},
                                     {has_names_ ? sockets_.tcp.get() : -1, POLLIN}}};
      poll(watched.data(), watched.size(), -1);
      if (watched[0].revents != 0) accept_agent();
      if (watched[0].revents != 0 || watched[1].revents != 0) serve_agent();
      if (watched[2].revents != 0) serve_udp();
      if (watched[3].revents != 0) accept_tcp();
    }
  }

 private:
  // What remains to be done for a query, after the cluster's own names have been looked up.
  struct Lookup {
    std::string message;
    DnsQuery query;
    DnsReply reply;
    std::string alias;

    [[nodiscard]] bool may_wait() const { return !query.is_in_cluster() || !alias.empty(); }
    std::string finish(bool by_tcp) {
      if (!alias.empty()) add_addresses_of_alias(alias, query.type, reply);
      if (query.is_in_cluster()) return reply.bytes();
      std::string answer = ask_node_resolver(message, by_tcp);
      return answer.empty() ? failure() : answer;
    }
    std::string failure() {
      reply.set_code(ns_r_servfail);
      return reply.bytes();
    }
  };

  void accept_agent() {
    serve_agent();  // The last agent's commands come first.
    agent_ = Fd(accept4(sockets_.control.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    std::ignore = send_packet(agent_, wire::encode(sockets_.ports()));
  }

  void serve_agent() {
    while (agent_) {
      std::vector<Fd> passed;
      const Result<std::optional<std::string>> packet = receive_packet(agent_, &passed);
      if (!packet) {
        agent_ = {};
        stopping_ |= !has_names_;
      }
      if (!packet || !*packet || passed.empty()) return;
      Result<NameServerCommand> command = read_all(passed.front()).and_then(wire::decode<NameServerCommand>);
      if (!command) continue;
      const std::lock_guard lock(mutex_);
      if (command->complete) names_ = {};
      names_.take(std::move(command->names));
      has_names_ = true;
      stopping_ |= command->stop;
    }
  }

  std::optional<Lookup> look_up(std::string message, std::size_t size_max) {
    const std::optional<DnsQuery> query = DnsQuery::parse(message);
    if (!query) return std::nullopt;
    Lookup lookup{std::move(message), *query, DnsReply(*query, size_max)};
    const std::lock_guard lock(mutex_);
    if (query->is_in_cluster()) lookup.alias = names_.answer(*query, lookup.reply);
    return lookup;
  }

  // Returns false if there are too many. One pod's slow queries must leave threads for the others'.
  bool start_thread(const sockaddr_in& client, const std::function<void()>& work) {
    const Ipv4 from{ntohl(client.sin_addr.s_addr)};
    const std::lock_guard lock(mutex_);
    if (threads_.size() >= kThreadsMax || threads_.count(from) >= kThreadsOfOneClientMax) return false;
    std::thread([this, work, entry = threads_.insert(from)] {
      work();
      const std::lock_guard ending(mutex_);
      threads_.erase(entry);
    }).detach();
    return true;
  }

  void serve_udp() {
    std::string message(NS_PACKETSZ * 2, '\0');
    sockaddr_in client{};
    socklen_t client_size = sizeof client;
    const ssize_t size = recvfrom(sockets_.udp.get(), message.data(), message.size(), MSG_DONTWAIT,
                                  reinterpret_cast<sockaddr*>(&client), &client_size);
    message.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    std::optional<Lookup> lookup = look_up(std::move(message), NS_PACKETSZ);
    if (!lookup) return;
    const auto send = [this, client](const std::string& answer) {
      sendto(sockets_.udp.get(), answer.data(), answer.size(), MSG_DONTWAIT,
             reinterpret_cast<const sockaddr*>(&client), sizeof client);
    };
    if (!lookup->may_wait()) return send(lookup->reply.bytes());
    if (!start_thread(client, [send, lookup = *lookup]() mutable { send(lookup.finish(/*by_tcp=*/false)); }))
      send(lookup->failure());
  }

  void accept_tcp() {
    sockaddr_in client{};
    socklen_t size = sizeof client;
    const auto connection = std::make_shared<Fd>(
        accept4(sockets_.tcp.get(), reinterpret_cast<sockaddr*>(&client), &size, SOCK_CLOEXEC));
    if (*connection) start_thread(client, [this, connection] { serve_tcp(connection->get()); });
  }

  void serve_tcp(int connection) {
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
      setsockopt(connection, SOL_SOCKET, option, &kClientTimeout, sizeof kClientTimeout);
    for (int served = 0; served < kQueriesOnOneConnectionMax; ++served) {
      std::uint16_t length = 0;
      if (recv(connection, &length, sizeof length, MSG_WAITALL) != sizeof length) return;
      std::string message(ntohs(length), '\0');
      if (recv(connection, message.data(), message.size(), MSG_WAITALL) != std::ssize(message)) return;
      std::optional<Lookup> lookup = look_up(std::move(message), NS_MAXMSG);
      if (!lookup) return;
      std::string answer = lookup->finish(/*by_tcp=*/true);
      answer.insert(0, {static_cast<char>(answer.size() >> 8U), static_cast<char>(answer.size())});
      if (::send(connection, answer.data(), answer.size(), MSG_NOSIGNAL) != std::ssize(answer)) return;
    }
  }

  const NameServerSockets sockets_;
  Fd agent_;
  bool has_names_ = false;
  bool stopping_ = false;
  std::mutex mutex_;
  ClusterNames names_;
  std::multiset<Ipv4> threads_;  // Each one's client.
};

}  // namespace

NameServerPorts NameServerSockets::ports() const {
  const sockaddr_in own = bound_address(udp);
  return {{ntohl(own.sin_addr.s_addr)},
          PortNumber(ntohs(own.sin_port)),
          PortNumber(ntohs(bound_address(tcp).sin_port))};
}

void run_name_server(NameServerSockets sockets) {
  __nss_configure_lookup("hosts", "files dns");  // A static program can load no other module.
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, kThreadStackBytes);
  pthread_setattr_default_np(&small);
  if (setgroups(0, nullptr) < 0 || setgid(kNameServerUser) < 0 || setuid(kNameServerUser) < 0) return;
  NameServer server(std::move(sockets));
  server.run();
  _exit(EXIT_SUCCESS);  // Threads may still be using the server.
}

}  // namespace picket::platform
