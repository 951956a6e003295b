#include <gtest/gtest.h>

#include "agent/leader/nodes/port_poller.h"
#include "agent/node/devices.h"
#include "sched/kinds/registry.h"
#include "sched/scheduler.h"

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
  sched::VolcanoJob job;
  job.metadata.name = sched::ObjectName("web");
  job.spec.roles = {{.replicas = 1}};
  job.spec.roles[0].pod.spec.containers = {
      {.name = sched::ContainerName("main"), .command = {"true"}, .ports = {http}}};
  sched::Scheduler scheduler({}, {}, {1, 2}, {});
  ASSERT_TRUE(scheduler.create(job, {}));
  scheduler.step({});

  std::vector<MemberId> asked;
  PortPoller watch(*this, scheduler.wanted_ports(), [&](MemberId node) { asked.push_back(node); });
  watch.note(MemberId(1), {{.port = sched::Port(22)}});
  EXPECT_FALSE(due_);
  watch.note(MemberId(2), {http});
  ASSERT_TRUE(due_);
  on_expiry_();
  EXPECT_EQ(asked, std::vector{MemberId(2)});

  const auto step = [&] {
    scheduler.step({});
    watch.review();
  };
  sched::NodeFacts free_node{.name = sched::NodeName("c")};
  free_node.capacity[sched::ResourceName("pods")] = sched::Quantity::from_units(10);
  free_node.allocatable = free_node.capacity;
  scheduler.node_heard(free_node, {});
  step();
  EXPECT_FALSE(due_) << "the replica is placed";
  job.metadata.name = sched::ObjectName("other");
  ASSERT_TRUE(scheduler.create(job, {}));
  step();
  EXPECT_TRUE(due_);
  watch.note(MemberId(2), {});
  EXPECT_FALSE(due_);
}

}  // namespace
}  // namespace picket::agent
