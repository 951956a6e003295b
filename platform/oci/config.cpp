#include "platform/oci/config.h"

#include <nlohmann/json.hpp>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>

#include "base/text.h"
#include "platform/linux/user_isolation.h"

namespace picket::platform::oci {
namespace {

using Json = nlohmann::ordered_json;
using Words = std::vector<std::string>;

// Only those that the agent has to give.
Words capability_names(const CapabilitySet& set) {
  Words names;
  for (std::size_t number = 0; number < set.size(); ++number) {
    if (set[number] && prctl(PR_CAPBSET_READ, number, 0UL, 0UL, 0UL) == 1)
      names.push_back(fmt::format("CAP_{}", kCapabilityNames[number]));
  }
  return names;
}

// runc 1.1 passes on its hard limit, and later versions its soft one, which is often 1,024.
Json open_files_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const auto most = std::min<rlim_t>(limit.rlim_max, 1 << 20);
  return {{"type", "RLIMIT_NOFILE"}, {"soft", most}, {"hard", most}};
}

// None if the manifest drops it, unless there is a Secret to guard.
CapabilitySet marker_for(const ContainerSpec& spec, const Identity& identity) {
  if (!identity.user || spec.confined) return {};
  CapabilitySet marker = capabilities_named(kMarkerCapability).value();
  for (const std::string& name : spec.privileges.dropped) {
    if (!spec.has_secrets) marker &= ~capabilities_named(name).value_or(CapabilitySet());
  }
  return marker;
}

Json process_of(const ContainerSpec& spec, const Program& program) {
  const Identity& identity = program.identity;
  std::vector<gid_t> groups = spec.devices.groups;
  for (const GroupId group : identity.more_groups) groups.push_back(group.value);
  const CapabilitySet marker = marker_for(spec, identity);
  const Words capabilities = capability_names(capabilities_of(spec) | marker);
  return {{"terminal", program.terminal},
          {"user",
           {{"uid", identity.user.value},
            {"gid", identity.group.value},
            {"additionalGids", groups},
            {"umask", spec.umask}}},
          {"args", program.arguments},
          {"env", environment_of(spec)},
          {"cwd", program.directory},
          {"capabilities",
           {{"bounding", capabilities},
            {"effective", capabilities},
            {"permitted", capabilities},
            {"inheritable", capability_names(marker)},
            {"ambient", capability_names(marker)}}},
          {"rlimits", Json::array({open_files_limit()})},
          {"noNewPrivileges", spec.confined || spec.privileges.no_escalation},
          {"oomScoreAdj", 1000}};
}

Json mounts_of(const ContainerSpec& spec, const Setup& setup) {
  std::vector<DeviceMount> mounts = {
      {"proc", "/proc", "proc", {"nosuid", "noexec", "nodev"}},
      {"tmpfs", "/dev", "tmpfs", {"nosuid", "strictatime", "mode=755", "size=64m"}},
      {"devpts",
       "/dev/pts",
       "devpts",
       {"nosuid", "noexec", "newinstance", "ptmxmode=0666", "mode=0620", "gid=5"}},
      {"mqueue", "/dev/mqueue", "mqueue", {"nosuid", "noexec", "nodev"}},
      {"shm", "/dev/shm", "tmpfs", {"nosuid", "noexec", "nodev", "mode=1777", "size=64m"}},
      {"sysfs", "/sys", "sysfs", {"nosuid", "noexec", "nodev", spec.privileges.privileged ? "rw" : "ro"}}};
  mounts.insert(mounts.end(), setup.mounts.begin(), setup.mounts.end());
  Json list = Json::array();
  for (DeviceMount& each : mounts) {
    if (each.type.empty()) each.options.insert(each.options.begin(), "bind");
    list.push_back({{"source", each.host_path},
                    {"destination", each.path},
                    {"type", each.type.empty() ? "bind" : each.type},
                    {"options", each.options}});
  }
  return list;
}

Json hooks_of(const DeviceEdits& edits) {
  Json hooks = Json::object();
  for (const DeviceHook& each : edits.hooks) {
    Json hook = {
        {"path", each.path}, {"args", each.args.empty() ? Words{each.path} : each.args}, {"env", each.env}};
    if (each.timeout) hook["timeout"] = std::chrono::ceil<std::chrono::seconds>(*each.timeout).count();
    hooks[each.moment].push_back(std::move(hook));
  }
  return hooks;
}

// The runtime adds the devices that every container has: null, zero, full, random, urandom and terminals.
void add_devices(Json& system, const ContainerSpec& spec, const Identity& identity, const Setup& setup) {
  Json& rules = system["resources"]["devices"];
  rules.push_back({{"allow", spec.privileges.privileged}, {"access", "rwm"}});
  for (const DeviceNode& node : setup.devices) {
    const char* type = std::array{"c", "b", "p"}.at(static_cast<std::size_t>(node.type));
    Json device = {{"type", type}, {"major", major(node.number)}, {"minor", minor(node.number)}};
    if (node.type != DeviceType::kFifo && !node.permissions.empty() && !spec.privileges.privileged) {
      rules.push_back(device);
      rules.back().update({{"allow", true}, {"access", node.permissions}});
    }
    device.update({{"path", node.path},
                   {"fileMode", node.mode.value_or(0666) & 0777U},
                   {"uid", node.owner.value_or(identity.user.value)},
                   {"gid", node.group.value_or(identity.group.value)}});
    system["devices"].push_back(std::move(device));
  }
}

Json seccomp_of(const SeccompProfile& profile) {
  Json filter = {{"defaultAction", profile.otherwise.name}, {"architectures", profile.architectures}};
  if (profile.otherwise.error) filter["defaultErrnoRet"] = *profile.otherwise.error;
  for (const auto& [calls, action, conditions] : profile.rules) {
    Json rule = {{"names", calls}, {"action", action.name}};
    if (action.error) rule["errnoRet"] = *action.error;
    for (const auto& [argument, test, value, second_value] : conditions)
      rule["args"].push_back(
          {{"index", argument}, {"op", test}, {"value", value}, {"valueTwo", second_value}});
    filter["syscalls"].push_back(std::move(rule));
  }
  return filter;
}

Json linux_of(const ContainerSpec& spec, const Identity& identity, const Setup& setup) {
  Json system = {{"cgroupsPath", setup.cgroup}};
  const auto add_namespace = [&](const char* kind, Sharing sharing, const std::string& of_pod) {
    if (sharing == Sharing::kNode) return;
    system["namespaces"].push_back({{"type", kind}});
    if (sharing == Sharing::kPod) system["namespaces"].back()["path"] = of_pod;
  };
  add_namespace("pid", spec.pids, setup.pod_pids);
  add_namespace("ipc", spec.ipc, setup.pod_ipc);
  add_namespace("network", spec.own_network ? Sharing::kPod : Sharing::kNode, setup.pod_network);
  for (const char* kind : {"uts", "mount"}) add_namespace(kind, Sharing::kNone, "");
  if (setup.cgroup_namespace) add_namespace("cgroup", Sharing::kNone, "");
  add_devices(system, spec, identity, setup);
  if (setup.seccomp) system["seccomp"] = seccomp_of(*setup.seccomp);
  if (spec.privileges.privileged) return system;
  system["maskedPaths"] = Words{"/proc/acpi",
                                "/proc/asound",
                                "/proc/interrupts",
                                "/proc/kcore",
                                "/proc/keys",
                                "/proc/latency_stats",
                                "/proc/sched_debug",
                                "/proc/scsi",
                                "/proc/timer_list",
                                "/proc/timer_stats",
                                "/sys/devices/virtual/powercap",
                                "/sys/firmware"};
  system["readonlyPaths"] = Words{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"};
  return system;
}

Result<std::string> print(const Json& json) {
  std::string text = json.dump(-1, ' ', false, Json::error_handler_t::ignore);
  if (text == json.dump(-1, ' ', false, Json::error_handler_t::replace)) return text;
  return fail("in an image, the command, environment and directory must be UTF-8 text");
}

}  // namespace

Result<std::string> config_json(const ContainerSpec& spec, const Program& program, const Setup& setup) {
  return print({{"ociVersion", "1.0.2"},
                {"root", {{"path", setup.root}, {"readonly", spec.privileges.read_only_root}}},
                {"hostname", spec.hostname},
                {"process", process_of(spec, program)},
                {"mounts", mounts_of(spec, setup)},
                {"hooks", hooks_of(spec.devices)},
                {"linux", linux_of(spec, program.identity, setup)}});
}

Result<std::string> process_json(const ContainerSpec& spec, const Program& program) {
  return print(process_of(spec, program));
}

std::string last_error_in(std::string_view log) {
  std::string message;
  for (const std::string_view line : split(log, '\n')) {
    Json entry = Json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (entry.is_object() && entry["level"] == "error" && entry["msg"].is_string())
      message = entry["msg"].get<std::string>();
  }
  return message;
}

}  // namespace picket::platform::oci
