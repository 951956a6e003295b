#include "agent/node/devices.h"

#include <gmock/gmock.h>
#include <sys/sysmacros.h>

#include <filesystem>
#include <fstream>

#include "agent/codec/cdi.h"
#include "agent/node/find_devices.h"

namespace picket::agent {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const sched::ResourceName kGpus(kNvidiaGpus);

sched::DeviceGrant grant_of(const std::vector<int>& indexes, const std::vector<std::string>& names = {}) {
  sched::DeviceGrant grant{kGpus};
  for (const int index : indexes) grant.indexes.emplace_back(index);
  for (const std::string& name : names) grant.names.emplace_back(name);
  return grant;
}

TEST(Cdi, EveryEditIsRead) {
  const Result<CdiSpec> spec = parse_cdi(R"(---
cdiVersion: 0.7.0
kind: example.com/fpga
annotations: {a: b}
containerEdits:
  env: [A=b=c]
  additionalGids: [0, 44]
  mounts:
  - {hostPath: /lib/a.so, containerPath: /usr/lib/a.so, type: bind, options: [ro, bind]}
  - {hostPath: tmpfs, containerPath: /run/a, type: tmpfs}
  hooks: [{hookName: createContainer, path: /bin/h, args: [h, 755], env: [B=], timeout: 3}]
devices:
- name: 0
  containerEdits:
    deviceNodes:
    - {path: /dev/a}
    - {path: /dev/b, hostPath: /dev/c, type: b, major: 7, fileMode: 0640, permissions: r, uid: 1, gid: 2}
    - {path: /dev/d, fileMode: 8630}
    - {path: /dev/e, major: 195, minor: 1, permissions: none}
)",
                                         "f");
  ASSERT_TRUE(spec) << spec.error().message;
  EXPECT_EQ(spec->common,
            (platform::DeviceEdits{
                .mounts = {{"/lib/a.so", "/usr/lib/a.so", "", {"ro", "bind"}}, {"tmpfs", "/run/a", "tmpfs"}},
                .env = {"A=b=c"},
                .hooks = {{"createContainer", "/bin/h", {"h", "755"}, {"B="}, Duration(3000)}},
                .groups = {44}}));
  using platform::DeviceNode;
  EXPECT_THAT(
      spec->devices.at(0).edits.nodes,
      ElementsAre(
          DeviceNode{.host_path = "/dev/a", .path = "/dev/a", .permissions = "rwm"},
          DeviceNode{"/dev/c", "/dev/b", platform::DeviceType::kBlock, makedev(7, 0), "r", 0640, 1, 2},
          DeviceNode{.host_path = "/dev/d", .path = "/dev/d", .permissions = "rwm", .mode = 0666},
          DeviceNode{.host_path = "/dev/e",
                     .path = "/dev/e",
                     .permissions = "",
                     .fallback_number = makedev(195, 1)}));
}

TEST(Cdi, AFaultNamesItsLineAndField) {
  const auto with = [](const char* edits) {
    return fmt::format("cdiVersion: 1.0.0\nkind: a.b/c\ndevices:\n- name: x\n  containerEdits: {}\n", edits);
  };
  for (const auto& [text, fault] : std::vector<std::pair<std::string, std::string>>{
           {"", "f: expected one document"},
           {"[1]", "f:1: cdiVersion: "},
           {"a: [", "f:1: bad YAML"},
           {"cdiVersion: 2.0.0\nnew: 1",
            "f:1: cdiVersion: picket reads versions 0.3.0 to 1.1.0, and not \"2"},
           {"cdiVersion: 0.5.0\nkind: gpu", "f:2: kind: expected VENDOR/CLASS"},
           {R"({"cdiVersion": "0.5.0", "kind": "a.b/c"})", "devices: at least one"},
           {with("{mount: []}"), "f:5: devices[0].containerEdits.mount: unknown field; did you mean"},
           {with("{intelRdt: {closID: a}}"), "intelRdt: picket does not support it"},
           {with("{env: A=b}"), "env: expected a list"},
           {with("{env: [A]}"), "env[0]: expected NAME=VALUE"},
           {with("{deviceNodes: [/dev/a]}"), "deviceNodes[0]: expected a map"},
           {with("{deviceNodes: [{path: a}]}"), "path: expected an absolute path"},
           {with("{deviceNodes: [{path: /a, major: -1}]}"), "major: expected a whole number"},
           {with("{hooks: [{hookName: later, path: /a}]}"), "hookName: expected one of prestart"},
           {with("{}") + "- name: x", "f:6: devices[1].name: another device"}}) {
    const Result<CdiSpec> spec = parse_cdi(text, "f");
    EXPECT_THAT(spec ? "" : spec.error().message, HasSubstr(fault)) << text;
  }
}

class Gpus : public testing::Test {
 protected:
  Gpus() {
    EXPECT_NE(mkdtemp(folder.data()), nullptr);
    options.cdi_dirs = {folder + "/etc", folder + "/run"};
  }
  ~Gpus() override { std::filesystem::remove_all(folder); }

