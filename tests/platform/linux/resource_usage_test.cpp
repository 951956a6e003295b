#include "platform/linux/resource_usage.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

namespace picket::platform {
namespace usage_test {

using namespace std::chrono_literals;

Counters counted_from(Cgroup cgroup, const std::map<std::string, std::string>& files) {
  cgroup.directory = testing::TempDir() + "picket-usage-XXXXXX";
  EXPECT_NE(mkdtemp(cgroup.directory.data()), nullptr);
  for (const auto& [name, text] : files) std::ofstream(cgroup.file(name)) << text;
  const Counters counters = counters_of({{cgroup}});
  std::filesystem::remove_all(cgroup.directory);
  return counters;
}

TEST(Usage, IsReadFromEitherVersionOfCgroups) {
  const Counters v2 = counted_from({.v2 = true, .controllers = {"memory"}},
                                   {{"cpu.stat", "usage_usec 1500\nuser_usec 1000\n"},
                                    {"memory.current", "9000\n"},
                                    {"memory.stat", "anon 4000\ninactive_file 2000\nactive_file 3000\n"}});
  const Counters v1 = counted_from({.controllers = {"cpu", "memory"}},
                                   {{"cpuacct.usage", "1500000\n"},
                                    {"memory.usage_in_bytes", "9000\n"},
                                    {"memory.stat", "inactive_file 1\ntotal_inactive_file 2000\n"}});
  for (const Counters& each : {v1, v2}) {
    EXPECT_EQ(each.cpu, 1500us);
    EXPECT_EQ(each.memory, Bytes(7000));
  }
  const Counters removed = counted_from({.controllers = {"cpu", "memory"}}, {});
  EXPECT_FALSE(removed.cpu || removed.memory);
}

TEST(Usage, OfAMachineLeavesOutIdleTimeAndCaches) {
  const char* memory = "MemTotal:        1000 kB\nMemFree:          100 kB\nMemAvailable:     600 kB\n";
  const Counters before =
      machine_counters("cpu  10 10 10 500 500 10 10 0 0 0\ncpu0 1 1 1 1 1 1 1\n", memory, 100);
  const Counters after = machine_counters("cpu  60 15 20 900 900 15 15 0 0 0\n", memory, 100);
  const Load load = load_between(before, after, 500ms);
  EXPECT_EQ(load.cpu, MilliCpus(1500));
  EXPECT_EQ(load.memory, Bytes(400 << 10));
  EXPECT_FALSE(load_between({}, after, 500ms).cpu);
}

}  // namespace usage_test
}  // namespace picket::platform
