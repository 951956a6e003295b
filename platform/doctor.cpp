#include "platform/doctor.h"

#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "platform/images/requirements.h"
#include "platform/linux/cgroup_tree.h"
#include "platform/linux/file.h"
#include "platform/linux/kernel_features.h"
#include "platform/network/diagnosis.h"
#include "platform/pods_unit.h"

namespace picket::platform {
namespace {

constexpr const char* kDelegateIt =
    "Give the agent a delegated cgroup of its own: Delegate=yes in its unit, or `systemd-run --scope -p "
    "Delegate=yes picket agent`, with --user for an ordinary user.";

// The agent makes a parent that is not there, so the nearest one that is decides.
Cgroup nearest_existing(Cgroup cgroup) {
  while (!cgroup.directory.empty() && !exists(cgroup.directory)) {
    cgroup.directory.resize(cgroup.directory.rfind('/'));
  }
  return cgroup;
}

bool is_writable(const Cgroup& cgroup) { return access(cgroup.directory.c_str(), W_OK) == 0; }

// Not by /proc/cgroups, which since Linux 6.12 may leave out a controller that works.
bool offers(const Cgroup& cgroup, std::string_view controller) {
  if (!cgroup.v2) return cgroup.has(controller);
  const std::string offered = read_file(cgroup.file("cgroup.controllers")).value_or("");
  return std::ranges::count(split(trim(offered), ' '), controller) > 0;
}

// A v2 cgroup with processes in it, the topmost aside, cannot hand controllers down.
bool is_shared(const Cgroup& cgroup) {
  if (!cgroup.v2 || !exists(cgroup.file("cgroup.type"))) return false;
  const std::string occupants = read_file(cgroup.file("cgroup.procs")).value_or("");
  return !occupants.empty() && occupants != fmt::format("{}\n", getpid());
}

Check check_layout(const std::vector<Cgroup>& parents) {
  const auto v2 = std::ranges::count_if(parents, &Cgroup::v2);
  if (v2 > 0) return {"cgroup layout", std::ssize(parents) == v2 ? "v2" : "hybrid: v1 and v2"};
  return {
      "cgroup layout", parents.empty() ? "none is mounted" : "v1 only",
      "Without cgroup v2, a zombie whose parent is outside its pod cannot be named.",
      "Boot with systemd.unified_cgroup_hierarchy=1, or without systemd, mount cgroup2 on /sys/fs/cgroup."};
}

Check check_access(const std::vector<Cgroup>& parents) {
  if (std::ranges::any_of(parents, is_writable)) return {"cgroup access", "writable"};
  return {"cgroup access", "none is writable",
          "Only memory and disk limits are enforced, by sampling. A pod's processes are found by descent "
          "from its monitor, and some may be "
          "missed if that monitor is killed.",
          fmt::format("Run as root, with /sys/fs/cgroup mounted read-write. {}", kDelegateIt)};
}

std::string how_to_enable(std::string_view controller) {
  const std::string anywhere = fmt::format(
      "take cgroup_disable={0} off the kernel's command line, or boot a kernel with the {0} controller, and "
      "see that it is mounted.",
      controller);
  if (controller != "memory") return "As root, " + anywhere;
  return "On a Raspberry Pi, add cgroup_enable=memory to the end of the one line in "
         "/boot/firmware/cmdline.txt "
         "(/boot/cmdline.txt before Bookworm), and reboot; a second line is ignored. Elsewhere, " +
         anywhere;
}

Check check_controller(std::string_view controller, const std::vector<Cgroup>& parents,
                       const std::vector<Cgroup>& tops) {
  const std::string name = fmt::format("{} controller", controller);
  const auto weak = [&](const std::string& found, const std::string& fix) {
    const char* how =
        controller == "memory" ? "enforced by sampling, which can miss a short peak" : "not enforced";
    return Check{name, found, fmt::format("Pods' {} limits are {}.", controller, how), fix};
  };
  const auto offers_it = [&](const Cgroup& cgroup) { return offers(cgroup, controller); };
  const auto parent = std::ranges::find_if(parents, offers_it);
  if (parent == parents.end()) {
    if (std::ranges::none_of(tops, offers_it)) return weak("missing", how_to_enable(controller));
    return weak("not handed down to this cgroup", kDelegateIt);
  }
  if (!is_writable(*parent)) return weak("cannot write " + parent->directory, kDelegateIt);
  if (is_shared(*parent)) return weak("other processes share " + parent->directory, kDelegateIt);
  return {name, parent->directory};
}

Check check_hidepid(std::string_view mountinfo) {
  std::string_view options;  // Of the last mount, which covers any others.
  for (const std::string_view line : split(mountinfo, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() >= 10 && fields[4] == "/proc") options = fields.back();
  }
  for (const std::string_view option : split(options, ',')) {
    if (!option.starts_with("hidepid=")) continue;
    if (geteuid() == 0) return {"/proc", fmt::format("{}, which hides nothing from root", option)};
    return {"/proc", std::string(option),
            "Other users' processes are hidden: one that holds a pod cannot be named, and `picket inspect` "
            "passes over them.",
            "Run as root, or in the group that the gid= option of /proc names."};
  }
  return {"/proc", "shows every process"};
}

Check check_images() {
  const std::string lack = why_images_unavailable();
  if (lack.empty()) return {"images", "a runtime, skopeo and umoci are installed"};
  return {"images", lack, "Pods that name an image go to other nodes, or wait.",
          "Install runc, skopeo and umoci, and restart the agent as root."};
}

Check check_network() {
  const Result<> tried = try_network();
  if (tried) return {"pod network", "nft, bridge, veth and vxlan work"};
  return {
      "pod network", tried.error().message,
      "Pods in images go to other nodes, or wait, unless they set hostNetwork. Services do not work here.",
      "Install nftables and the kernel's modules, and restart the agent as root."};
}

Check check_firewall(const Firewall& firewall) {
  return {"firewall", firewall.name + " has no rule for picket's links",
          "Pods in images cannot reach each other, Services or the outside.",
          "Run this, and save it with the firewall's other rules: " + firewall.fix};
}

Check check_feature(const Feature& feature) {
  if (feature.present) return {std::string(feature.name), "present"};
  return {std::string(feature.name), "missing", std::string(feature.without),
          "Boot that kernel or a later one, with cgroup v2. In a container or a sandboxed unit, see that its "
          "seccomp filter allows the call."};
}

}  // namespace

std::vector<Check> check_cgroups(std::vector<Cgroup> parents, const std::vector<Cgroup>& tops) {
  std::ranges::transform(parents, parents.begin(), nearest_existing);
  std::vector<Check> checks = {check_layout(parents), check_access(parents)};
  for (const char* controller : {"cpu", "memory", "pids"}) {
    checks.push_back(check_controller(controller, parents, tops));
  }
  return checks;
}

Result<std::vector<Check>> check_machine(const std::string& cgroup_parent) {
  if (std::ranges::count(split(cgroup_parent, '/'), "..") > 0) {
    return fail(fmt::format("the cgroup parent {} may not contain \"..\"", cgroup_parent));
  }
  const std::string mountinfo = PICKET_TRY(read_file("/proc/self/mountinfo"));
  const std::string memberships = read_file("/proc/self/cgroup").value_or("");
  // Where the service runs, the caller's own cgroup says nothing about pods.
  std::vector<Cgroup> parents = locate_cgroups(mountinfo, memberships, kPodsUnitCgroup);
  const auto is_there = [](const Cgroup& cgroup) { return exists(cgroup.directory); };
  if (!cgroup_parent.empty() || std::ranges::none_of(parents, is_there))
    parents = locate_cgroups(mountinfo, memberships, cgroup_parent);
  std::vector<Check> checks = check_cgroups(parents, locate_cgroups(mountinfo, memberships, "/"));

  std::ranges::transform(parents, parents.begin(), nearest_existing);
  for (const Feature& feature : probe_features(parents)) checks.push_back(check_feature(feature));
  checks.push_back(check_hidepid(mountinfo));
  checks.push_back(check_images());
  checks.push_back(check_network());
  for (const Firewall& firewall : find_blocking_firewalls()) checks.push_back(check_firewall(firewall));
  return checks;
}

}  // namespace picket::platform
