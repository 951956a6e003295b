#include "platform/devices/device_access.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "platform/linux/cgroup_tree.h"
#include "platform/linux/file.h"

namespace picket::platform {
namespace {

using DeviceNumbers = std::set<std::pair<DeviceType, dev_t>>;

Result<DeviceNode> locate_node(DeviceNode node) {
  if (node.number != 0 || node.type == DeviceType::kFifo) return node;
  struct stat status{};
  if (stat(node.host_path.c_str(), &status) < 0) {
    const int code = errno;
    node.number = node.fallback_number;
    if (code == ENOENT && node.number != 0) return node;
    return fail(Error::from_errno(fmt::format("device {} is missing", node.host_path), code));
  }
  if (!S_ISCHR(status.st_mode) && !S_ISBLK(status.st_mode))
    return fail(fmt::format("{} is not a device file", node.host_path));
  node.type = S_ISBLK(status.st_mode) ? DeviceType::kBlock : DeviceType::kCharacter;
  node.number = status.st_rdev;
  return node;
}

DeviceNumbers numbers_of_present(const std::vector<DeviceNode>& nodes) {
  DeviceNumbers numbers;
  for (const DeviceNode& node : nodes) {
    const Result<DeviceNode> found = locate_node(node);
    if (found && found->type != DeviceType::kFifo) numbers.emplace(found->type, found->number);
  }
  return numbers;
}

// Not mknod: a runtime allows that for every device, which v1 refuses if a parent denies it for any.
Result<> deny_in_v1(const Cgroup& cgroup, const DeviceNumbers& denied) {
  for (const auto& [type, number] : denied) {
    const char letter = type == DeviceType::kBlock ? 'b' : 'c';
    PICKET_TRY(write_setting(cgroup.file("devices.deny"),
                             fmt::format("{} {}:{} rw", letter, major(number), minor(number))));
  }
  return {};
}

// The program gets a bpf_cgroup_dev_ctx in register 1, and leaves 1 in register 0 to allow or 0 to deny.
std::vector<bpf_insn> denying_program(const DeviceNumbers& denied) {
  constexpr std::uint8_t kLoad = BPF_LDX | BPF_MEM | BPF_W;
  constexpr std::uint8_t kSet = BPF_ALU64 | BPF_MOV;
  constexpr std::uint8_t kMask = BPF_ALU64 | BPF_AND;
  constexpr std::uint8_t kSkipUnless = BPF_JMP | BPF_JNE;
  constexpr std::uint8_t kSkipIfAny = BPF_JMP | BPF_JSET;
  constexpr bpf_insn kExit{.code = BPF_JMP | BPF_EXIT};
  std::vector<bpf_insn> program{
      {.code = kLoad, .dst_reg = 2, .src_reg = 1, .off = offsetof(bpf_cgroup_dev_ctx, access_type)},
      {.code = kLoad, .dst_reg = 3, .src_reg = 1, .off = offsetof(bpf_cgroup_dev_ctx, major)},
      {.code = kLoad, .dst_reg = 4, .src_reg = 1, .off = offsetof(bpf_cgroup_dev_ctx, minor)},
      {.code = kSet, .dst_reg = 0, .imm = 1},
      {.code = kSkipIfAny, .dst_reg = 2, .off = 1, .imm = (BPF_DEVCG_ACC_READ | BPF_DEVCG_ACC_WRITE) << 16},
      kExit,
      {.code = kMask, .dst_reg = 2, .imm = 0xFFFF}};
  for (const auto& [type, number] : denied) {
    const std::int32_t kind = type == DeviceType::kBlock ? BPF_DEVCG_DEV_BLOCK : BPF_DEVCG_DEV_CHAR;
    program.insert(
        program.end(),
        {{.code = kSkipUnless, .dst_reg = 2, .off = 4, .imm = kind},
         {.code = kSkipUnless, .dst_reg = 3, .off = 3, .imm = static_cast<std::int32_t>(major(number))},
         {.code = kSkipUnless, .dst_reg = 4, .off = 2, .imm = static_cast<std::int32_t>(minor(number))},
         {.code = kSet, .dst_reg = 0, .imm = 0},
         kExit});
  }
  program.push_back(kExit);
  return program;
}

// The program stays for as long as the cgroup does, whatever becomes of the agent.
Result<> deny_in_v2(const Cgroup& cgroup, const DeviceNumbers& denied) {
  const Fd directory = PICKET_TRY(open_file(cgroup.directory, O_RDONLY | O_DIRECTORY));
  const std::vector<bpf_insn> program = denying_program(denied);
  // Before Linux 5.11 all of root's programs count against this.
  const rlimit unlimited{RLIM_INFINITY, RLIM_INFINITY};
  setrlimit(RLIMIT_MEMLOCK, &unlimited);

  bpf_attr call;
  std::memset(&call, 0, sizeof call);
  call.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
  call.insn_cnt = static_cast<std::uint32_t>(program.size());
  call.insns = reinterpret_cast<std::uintptr_t>(program.data());
  call.license = reinterpret_cast<std::uintptr_t>("Apache-2.0");
  const Fd loaded(static_cast<int>(syscall(SYS_bpf, BPF_PROG_LOAD, &call, sizeof call)));
  if (!loaded) return fail(Error::from_errno("loading a BPF program"));

  std::memset(&call, 0, sizeof call);
  call.target_fd = static_cast<std::uint32_t>(directory.get());
  call.attach_bpf_fd = static_cast<std::uint32_t>(loaded.get());
  call.attach_type = BPF_CGROUP_DEVICE;
  call.attach_flags = BPF_F_ALLOW_MULTI;  // A runtime adds its own beneath, and each must allow.
  if (syscall(SYS_bpf, BPF_PROG_ATTACH, &call, sizeof call) < 0)
    return fail(Error::from_errno("attaching a BPF program"));
  return {};
}

Result<> deny_numbers(const PodCgroup& cgroup, const DeviceNumbers& denied) {
  if (const Cgroup* part = cgroup.with("devices")) return deny_in_v1(*part, denied);
  const auto part = std::ranges::find_if(cgroup.parts, &Cgroup::v2);
  if (part == cgroup.parts.end()) return fail("neither cgroup v2 nor v1's devices controller is writable");
  return deny_in_v2(*part, denied);
}

}  // namespace

Result<DeviceEdits> locate_devices(DeviceEdits edits) {
  for (DeviceNode& node : edits.nodes) node = PICKET_TRY(locate_node(node));
  for (const DeviceMount& mount : edits.mounts) {
    if (!mount.type.empty() || exists(mount.host_path)) continue;
    return fail(fmt::format("the driver file {} is missing; write its CDI spec again", mount.host_path));
  }
  return edits;
}

Result<> check_devices_present(const PodSpec& spec) {
  for (const ContainerSpec& container : spec.containers) PICKET_TRY(locate_devices(container.devices));
  return {};
}

Result<> deny_other_devices(const PodCgroup& cgroup, const PodSpec& spec) {
  DeviceNumbers denied = numbers_of_present(spec.counted_devices);
  for (const ContainerSpec& container : spec.containers) {
    std::vector<DeviceNode> allowed = container.devices.nodes;
    std::erase_if(allowed, [](const DeviceNode& node) { return node.permissions.empty(); });
    for (const auto& own : numbers_of_present(allowed)) denied.erase(own);
  }
  if (denied.empty()) return {};
  return deny_numbers(cgroup, denied).map_error([](const Error& error) {
    return error.while_doing("denying it the node's other devices");
  });
}

Result<> probe_device_denial(const std::string& instance) {
  const std::string mountinfo = PICKET_TRY(read_file("/proc/self/mountinfo"));
  const std::string memberships = read_file("/proc/self/cgroup").value_or("");
  PodCgroup trial;
  for (const Cgroup& own : locate_cgroups(mountinfo, memberships, "")) {
    const Cgroup part = own.child(fmt::format("picket-{}-trial", instance));
    if ((own.v2 || own.has("devices")) && make_directory(part.directory, 0755)) trial.parts.push_back(part);
  }
  Result<> denied = deny_numbers(trial, {{DeviceType::kCharacter, makedev(1, 3)}});
  std::ignore = trial.remove();
  return denied;
}

}  // namespace picket::platform
