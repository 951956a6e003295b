#include "platform/network/host_ports.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/platform/rig.h"

namespace picket::platform {
namespace {

TEST(Ports, OnlyListenersCount) {
  constexpr std::string_view kTable =
      "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode\n"
      "   0: 0100007F:1F90 00000000:0000 0A 00000000:00000000 00:00000000 00000000     0        0 11 1\n"
      "   1: 0100007F:1F91 0100007F:A001 01 00000000:00000000 00:00000000 00000000     0        0 12 1\n"
      "   2: 00000000000000000000000001000000:0035 00000000000000000000000000000000:0000 07 "
      "00000000:00000000 00:00000000 00000000   101        0 13 2\n"
      "   3: 0100007F:1F92 00000000:0000 0A\n";
  EXPECT_THAT(parse_sockets(kTable, Transport::kTcp),
              testing::ElementsAre(ListeningSocket{{PortNumber(8080), Transport::kTcp}, SocketInode(11)}));
  EXPECT_THAT(parse_sockets(kTable, Transport::kUdp),
              testing::ElementsAre(ListeningSocket{{PortNumber(53), Transport::kUdp}, SocketInode(13)}));
}

using TakenPort = AnyUser;
FOR_ANY_USER(TakenPort);

TEST_P(TakenPort, KeepsAPodFromBeingPreparedAndNamesItsOwner) {
  const Fd listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  ASSERT_TRUE(bind(listener.get(), generic, size) == 0 && listen(listener.get(), 1) == 0 &&
              getsockname(listener.get(), generic, &size) == 0);
  const HostPort port{PortNumber(ntohs(address.sin_port)), Transport::kTcp};
  EXPECT_THAT(read_ports_in_use({}).value(), testing::Contains(port));

  Order pod = shell("p", "true");
  pod.spec.ports = {port};
  supervisor_->order(pod);
  EXPECT_THAT(await(pod, Stage::kPrepareFailed).message,
              testing::AllOf(testing::HasSubstr(fmt::format("port {}/TCP is in use by", port.number)),
                             testing::HasSubstr(fmt::format("(pid {})", getpid()))));
}

}  // namespace
}  // namespace picket::platform