  void save(const std::string& name, const std::string& text) const {
    const std::filesystem::path path = folder + "/" + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }

  void drive(const std::string& address, int unit, const std::string& uuid,
             const char* excluded = "No") const {
    save("gpus/" + address + "/information",
         fmt::format("Model: \t\t A10\nGPU UUID: \t {}\nDevice Minor: \t {}\nGPU Excluded:\t {}\n", uuid,
                     unit, excluded));
  }

  // Each device is a name and the list of its nodes.
  void describe(const std::string& file,
                const std::vector<std::pair<std::string, std::string>>& devices) const {
    std::string text =
        "cdiVersion: 0.5.0\nkind: nvidia.com/gpu\ncontainerEdits: {deviceNodes: [path: /dev/nvidiactl]}\n"
        "devices:\n";
    for (const auto& [name, nodes] : devices)
      text += fmt::format("- {{name: '{}', containerEdits: {{deviceNodes: [{}]}}}}\n", name, nodes);
    save(file, text);
  }

  std::vector<std::string> found() {
    site.devices = find_devices(options, folder + "/gpus");
    std::vector<std::string> lines;
    for (const auto& [resource, row] : site.devices.rows) {
      for (const Device& device : row)
        lines.push_back(fmt::format("{} {}", device.name, device.own.nodes.at(0).host_path));
    }
    return lines;
  }

  // Its containers ask for one each.
  [[nodiscard]] sched::Assignment assigned(const std::vector<int>& indexes) const {
    sched::Assignment assignment;
    assignment.spec.containers.assign(indexes.size(),
                                      {.resources = {.requests = {{kGpus, sched::Quantity::from_units(1)}}}});
    site.devices.name_devices(assignment.devices.emplace_back(grant_of(indexes)), {});
    return assignment;
  }

  [[nodiscard]] platform::PodSpec given(const std::vector<int>& indexes, bool in_image) const {
    platform::PodSpec spec;
    spec.containers.resize(indexes.size());
    if (in_image) spec.containers.front().image = platform::ImageSpec();
    add_device_access(spec, assigned(indexes), site);
    return spec;
  }

  std::string folder = testing::TempDir() + "gpus-XXXXXX";
  Options options;
  NodeContext site;
};

TEST_F(Gpus, TheDriversAreCountedInPciOrderAndNotByMinorNumber) {
  EXPECT_THAT(found(), IsEmpty());
  drive("0000:af:00.0", 0, "GPU-c");
  drive("0000:3b:00.0", 2, "GPU-a");
  drive("0000:5e:00.0", 1, "GPU-????");
  drive("0000:60:00.0", 3, "GPU-x", "Yes");
  EXPECT_THAT(found(), ElementsAre("GPU-a /dev/nvidia2", "/dev/nvidia1 /dev/nvidia1", "GPU-c /dev/nvidia0"));
  EXPECT_EQ(given({0}, false).containers[0].devices.nodes.at(0).number, makedev(195, 2));
  EXPECT_THAT(given({0}, true).device_fault, HasSubstr("nvidia-ctk cdi generate"));
  EXPECT_THAT(given({0, 1, 2, 3}, false).device_fault, HasSubstr("device 3 of nvidia.com/gpu is missing"));
}

TEST_F(Gpus, ASpecCountsEachOnceUnderItsManyNames) {
  describe("etc/nvidia.yaml", {{"0", "path: /dev/nvidia3"},
                               {"10", "path: /dev/nvidia0"},
                               {"1:0", "path: /dev/nvidia1, path: /dev/nvidia-caps/c21"},
                               {"2", "path: /dev/nvidia9"},
                               {"GPU-a", "path: /dev/nvidia3"},
                               {"MIG-m", "path: /dev/nvidia1, path: /dev/nvidia-caps/c21"},
                               {"all", "path: /dev/nvidia3, path: /dev/nvidia0"}});
  describe("run/nvidia.yaml", {{"2", "path: /dev/nvidia2"}});
  save("etc/broken.json", "{");
  EXPECT_THAT(found(), ElementsAre("GPU-a /dev/nvidia3", "nvidia.com/gpu=2 /dev/nvidia2",
                                   "nvidia.com/gpu=10 /dev/nvidia0"));
  EXPECT_EQ(given({0}, true).containers[0].devices.nodes.size(), 2U);
  EXPECT_EQ(given({0}, false).containers[0].devices.nodes.size(), 1U);

  drive("0000:3b:00.0", 3, "GPU-new");
  drive("0000:5e:00.0", 1, "GPU-split");
  options.devices[sched::ResourceName("nvidia.com/mig")] = {"nvidia.com/gpu=1:0", "nvidia.com/gpu=1:1"};
  EXPECT_THAT(found(), ElementsAre("GPU-new /dev/nvidia3", "MIG-m /dev/nvidia1"));
  EXPECT_THAT(site.devices.shortfalls, ElementsAre(HasSubstr("No CDI spec describes nvidia.com/gpu=1:1")));
}

