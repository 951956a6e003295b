#include "platform/teardown/cgroup_owner.h"

#include <gmock/gmock.h>

#include "platform/teardown/inspect_scope.h"

namespace picket::platform {
namespace {

const std::string kSomeUid = "6f1c2d9e-0b7a-4c55-9e21-3a8d7b64f0c2";
const std::string kSomeSlice = "kubepods-burstable-pod6f1c2d9e_0b7a_4c55_9e21_3a8d7b64f0c2.slice";
const std::string kSomeId = "c0ffee" + std::string(58, '1');
const std::string kOuterId(64, 'a');

TEST(CgroupOwner, IsNamedByEachRuntimesLayout) {
  const std::string systemd = "/kubepods.slice/kubepods-burstable.slice/" + kSomeSlice;
  const std::string hash(32, 'b');
  const std::vector<std::array<std::string, 4>> cases = {
      // Path, pod, container, unit.
      {"/kubepods/pod" + kSomeUid, kSomeUid},
      {"/kubepods/besteffort/pod" + kSomeUid + "/" + kSomeId, kSomeUid, kSomeId},
      {"/kubepods/burstable/pod" + hash + "/crio-" + kSomeId, hash, kSomeId},
      {systemd, kSomeUid},
      {systemd + "/cri-containerd-" + kSomeId + ".scope", kSomeUid, kSomeId},
      {systemd + "/crio-" + kSomeId + ".scope", kSomeUid, kSomeId},
      {systemd + "/crio-conmon-" + kSomeId + ".scope", kSomeUid, kSomeId},
      {systemd + "/docker-" + kSomeId + ".scope", kSomeUid, kSomeId},
      {"/system.slice/containerd.service/" + kSomeSlice + ":cri-containerd:" + kSomeId, kSomeUid, kSomeId},
      {"/docker/" + kOuterId + "/kubelet.slice/kubelet-" + kSomeSlice, kSomeUid},
      {"/docker/" + kSomeId, "", kSomeId},
      {"/k8s.io/" + kSomeId, "", kSomeId},
      {"/system.slice/docker-" + kSomeId + ".scope", "", kSomeId},
      {"/libpod_parent/libpod-" + kSomeId, "", kSomeId},
      {"/user.slice/user@1000.service/user.slice/libpod-" + kSomeId + ".scope", "", kSomeId},
      {"/machine.slice/machine-libpod_pod_" + kOuterId + ".slice"},
      {"/system.slice/picket.service/picket-1a2b/pods/" + kSomeUid, kSomeUid},
      {"/picket-1a2b/pods/" + kSomeUid + "-2", kSomeUid},
      {"/system.slice/picket.service/picket-1a2b/monitors", "", "", "picket.service"},
      {"/system.slice/mnt-data.mount", "", "", "mnt-data.mount"},
      {"/user.slice/user@1000.service/app.slice/podman.service", "", "", "podman.service"},
      {"/podcasts/pod" + std::string(36, 'x')},
      {"/docker/" + kSomeId + "0"},
      {"/"},
      {""},
  };
  for (const auto& [path, pod, container, unit] : cases) {
    EXPECT_EQ(cgroup_owner_at(path), (CgroupOwner{path, PodUid(pod), ContainerId(container), UnitName(unit)}))
        << path;
  }
}

TEST(CgroupOwner, TakesInWhatAContainerMakesBeneathItself) {
  const std::string own = "/machine.slice/libpod-" + kSomeId + ".scope";
  EXPECT_EQ(cgroup_owner_at(own + "/container/system.slice/cron.service"), cgroup_owner_at(own));
}

TEST(CgroupOwner, IsReadFromTheHierarchyThatSaysTheMost) {
  EXPECT_EQ(
      cgroup_owner_of("4:memory:/docker/" + kSomeId + "\n0::/system.slice/docker.service\n").container.text,
      kSomeId);
  EXPECT_EQ(cgroup_owner_of("8:pids:/\n0::/docker/" + kSomeId + " (deleted)\n").cgroup, "/docker/" + kSomeId);
  EXPECT_EQ(cgroup_owner_of("4:memory:/a\n0::/b\n").cgroup, "/b");
  EXPECT_EQ(cgroup_owner_of("4:memory:/a\n0::/\n").cgroup, "/a");
  EXPECT_EQ(cgroup_owner_of("").cgroup, "/");
}

TEST(CgroupOwner, IsFoundByTheStartOfAnIdOrAWholeName) {
  const std::string path = "/k3s.service/" + kOuterId + "/" + kSomeSlice + "/crio-" + kSomeId + ".scope";
  for (const char* name : {"6f1c2d9e-0b", "c0ffee", "aaaa", "k3s.service", "k3s"}) {
    EXPECT_TRUE(is_within_named(path, name)) << name;
  }
  for (const char* name : {"0b7a", "ffee", "k3"}) EXPECT_FALSE(is_within_named(path, name)) << name;
}

TEST(Scope, TakesAPathHoweverItIsSpelt) {
  for (const char* typed : {"/a/b", "a/b", "//a/./b/", " /a/b\r\n", "0::/a/b (deleted)", "4:cpu,cpuacct:/a/b",
                            "/sys/fs/cgroup/a/b"}) {
    const Scope scope = Scope::parse(typed).value();
    EXPECT_EQ(scope.text(), "/a/b") << typed;
    EXPECT_TRUE(scope.contains_process("8:pids:/\n0::/a/b/c (deleted)\n"));
    EXPECT_FALSE(scope.contains("/a/bc"));
  }
  EXPECT_TRUE(Scope::parse("/sys/fs/cgroup")->contains("/a"));
  EXPECT_TRUE(Scope::parse("containerd://" + kSomeId)->contains("/k8s.io/" + kSomeId));
  for (const char* typed : {"", " ", "docker://", "/a/../b"}) EXPECT_FALSE(Scope::parse(typed)) << typed;
}

}  // namespace
}  // namespace picket::platform
