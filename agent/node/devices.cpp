#include "agent/node/devices.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "base/text.h"
#include "sched/pod_amounts.h"

namespace picket::agent {
namespace {

using Indexes = std::span<const sched::DeviceIndex>;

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

std::string general_variable(const sched::ResourceName& resource) {
  std::string name = "PICKET_DEVICES_";
  for (const char letter : resource.text) {
    const auto byte = static_cast<unsigned char>(letter);
    name += std::isalnum(byte) != 0 ? static_cast<char>(std::toupper(byte)) : '_';
  }
  return name;
}

void show_devices(Variables& variables, const sched::ResourceName& resource, Indexes indexes) {
  std::vector<std::string> numbers;
  for (const sched::DeviceIndex index : indexes) numbers.push_back(std::to_string(index.value));
  // Two resources may share a variable, which the one that was asked for then fills.
  const auto set = [&](const std::string& name, const char* none) {
    variables.try_emplace(name, none);
    if (!numbers.empty()) variables[name] = join(numbers, ",");
  };
  set(general_variable(resource), "");
  for (const VendorVariable& each : kVendorVariables) {
    if (each.resource == resource.text) set(each.name, each.none);
  }
  // By default CUDA counts the fastest first, and its indexes are not those of nvidia-smi.
  if (resource.text == "nvidia.com/gpu") variables["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
}

// An init container only borrows its share, which those after it get again.
void share_out(const sched::PodSpec& spec, const sched::ResourceName& resource, Indexes left,
               std::vector<Variables>& all) {
  auto variables = all.begin();
  for (const bool init : {true, false}) {
    for (const sched::Container& container : init ? spec.init_containers : spec.containers) {
      const auto request = container.resources.requests.find(resource);
      const std::int64_t asked = request == container.resources.requests.end() ? 0 : request->second.units();
      const auto count = static_cast<std::size_t>(std::min<std::int64_t>(asked, std::ssize(left)));
      show_devices(*variables++, resource, left.first(count));
      if (!init || sched::is_sidecar(container)) left = left.subspan(count);
    }
  }
}

}  // namespace

std::vector<Variables> device_variables(const sched::Assignment& assignment,
                                        const sched::ResourceList& offered) {
  std::map<sched::ResourceName, Indexes> granted;
  for (const sched::DeviceGrant& grant : assignment.devices) granted[grant.resource] = grant.indexes;
  for (const auto& [resource, amount] : offered) {
    if (sched::is_extended(resource)) granted.try_emplace(resource);
  }
  const sched::PodSpec& spec = assignment.spec;
  std::vector<Variables> all(spec.init_containers.size() + spec.containers.size());
  for (const auto& [resource, indexes] : granted) share_out(spec, resource, indexes, all);
  return all;
}

}  // namespace picket::agent