TEST_F(Gpus, AUuidFollowsItsGpuToAnotherMinorNumberOrIsNotCounted) {
  describe("etc/nvidia.yaml", {{"0", "path: /dev/nvidia0, path: /dev/dri/card0"},
                               {"1", "path: /dev/nvidia1"},
                               {"GPU-a", "path: /dev/nvidia0, path: /dev/dri/card0"},
                               {"GPU-b", "path: /dev/nvidia1"},
                               {"MIG-m", "path: /dev/nvidia1, path: /dev/nvidia-caps/c21"}});
  drive("0000:02:00.0", 0, "GPU-a");
  drive("0000:03:00.0", 1, "GPU-b");
  EXPECT_THAT(found(), ElementsAre("GPU-a /dev/nvidia0", "GPU-b /dev/nvidia1"));
  const sched::Assignment granted = assigned({0});

  drive("0000:02:00.0", 1, "GPU-a");
  drive("0000:03:00.0", 0, "GPU-b");
  EXPECT_THAT(found(), ElementsAre("GPU-a /dev/nvidia1", "GPU-b /dev/nvidia0"));
  platform::PodSpec restarted{.containers = {{}}};
  add_device_access(restarted, granted, site);
  EXPECT_THAT(restarted.containers[0].devices.nodes,
              ElementsAre(testing::Field(&platform::DeviceNode::host_path, "/dev/nvidia1")));

  options.devices[kGpus] = {"nvidia.com/gpu=GPU-a", "nvidia.com/gpu=MIG-m"};
  EXPECT_THAT(found(), ElementsAre("GPU-a /dev/nvidia1"));
  drive("0000:02:00.0", 1, "GPU-new");
  EXPECT_THAT(found(), IsEmpty());
  EXPECT_THAT(site.devices.shortfalls,
              testing::Contains(HasSubstr("no GPU that matches nvidia.com/gpu=GPU-a")));
}

TEST_F(Gpus, AGrantKeepsItsGpuOnceTheUuidIsKnown) {
  drive("0000:02:00.0", 0, "GPU-a");
  drive("0000:03:00.0", 1, "GPU-b");
  found();
  sched::DeviceGrant next = grant_of({1});
  site.devices.name_devices(next, {grant_of({0}, {"/dev/nvidia1"})});
  EXPECT_EQ(next.names.at(0).text, "GPU-a");
}

TEST_F(Gpus, OneThatIsNamedIsNotCountedAgain) {
  drive("0000:02:00.0", 0, "GPU-a");
  drive("0000:03:00.0", 1, "GPU-b");
  options.devices[sched::ResourceName("example.com/display")] = {"/dev/nvidia1"};
  EXPECT_THAT(found(), ElementsAre("GPU-b /dev/nvidia1", "GPU-a /dev/nvidia0"));
}

TEST_F(Gpus, CudaIsToldAUuidOrElseAPlaceAmongWhatTheContainerCanOpen) {
  for (const int unit : {0, 1, 2, 3})
    drive(fmt::format("0000:0{}:00.0", unit), unit, unit == 3 ? "GPU-d" : "");
  found();
  const auto visible = [&](std::size_t container, bool in_image) {
    return device_variables(assigned({1, 2, 3}), site, container, in_image).at("CUDA_VISIBLE_DEVICES");
  };
  EXPECT_EQ(visible(1, false), "2");
  EXPECT_EQ(visible(1, true), "0");
  EXPECT_THAT(given({0}, false).counted_devices, IsEmpty());
  site.devices.denies = true;
  EXPECT_EQ(visible(1, false), "1");
  EXPECT_EQ(visible(2, false), "GPU-d");
  EXPECT_EQ(given({0}, false).counted_devices.size(), 4U);
}

TEST_F(Gpus, AHeldIndexKeepsItsDeviceWhenTheRowChanges) {
  drive("0000:02:00.0", 1, "GPU-b");
  drive("0000:03:00.0", 2, "GPU-c");
  found();
  const auto named = [&](int index, const std::vector<sched::DeviceGrant>& held) {
    sched::DeviceGrant grant = grant_of({index});
    site.devices.name_devices(grant, held);
    return grant.names.at(0).text;
  };
  EXPECT_EQ(named(0, {}), "GPU-b");
  EXPECT_EQ(named(1, {grant_of({1}, {"GPU-b"})}), "GPU-b");
  EXPECT_EQ(named(0, {grant_of({1}, {"GPU-b"})}), "GPU-c");
  EXPECT_EQ(named(0, {grant_of({0}, {"GPU-a"})}), "GPU-a");
  EXPECT_EQ(named(2, {grant_of({0, 1}, {"GPU-c", "GPU-b"})}), "");
}

}  // namespace
}  // namespace picket::agent
