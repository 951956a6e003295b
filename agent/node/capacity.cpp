#include "agent/node/capacity.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "agent/protocol/version.h"

namespace picket::agent {
namespace {

using sched::Quantity;
using sched::ResourceName;

constexpr std::int64_t kMebibyte = std::int64_t{1} << 20;
constexpr std::int64_t kCpuReserveMilli = 100;
constexpr std::int64_t kMemoryReserveMin = 256 * kMebibyte;
constexpr std::int64_t kPodsMax = 1000;  // Bounds pods that request nothing.
constexpr std::int64_t kMemoryForEachPod = 2 * kMebibyte;

// Whole mebibytes read better, and a few bytes make no difference to what fits.
Quantity rounded_bytes(std::int64_t bytes) {
  return Quantity::from_bytes(std::max<std::int64_t>(bytes, 0) / kMebibyte * kMebibyte);
}

// Volumes store this path. picket closes the directory to other users, so it is never the admin's own.
std::string volume_directory_of(const Options& options) {
  const bool moved = !options.volume_dir.empty();
  std::error_code ignored;
  return (std::filesystem::absolute(moved ? options.volume_dir : options.data_dir, ignored) /
          (moved ? "picket-volumes" : "volumes"))
      .lexically_normal();
}

}  // namespace

sched::NodeFacts facts_of(const sched::NodeName& name, const platform::Host& host, const Options& options,
                          const Inventory& devices) {
  const ResourceName cpu("cpu");
  const ResourceName memory("memory");
  const ResourceName disk("ephemeral-storage");
  sched::ResourceList reserve = options.reserve;
  reserve.try_emplace(cpu, Quantity::from_milli(kCpuReserveMilli));
  reserve.try_emplace(memory, Quantity::from_bytes(std::max(host.memory.value / 20, kMemoryReserveMin)));

  sched::NodeFacts facts{.name = name, .labels = options.labels, .host_images = options.host_images};
  facts.capacity = {{cpu, Quantity::from_milli(host.cpu.value)},
                    {memory, rounded_bytes(host.memory.value)},
                    {disk, rounded_bytes(host.disk.value)}};
  facts.allocatable = {
      {cpu, Quantity::from_milli(std::max<std::int64_t>(host.cpu.value - reserve[cpu].milli(), 0))},
      {memory, rounded_bytes(host.memory.value - reserve[memory].units())},
      {disk, rounded_bytes(host.disk.value - reserve[disk].units())}};
  const ResourceName pods("pods");
  facts.capacity[pods] = facts.allocatable[pods] =
      Quantity::from_units(std::min(kPodsMax, host.own_memory.value / kMemoryForEachPod));
  for (const auto& [resource, row] : devices.rows)
    facts.capacity[resource] = facts.allocatable[resource] = Quantity::from_units(std::ssize(row));
  for (const auto& [resource, amount] : options.capacity) {
    facts.allocatable[resource] = amount;
    facts.capacity[resource] = std::max(facts.capacity[resource], amount);
  }
  facts.volume_directory = volume_directory_of(options);
  facts.system.emplace() = {host.kernel,          host.distribution, "picket://" PICKET_VERSION,
                            kubernetes_version(), "linux",           host.arch};
  facts.rootless = geteuid() != 0;
  facts.labels.try_emplace("kubernetes.io/hostname", name.text);
  facts.labels.try_emplace("kubernetes.io/arch", host.arch);
  facts.labels.try_emplace("kubernetes.io/os", "linux");
  return facts;
}

}  // namespace picket::agent
