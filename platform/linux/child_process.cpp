#include "platform/linux/child_process.h"

#include <grp.h>
#include <pwd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <memory>

#include "base/text.h"
#include "platform/linux/packet_socket.h"

namespace picket::platform {
namespace {

constexpr gid_t kNoGroup = 65534;

using File = std::unique_ptr<FILE, int (*)(FILE*)>;

// The user's groups, the primary one first. Straight from the files, since a static binary cannot load NSS.
std::vector<gid_t> groups_of(UserId user) {
  const File users(std::fopen("/etc/passwd", "re"), std::fclose);
  const passwd* account = users ? fgetpwent(users.get()) : nullptr;
  while (account && account->pw_uid != user.value) account = fgetpwent(users.get());
  if (!account) return {kNoGroup};

  std::vector<gid_t> ids = {account->pw_gid};
  const File groups(std::fopen("/etc/group", "re"), std::fclose);
  while (const group* entry = groups ? fgetgrent(groups.get()) : nullptr) {
    for (char** member = entry->gr_mem; *member; ++member) {
      if (std::string_view(*member) == account->pw_name) ids.push_back(entry->gr_gid);
    }
  }
  return ids;
}

}  // namespace

std::vector<gid_t> groups_for(const ContainerSpec& spec) {
  const UserId user = spec.user.value_or(UserId(geteuid()));
  const gid_t group = spec.group.value_or(GroupId(getegid())).value;
  const auto is_own = [](GroupId each) { return each.value == getegid(); };
  if (!spec.confined && user.value == geteuid() && group == getegid() &&
      std::ranges::all_of(spec.more_groups, is_own))
    return {};
  std::vector<gid_t> groups = spec.group ? std::vector<gid_t>{group} : groups_of(user);
  if (spec.confined && spec.group) std::ranges::copy(groups_of(user), std::back_inserter(groups));
  for (const GroupId more : spec.more_groups) groups.push_back(more.value);
  return groups;
}

void reset_signals() {
  // By system call, because libc will not touch the signals that it reserves. Zeros mean SIG_DFL.
  const std::array<std::uint64_t, 4> by_default{};
  for (int number = 1; number < NSIG; ++number) {
    syscall(SYS_rt_sigaction, number, by_default.data(), nullptr, sizeof(std::uint64_t));
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

bool Child::follow() {
  std::vector<Fd> passed;
  const std::optional<std::string> named =
      successor ? receive_packet(successor, &passed).value_or(std::nullopt) : std::nullopt;
  if (!named) return false;
  pid = Pid(parse_integer<std::int32_t>(*named).value());
  if (!passed.empty()) terminal = std::move(passed.front());
  successor = {};
  return true;
}

}  // namespace picket::platform
