// The kernel's text. A pod chooses parts of it: its own name, and those of its cgroups and mounts.
#include "platform/linux/proc.h"

#include "base/check.h"
#include "base/text.h"
#include "platform/linux/cgroup_tree.h"
#include "platform/network/host_ports.h"
#include "platform/teardown/cgroup_owner.h"
#include "platform/teardown/fuse_wait.h"
#include "tests/fuzz/targets/targets.h"

namespace picket::fuzz {
namespace {

std::string stat_text(std::string_view name) {
  return fmt::format(
      "71 ({}) D 9 71 70 0 -1 4194304 85 0 0 0 0 0 0 0 20 0 3 0 4711 3133440 389 18446744073709551615 "
      "1 1 0 0 0 0 0 0 0 0 0 0 17 1 0 0 0 0 0 0 0 0 0 0 0 0 0\n",
      name);
}

void check_as_task_name(std::string_view name) {
  const platform::Task task = platform::parse_stat(stat_text(name)).value();
  PICKET_CHECK(task.comm == name && task.process.pid.value == 71 && task.process.started.value == 4711);
  PICKET_CHECK(task.state == 'D' && task.parent.value == 9 && task.threads == 3 && !task.is_terminating());
}

// No line of a table can hide or change another.
template <class Parse>
bool check_table(std::string_view text, Parse parse) {
  decltype(parse(text)) rows;
  for (const std::string_view line : split(text, '\n'))
    std::ranges::move(parse(line), std::back_inserter(rows));
  PICKET_CHECK(rows == parse(text));
  return !rows.empty();
}

bool check_memberships(std::string_view text) {
  for (const platform::Cgroup& cgroup : platform::locate_cgroups(text, text, ""))
    PICKET_CHECK(cgroup.path.empty() || (cgroup.path.starts_with('/') && !cgroup.path.ends_with('/')));
  const platform::CgroupOwner workload = platform::cgroup_owner_of(text);
  if (workload.cgroup == "/") return false;
  PICKET_CHECK(platform::in_cgroup(trim(text), workload.cgroup));
  if (!workload.container.empty())
    PICKET_CHECK(platform::is_within_named(workload.cgroup, workload.container.text));
  return true;
}

bool check_proc(std::string_view text) {
  check_as_task_name(text);
  const Result<platform::Task> task = platform::parse_stat(text);
  if (task) PICKET_CHECK(task->resident.value >= 0);
  const std::optional<platform::SystemCall> call = platform::parse_system_call(text);
  if (call) PICKET_CHECK(call->number >= 0);
  const std::array found = {
      task.has_value(),
      call.has_value(),
      platform::keyed_number(text, "TracerPid:").has_value(),
      platform::is_namespace_init(text),
      check_table(text, platform::parse_fuse_mounts),
      check_table(text,
                  [](std::string_view table) { return parse_sockets(table, platform::Transport::kTcp); }),
      check_memberships(text)};
  return std::ranges::count(found, true) > 0;
}

Inputs proc_seeds() {
  const std::string hybrid_cgroups =
      "40 36 0:36 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
      "41 36 0:37 /a /sys/fs/cgroup rw - cgroup2 none rw\n4:memory:/a/b.service\n0::/a/c (deleted)\n";
  return {stat_text("a) Z 1 (b"),
          "Name:\tsh\nTracerPid:\t7\nNStgid:\t4711\t1\n",
          "231 0x1f 0x0 0x0\n",
          "72 52 0:44 / /mnt/a\\040b rw shared:5 - fuse.sshfs host: rw\n",
          "  0: 0100007F:0016 00000000:0000 0A 00000000:00000000 00:00000000 00000000  0  0 4711 1\n",
          hybrid_cgroups,
          "0::/picket-1/pods/0b5e1c3a-1111-2222-3333-444455556666-2/inner\n",
          fmt::format("0::/kubepods.slice/kubepods-pod{}.slice/crio-{}.scope\n", std::string(32, 'a'),
                      std::string(64, '0'))};
}

}  // namespace

const Target kProc{"proc", check_proc, proc_seeds};

}  // namespace picket::fuzz
