#include <gtest/gtest.h>

#include "agent/leader/nodes/port_poller.h"
#include "agent/node/devices.h"
#include "sched/kinds/registry.h"

namespace picket::agent {
namespace {

const sched::ResourceName kNvidia("nvidia.com/gpu");

sched::Container with_gpus(std::int64_t count) {
  return {.resources = {.requests = {{kNvidia, sched::Quantity::from_units(count)}}}};
}

TEST(Devices, ContainersThatRunTogetherShareNone) {
  sched::Assignment assignment;
  assignment.spec.init_containers = {with_gpus(3), with_gpus(1), with_gpus(2)};
  assignment.spec.init_containers[1].restart_policy = sched::RestartPolicy::kAlways;
  assignment.spec.containers = {with_gpus(1), {}, with_gpus(1)};
  assignment.devices = {{kNvidia, {sched::DeviceIndex(1), sched::DeviceIndex(4), sched::DeviceIndex(5)}}};
  std::vector<std::string> seen;
  seen.reserve(6);
  for (std::size_t container = 0; container < 6; ++container)
    seen.push_back(device_variables(assignment, {}, container, false).at("CUDA_VISIBLE_DEVICES"));
  EXPECT_EQ(seen, (std::vector<std::string>{"1,4,5", "1", "4,5", "4", "", "5"}));
}

class PortPollerTest : public testing::Test, public EventLoop {
 protected:
  struct Bell : Timer {
    explicit Bell(std::optional<Instant>& due) : due(due) {}
    void set(std::optional<Instant> at) override { due = at; }
    std::optional<Instant>& due;
  };

  [[nodiscard]] Instant now() const override { return {}; }
  [[nodiscard]] WallTime wall_time() const override { return {}; }
  void post(Work) override {}
  void post_write(Work) override {}
  void post_read(Work) override {}
  std::unique_ptr<WallTimer> wall_timer(Work) override { return nullptr; }
  [[nodiscard]] sched::Zones zones() const override { return {}; }
  std::uint64_t random() override { return 0; }
  std::unique_ptr<Timer> timer(Work on_expiry) override {
    on_expiry_ = std::move(on_expiry);
    return std::make_unique<Bell>(due_);
  }

  std::optional<Instant> due_;
  Work on_expiry_;
};

TEST_F(PortPollerTest, ANodeIsAskedOnlyWhileAReplicaWaitsForItsPort) {
  const sched::ContainerPort http{.port = sched::Port(80)};
  sched::Pod pod;
  pod.spec.containers = {{.ports = {http}}};
  sched::VolcanoJob job;
  job.metadata.created_in = sched::Serial(7);
  job.spec.roles = {{.replicas = 1}};
  job.spec.roles[0].pod.spec = pod.spec;
  pod.spec.node = sched::NodeName("c");
  pod.status.task = sched::TaskStatus::kRunning;
  pod.status.replica = {job.metadata.created_in};
  const auto placed = std::make_shared<const sched::Object>(pod);

  std::vector<MemberId> asked;
  PortPoller watch(*this, {job}, [&](MemberId node) { asked.push_back(node); });
  watch.note(MemberId(1), {{.port = sched::Port(22)}});
  EXPECT_FALSE(due_);
  watch.note(MemberId(2), {http});
  ASSERT_TRUE(due_);
  on_expiry_();
  EXPECT_EQ(asked, std::vector{MemberId(2)});

  watch.note({{nullptr, placed}});
  EXPECT_FALSE(due_);
  watch.note({{placed, nullptr}});
  EXPECT_TRUE(due_);
  watch.note(MemberId(2), {});
  EXPECT_FALSE(due_);
}

}  // namespace
}  // namespace picket::agent
