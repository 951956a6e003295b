#include "platform/doctor.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

namespace picket::platform {
namespace {

// A directory stands in for a pure v2 hierarchy, which a hybrid machine cannot mount.
TEST(Doctor, TellsWhyAV2ControllerCannotBeUsed) {
  std::string folder = testing::TempDir() + "picket-checkup-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  const Cgroup top{folder, "", true};
  const Cgroup own = top.child("own");
  std::filesystem::create_directory(own.directory);
  const auto memory = [&](const Cgroup& parent) { return check_cgroups({parent}, {top}).at(3); };

  std::ofstream(top.file("cgroup.controllers")) << "cpuset cpu io pids\n";
  EXPECT_EQ(memory(own).found, "missing");
  EXPECT_THAT(memory(own).fix, testing::HasSubstr("cgroup_enable=memory"));

  std::ofstream(top.file("cgroup.controllers")) << "cpu memory pids\n";
  EXPECT_EQ(memory(own).found, "not handed down to this cgroup");
  EXPECT_THAT(memory(own).fix, testing::HasSubstr("Delegate=yes"));

  std::ofstream(own.file("cgroup.controllers")) << "memory\n";
  std::ofstream(own.file("cgroup.type")) << "domain\n";
  EXPECT_EQ(memory(own.child("not-made-yet")).consequence, "");

  std::ofstream(own.file("cgroup.procs")) << "1\n";
  EXPECT_THAT(memory(own).found, testing::StartsWith("other processes share"));
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace picket::platform
