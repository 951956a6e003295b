#include "agent/node/devices.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "base/text.h"
#include "sched/quota/pod_requests.h"

namespace picket::agent {
namespace {

struct GivenDevice {
  sched::DeviceIndex index;
  const Device* device = nullptr;  // Null if the node knows only how many there are.
};

using GivenDevices = std::span<const GivenDevice>;

struct VendorVariable {
  std::string_view resource;
  const char* name;
  const char* none;
};

// HIP_VISIBLE_DEVICES is left out, since it counts within what ROCR_VISIBLE_DEVICES leaves. An empty
// ZE_AFFINITY_MASK hides nothing, so it gets an index that no node has.
constexpr std::array<VendorVariable, 5> kVendorVariables = {{
    {"nvidia.com/gpu", "CUDA_VISIBLE_DEVICES", ""},
    {"nvidia.com/gpu", "NVIDIA_VISIBLE_DEVICES", "none"},
    {"amd.com/gpu", "ROCR_VISIBLE_DEVICES", ""},
    {"gpu.intel.com/i915", "ZE_AFFINITY_MASK", "9999"},
    {"gpu.intel.com/xe", "ZE_AFFINITY_MASK", "9999"},
}};

std::string variable_suffix(const sched::ResourceName& resource) {
  std::string name;
  for (const char letter : resource.text) {
    const auto byte = static_cast<unsigned char>(letter);
    name += std::isalnum(byte) != 0 ? static_cast<char>(std::toupper(byte)) : '_';
  }
  return name;
}

std::vector<GivenDevice> devices_of(const sched::DeviceGrant& grant, const Inventory& inventory) {
  std::vector<GivenDevice> given;
  given.reserve(grant.indexes.size());
  for (std::size_t i = 0; i < grant.indexes.size(); ++i) {
    given.push_back({grant.indexes[i],
                     i < grant.names.size() ? inventory.find(grant.resource, grant.names[i]) : nullptr});
  }
  return given;
}

// An init container only borrows its share, which those after it get again.
GivenDevices share_of(const sched::PodSpec& spec, const sched::ResourceName& resource, GivenDevices left,
                      std::size_t position) {
  for (const bool init : {true, false}) {
    for (const sched::Container& container : init ? spec.init_containers : spec.containers) {
      const auto request = container.resources.requests.find(resource);
      const std::int64_t asked = request == container.resources.requests.end() ? 0 : request->second.units();
      const auto count = static_cast<std::size_t>(std::min<std::int64_t>(asked, std::ssize(left)));
      if (position-- == 0) return left.first(count);
      if (!init || sched::is_sidecar(container)) left = left.subspan(count);
    }
  }
  return {};
}

// A vendor's library counts only the devices that it can open, in the node's order. A UUID holds either way.
std::string vendor_name(const GivenDevice& given, const sched::ResourceName& resource,
                        const Inventory& inventory, std::optional<GivenDevices> openable) {
  if (given.device == nullptr) return std::to_string(given.index.value);
  if (!given.device->uuid.empty()) return given.device->uuid;
  if (!openable) return std::to_string(given.device - inventory.rows.at(resource).data());
  return std::to_string(std::ranges::count_if(*openable, [&](const GivenDevice& other) {
    return other.device != nullptr && other.device < given.device;
  }));
}

// Two resources may share a variable, which the one that was asked for then fills.
void set_list(Variables& variables, const std::string& name, const std::vector<std::string>& values,
              const char* none = "") {
  variables.try_emplace(name, none);
  if (!values.empty()) variables[name] = join(values, ",");
}

void show_to_vendor(Variables& variables, std::string_view kind, const std::vector<std::string>& names) {
  for (const VendorVariable& each : kVendorVariables) {
    if (each.resource == kind) set_list(variables, each.name, names, each.none);
  }
  // By default CUDA counts the fastest first, and its indexes are not those of nvidia-smi.
  if (kind == kNvidiaGpus) variables["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
}

void show_devices(Variables& variables, const sched::DeviceGrant& grant, const sched::PodSpec& spec,
                  const Inventory& inventory, std::size_t container, bool in_image) {
  const std::vector<GivenDevice> all = devices_of(grant, inventory);
  const GivenDevices own = share_of(spec, grant.resource, all, container);
  std::optional<GivenDevices> openable;
  if (in_image || inventory.denies) openable = in_image ? own : GivenDevices(all);
  std::vector<std::string> numbers;
  std::vector<std::string> names;
  std::vector<std::string> paths;
  for (const GivenDevice& given : own) {
    numbers.push_back(std::to_string(given.index.value));
    names.push_back(vendor_name(given, grant.resource, inventory, openable));
    if (given.device == nullptr) continue;
    for (const platform::DeviceNode& node : given.device->own.nodes)
      paths.push_back(in_image ? node.path : node.host_path);
  }
  set_list(variables, "PICKET_DEVICES_" + variable_suffix(grant.resource), numbers);
  if (inventory.rows.contains(grant.resource))
    set_list(variables, "PICKET_DEVICE_PATHS_" + variable_suffix(grant.resource), paths);
  show_to_vendor(variables, grant.resource.text, names);
  // A MIG instance is counted under another name than its kind.
  if (!own.empty() && own.front().device != nullptr)
    show_to_vendor(variables, own.front().device->kind, names);
}

// Devices may have a node, a file or a hook in common.
void merge_edits(platform::DeviceEdits& into, const platform::DeviceEdits& more) {
  const auto add = [](auto& list, const auto& items) {
    for (const auto& item : items) {
      if (std::ranges::count(list, item) == 0) list.push_back(item);
    }
  };
  add(into.nodes, more.nodes);
  add(into.mounts, more.mounts);
  add(into.env, more.env);
  add(into.hooks, more.hooks);
  add(into.groups, more.groups);
}

Result<> give_device(platform::ContainerSpec& container, const Device& device) {
  if (!container.image) {
    merge_edits(container.devices, {.nodes = device.own.nodes});
    return {};
  }
  if (device.kind == kNvidiaGpus && !device.common) {
    return fail(
        "an image needs the GPU's driver files, and the node has no CDI spec of them; run `nvidia-ctk cdi "
        "generate --output=/etc/cdi/nvidia.yaml` there");
  }
  if (device.common) merge_edits(container.devices, *device.common);
  merge_edits(container.devices, device.own);
  return {};
}

Result<> give_grant(platform::PodSpec& spec, const sched::PodSpec& pod, const sched::DeviceGrant& grant,
                    const Inventory& inventory) {
  const std::vector<GivenDevice> all = devices_of(grant, inventory);
  for (std::size_t i = 0; i < std::min(all.size(), grant.names.size()); ++i) {
    if (all[i].device != nullptr) continue;
    return fail(fmt::format("device {} of {} is missing: the node has no {}", all[i].index, grant.resource,
                            grant.names[i].empty() ? "more of them" : grant.names[i].text));
  }
  for (std::size_t i = 0; i < spec.containers.size(); ++i) {
    for (const GivenDevice& given : share_of(pod, grant.resource, all, i)) {
      if (given.device != nullptr) PICKET_TRY(give_device(spec.containers[i], *given.device));
    }
  }
  return {};
}

}  // namespace

Variables device_variables(const sched::Assignment& assignment, const NodeContext& context,
                           std::size_t container, bool in_image) {
  Variables variables;
  for (const auto& [resource, amount] : context.offered) {
    if (sched::is_extended(resource))
      show_devices(variables, {resource}, assignment.spec, context.devices, container, in_image);
  }
  for (const sched::DeviceGrant& grant : assignment.devices)
    show_devices(variables, grant, assignment.spec, context.devices, container, in_image);
  return variables;
}

void add_device_access(platform::PodSpec& spec, const sched::Assignment& assignment,
                       const NodeContext& context) {
  for (const sched::DeviceGrant& grant : assignment.devices) {
    const Result<> given = give_grant(spec, assignment.spec, grant, context.devices);
    if (!given) spec.device_fault = given.error().message;
  }
  if (!context.devices.denies) return;
  spec.counted_devices = context.devices.located;
  for (const auto& [resource, row] : context.devices.rows) {
    for (const Device& device : row)
      std::ranges::copy(device.own.nodes, std::back_inserter(spec.counted_devices));
  }
}

}  // namespace picket::agent
