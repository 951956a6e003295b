#include "agent/node/find_devices.h"

#include <sys/sysmacros.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "agent/codec/cdi.h"
#include "base/log.h"
#include "base/text.h"
#include "platform/devices/device_access.h"
#include "platform/linux/file.h"

namespace picket::agent {
namespace {

constexpr unsigned kNvidiaMajor = 195;

using Described = std::map<std::string, Device>;  // By CDI name.

std::set<std::filesystem::path> entries_of(const std::string& directory) {
  std::set<std::filesystem::path> paths;
  std::error_code fault;
  for (std::filesystem::directory_iterator entry(directory, fault), end; entry != end; entry.increment(fault))
    paths.insert(entry->path());
  if (fault && fault != std::errc::no_such_file_or_directory)
    log::warning("cannot look for devices in {}: {}", directory, fault.message());
  return paths;
}

Described read_cdi_directory(const std::string& directory) {
  Described described;
  std::set<std::string> ambiguous;
  for (const std::filesystem::path& file : entries_of(directory)) {
    std::error_code ignored;
    const bool is_spec =
        std::ranges::count(spellings(".json", ".yaml", ".yml"), file.extension().string()) > 0;
    if (!is_spec || !is_regular_file(file, ignored)) continue;
    const Result<CdiSpec> spec = platform::read_file(file).and_then(
        [&](const std::string& text) { return parse_cdi(text, file.string()); });
    if (!spec) {
      log::warning("a CDI spec is left out: {}", spec.error().message);
      continue;
    }
    const auto common = std::make_shared<const platform::DeviceEdits>(spec->common);
    for (const CdiDevice& device : spec->devices) {
      const std::string name = fmt::format("{}={}", spec->kind, device.name);
      if (described.emplace(name, Device{sched::DeviceName(name), spec->kind, {}, device.edits, common})
              .second)
        continue;
      log::warning("device {} is left out, since both {} and a file beside it describe it", name,
                   file.string());
      ambiguous.insert(name);
    }
  }
  for (const std::string& name : ambiguous) described.erase(name);
  return described;
}

std::vector<std::string> cdi_directories(const Options& options) {
  if (options.cdi_dirs.empty()) return {"/etc/cdi", "/var/run/cdi"};
  return options.cdi_dirs;
}

// As CDI has it, a later directory wins.
Described read_cdi_specs(const std::vector<std::string>& directories) {
  Described all;
  for (const std::string& directory : directories) {
    for (auto& [name, device] : read_cdi_directory(directory)) all[name] = std::move(device);
  }
  return all;
}

Device device_file(const std::string& path) {
  return {
      .name = sched::DeviceName(path),
      .own = {.nodes = {{.host_path = path, .path = path, .permissions = platform::kAllDevicePermissions}}}};
}

// "Device Minor: \t 3"
std::string_view driver_fact(std::string_view information, std::string_view label) {
  for (const std::string_view line : split(information, '\n')) {
    if (line.starts_with(label)) return trim(line.substr(label.size()));
  }
  return {};
}

// The directories are named by PCI address, which is the order of nvidia-smi but not of /dev/nvidiaN.
std::vector<Device> driver_gpus(const std::string& directory) {
  std::vector<Device> gpus;
  for (const std::filesystem::path& each : entries_of(directory)) {
    const std::string information = platform::read_file(each / "information").value_or("");
    const auto unit = parse_integer<unsigned>(driver_fact(information, "Device Minor:"));
    if (!unit || driver_fact(information, "GPU Excluded:") == "Yes") continue;
    Device& gpu = gpus.emplace_back(device_file(fmt::format("/dev/nvidia{}", *unit)));
    gpu.kind = kNvidiaGpus;
    gpu.own.nodes.front().number = makedev(kNvidiaMajor, *unit);  // The file may wait for its first use.
    // Until a GPU's first use some drivers show question marks.
    const std::string_view uuid = driver_fact(information, "GPU UUID:");
    if (uuid.starts_with("GPU-") && uuid.find('?') == std::string_view::npos) gpu.uuid = uuid;
  }
  return gpus;
}

std::string short_name(const Device& device) { return device.name.text.substr(device.kind.size() + 1); }

bool is_whole_gpu(const Device& device) {
  if (device.kind != kNvidiaGpus) return false;
  const std::string name = short_name(device);
  return name != "all" && !name.starts_with("MIG-") && name.find(':') == std::string::npos;
}

const Device* driver_gpu_of(const Device& device, const std::vector<Device>& driven) {
  const auto found = std::ranges::find_if(driven, [&](const Device& gpu) {
    return std::ranges::count(device.own.nodes, gpu.name.text, &platform::DeviceNode::host_path) > 0;
  });
  return found == driven.end() ? nullptr : &*found;
}

bool is_uuid(std::string_view name) { return name.starts_with("GPU-") || name.starts_with("MIG-"); }

// nvidia-ctk lists each GPU and MIG instance again under its UUID.
std::string described_uuid(const Device& device, const Described& described) {
  if (device.kind == kNvidiaGpus && is_uuid(short_name(device))) return short_name(device);
  for (const auto& [name, alias] : described) {
    if (alias.kind == kNvidiaGpus && alias.own.nodes == device.own.nodes && is_uuid(short_name(alias)))
      return short_name(alias);
  }
  return {};
}

// The other files and the hooks of an outdated spec, such as those for /dev/dri, may be another GPU's by now.
void repoint(Device& device, const Device& gpu) {
  platform::DeviceNode node = gpu.own.nodes.front();
  node.fallback_number = std::exchange(node.number, 0);
  device.own = {.nodes = {std::move(node)}, .env = std::move(device.own.env)};
  device.uuid = gpu.uuid;
  log::warning("the CDI spec of {} is outdated, so pods get only {}; write the spec again", device.name,
               gpu.name);
}

// Whether a spec has another GPU at this one's file.
bool is_renumbered(const Device& gpu, const Described& described, const std::vector<Device>& driven) {
  return !gpu.uuid.empty() && std::ranges::any_of(described, [&](const auto& each) {
    const Device& other = each.second;
    return other.kind == kNvidiaGpus && short_name(other).starts_with("GPU-") &&
           short_name(other) != gpu.uuid && driver_gpu_of(other, driven) == &gpu;
  });
}

// Gives a GPU its UUID, and the file that the driver has for that UUID: minor numbers can change at a boot,
// and a spec in /etc/cdi does not. False if the spec names a GPU that the driver does not have.
bool identify_gpu(Device& device, const Described& described, const std::vector<Device>& driven) {
  device.uuid = described_uuid(device, described);
  const Device* at_file = driver_gpu_of(device, driven);
  const auto owner =
      device.uuid.empty() ? driven.end() : std::ranges::find(driven, device.uuid, &Device::uuid);
  if (!device.common) {
    if (at_file != nullptr && !at_file->uuid.empty()) device.kind = kNvidiaGpus;
    if (at_file != nullptr && (!at_file->uuid.empty() || owner != driven.end())) device.uuid = at_file->uuid;
    return true;
  }
  if (device.kind != kNvidiaGpus || driven.empty() || short_name(device) == "all") return true;
  if (!is_whole_gpu(device)) return at_file != nullptr && !is_renumbered(*at_file, described, driven);
  if (owner != driven.end()) {
    if (&*owner != at_file) repoint(device, *owner);
    return true;
  }
  if (at_file == nullptr || at_file->uuid.empty()) return at_file != nullptr;
  if (is_uuid(short_name(device))) return false;
  device.uuid = at_file->uuid;
  return true;
}

std::vector<Device> nvidia_gpus(const Described& described, const std::vector<Device>& driven) {
  std::vector<Device> listed;
  for (const auto& [name, device] : described) {
    if (device.kind == kNvidiaGpus) listed.push_back(device);
  }
  if (listed.empty()) return driven;
  // So 2 comes before 10, and both before any UUID.
  std::ranges::stable_sort(listed, {}, [](const Device& device) { return device.name.text.size(); });
  std::vector<Device> gpus;
  for (Device& device : listed) {
    if (!is_whole_gpu(device)) continue;
    if (!identify_gpu(device, described, driven)) {
      log::warning("device {} is left out, since the driver has no such GPU", device.name);
      continue;
    }
    const auto is_alias = [&](const Device& other) {
      return other.own.nodes == device.own.nodes || (!device.uuid.empty() && other.uuid == device.uuid);
    };
    if (std::ranges::none_of(gpus, is_alias)) gpus.push_back(std::move(device));
  }
  return gpus;
}

// Whole, or as MIG instances.
bool is_counted(const Device& gpu, const Inventory& inventory) {
  const auto shares_a_file = [&](const Device& other) {
    using platform::DeviceNode;
    return std::ranges::find_first_of(gpu.own.nodes, other.own.nodes, {}, &DeviceNode::host_path,
                                      &DeviceNode::host_path) != gpu.own.nodes.end();
  };
  return std::ranges::any_of(inventory.rows,
                             [&](const auto& row) { return std::ranges::any_of(row.second, shares_a_file); });
}

Result<Device> named_device(const std::string& name, const Described& described,
                            const std::vector<Device>& driven) {
  if (!name.starts_with('/') && !described.contains(name)) return fail("No CDI spec describes " + name);
  Device device = name.starts_with('/') ? device_file(name) : described.at(name);
  if (!identify_gpu(device, described, driven)) return fail("The driver has no GPU that matches " + name);
  return device;
}

void locate_files(const Device& device, std::vector<platform::DeviceNode>& located) {
  for (const platform::DeviceNode& node : device.own.nodes) {
    if (node.number != 0) continue;
    if (const Result<platform::DeviceEdits> found = platform::locate_devices({.nodes = {node}}))
      located.push_back(found->nodes.front());
  }
}

}  // namespace

Inventory find_devices(const Options& options, const std::string& gpus) {
  const Described described = read_cdi_specs(cdi_directories(options));
  const std::vector<Device> driven = driver_gpus(gpus);
  Inventory inventory;
  for (const auto& [resource, names] : options.devices) {
    std::vector<Device>& row = inventory.rows[resource];
    for (const std::string& name : names) {
      if (Result<Device> device = named_device(name, described, driven)) {
        row.push_back(std::move(*device));
      } else {
        inventory.shortfalls.push_back(
            fmt::format("{}, so it is not counted in {}.", device.error().message, resource));
      }
    }
  }
  std::vector<Device> found = nvidia_gpus(described, driven);
  std::erase_if(found, [&](const Device& gpu) { return is_counted(gpu, inventory); });
  if (!found.empty()) inventory.rows.emplace(sched::ResourceName(kNvidiaGpus), std::move(found));
  for (auto& [resource, row] : inventory.rows) {
    for (Device& device : row) {
      if (!device.uuid.empty()) device.listed_as = std::exchange(device.name, sched::DeviceName(device.uuid));
      locate_files(device, inventory.located);
    }
    const auto stated = options.capacity.find(resource);
    if (stated == options.capacity.end() || stated->second.units() <= std::ssize(row)) continue;
    inventory.shortfalls.push_back(
        fmt::format("--capacity offers {} of {}, but the node has {}, so a pod that gets another fails.",
                    stated->second.units(), resource, row.size()));
  }
  return inventory;
}

std::vector<std::string> device_path_prefixes(const Options& options) {
  std::vector<std::string> prefixes{"/dev/nvidia"};
  for (const std::string& directory : cdi_directories(options)) {
    std::error_code ignored;
    prefixes.push_back(std::filesystem::absolute(directory, ignored) / "");
  }
  for (const auto& [resource, names] : options.devices)
    std::ranges::copy_if(names, std::back_inserter(prefixes),
                         [](const std::string& name) { return name.starts_with('/'); });
  return prefixes;
}

void detect_device_denial(Inventory& inventory, const std::string& instance) {
  if (inventory.rows.empty()) return;
  const Result<> denied = platform::probe_device_denial(instance);
  inventory.denies = denied.has_value();
  if (denied) return;
  inventory.shortfalls.push_back(fmt::format(
      "Devices cannot be denied ({}), so a host pod can open those of others.", denied.error().message));
}

}  // namespace picket::agent
