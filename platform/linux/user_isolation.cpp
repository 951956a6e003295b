#include "platform/linux/user_isolation.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "platform/linux/packet_socket.h"
#include "platform/linux/proc.h"

namespace picket::platform {

void keep_marker_capability() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  sets[0].permitted = sets[0].inheritable = 1U << CAP_NET_BROADCAST;
  if (syscall(SYS_capset, &header, sets.data()) == 0)
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_NET_BROADCAST, 0UL, 0UL);
}

bool can_make_tenant_namespace() {
  return read_file("/proc/sys/user/max_user_namespaces").value_or("0\n") != "0\n" &&
         read_file("/proc/self/uid_map").value_or("").ends_with(" 4294967295\n");
}

Result<Fd> make_tenant_namespace() {
  auto [ours, theirs] = PICKET_TRY(open_packet_pair(/*flags=*/0));
  const pid_t child = fork();
  if (child < 0) return fail(Error::from_errno("cannot start a process"));
  if (child == 0) {
    ours = {};
    // The child stays until the parent has written the maps and hung up.
    if (unshare(CLONE_NEWUSER) == 0 && send_packet(theirs, "+")) std::ignore = receive_packet(theirs);
    _exit(0);
  }
  theirs = {};
  PICKET_TRY(receive_packet(ours));
  for (const char* map : {"uid_map", "gid_map"})
    PICKET_TRY(write_setting(proc_path(Pid(child), map), "0 0 4294967295"));
  return open_file(proc_path(Pid(child), "ns/user"), O_RDONLY);
}

}  // namespace picket::platform
