#include <gmock/gmock.h>

#include "agent/cluster/job_key.h"
#include "agent/leader/commit/effects.h"
#include "agent/leader/nodes/peer_list_publisher.h"
#include "agent/node/job_member_spec.h"
#include "base/wire.h"
#include "sched/kinds/registry.h"
#include "sched/kinds/volcano_job/pod_template.h"
#include "sched/plugins/texts.h"
#include "sched/scheduler.h"

namespace picket::agent {
namespace {

using Words = std::vector<std::string>;

// A scheduler, and what each node knows from its peer lists.
class Plugged : public testing::Test {
 protected:
  void add_node(const std::string& name, std::int64_t cpus, const std::string& address,
                std::vector<sched::ContainerPort> in_use = {}) {
    const sched::ResourceList room{{sched::ResourceName("cpu"), sched::Quantity::from_units(cpus)}};
    scheduler_.node_heard({.name = sched::NodeName(name),
                           .capacity = room,
                           .allocatable = room,
                           .ports_in_use = std::move(in_use),
                           .address = sched::IpAddress(address)},
                          {});
    step();
  }

  static sched::VolcanoJob job_with(const std::map<std::string, Words>& plugins,
                                    const std::vector<std::pair<std::string, std::int32_t>>& roles) {
    sched::VolcanoJob job{{sched::ObjectName("j")}};
    for (const auto& [name, flags] : plugins) job.spec.plugins[sched::PluginName(name)] = flags;
    for (const auto& [name, replicas] : roles) {
      sched::Role& role = job.spec.roles.emplace_back(sched::Role{sched::RoleName(name), replicas});
      role.pod.spec.containers = {
          {.name = sched::ContainerName(name),
           .command = {"true"},
           .resources = {.requests = {{sched::ResourceName("cpu"), sched::Quantity::from_units(1)}}}}};
    }
    return job;
  }

  std::string submit(const sched::VolcanoJob& job) {
    const sched::Verdict<sched::Object> made = scheduler_.create(job, {});
    step();
    return made ? "" : made.error().message;
  }

  void step() {
    const std::vector<sched::Change> changes = scheduler_.step({});
    for (const store::Record& record : records_for(changes).puts) bytes_ += record.body.size();
    for (const auto& [node, orders] : assignment_updates(changes, scheduler_))
      bytes_ += wire::encode(orders).size();
    for (const auto& [node, peer_lists] : peer_lists_.note(changes, scheduler_)) {
      for (const sched::PeerList& each : peer_lists) {
        bytes_ += wire::encode(each).size();
        known_[node.text].take(*wire::decode<sched::PeerList>(wire::encode(each)));
      }
    }
  }

  void run_all() {
    for (const sched::Stage stage : {sched::Stage::kPrepared, sched::Stage::kRunning}) {
      for (const auto& [node, peer_list] : known_) {
        for (const sched::Assignment& each : scheduler_.assignments(sched::NodeName(node))) {
          sched::Report report{each.task, stage};
          if (stage == sched::Stage::kRunning)
            report.containers = {{each.spec.containers[0].name, {.running = sched::ContainerRunning{}}}};
          scheduler_.observe(each.node, report, {});
        }
      }
      step();
    }
  }

  static sched::Ref named(sched::Kind kind, const std::string& name) {
    return {kind, sched::NamespaceName("default"), sched::ObjectName(name)};
  }
  sched::Pod pod(const std::string& name) {
    return object_cast<sched::Pod>(scheduler_.get(named(sched::Kind::kPod, name)).value());
  }
  std::string waits_for(const std::string& name) {
    return object_cast<sched::VolcanoJob>(
               scheduler_.get(named(sched::kKindOf<sched::VolcanoJob>, name)).value())
        .status.state.message;
  }
  std::int32_t port(const std::string& name, std::size_t index = 0) {
    return pod(name).spec.containers.front().ports.at(index).port.value;
  }
  sched::NamedTexts variables(const std::string& name) {
    const sched::Pod member = pod(name);
    const sched::Replica& replica = *member.status.replica;
    sched::NamedTexts all =
        list_variables(*known_.at(member.spec.node.text).outline, {replica.role, replica.index}).given;
    for (const sched::EnvVar& each : member.spec.containers.front().env) all[each.name] = each.value;
    return all;
  }
  Words hosts_on(const std::string& node) {
    Words lines;
    for (const sched::HostAlias& each : host_entries(known_.at(node)))
      lines.push_back(each.ip + " " + each.hostnames.front());
    return lines;
  }

  sched::Scheduler scheduler_{{}, {}, {1, 2}, {}};
  PeerListPublisher peer_lists_{scheduler_,
                                [](const sched::Uid& job) { return ssh_key_of(PrivateKey("cluster"), job); }};
  std::map<std::string, sched::PeerList> known_;
  std::size_t bytes_ = 0;
};

TEST_F(Plugged, PytorchJobsShareANodeWithAPortEach) {
  add_node("a", 6, "192.0.2.1");
  sched::VolcanoJob job = job_with({{"pytorch", {}}, {"env", {}}}, {{"master", 1}, {"worker", 2}});
  ASSERT_EQ(submit(job), "");
  EXPECT_EQ(variables("j-worker-1"), (sched::NamedTexts{{"MASTER_ADDR", "j-master-0.j"},
                                                        {"MASTER_PORT", std::to_string(port("j-master-0"))},
                                                        {"RANK", "2"},
                                                        {"VC_MASTER_HOSTS", "j-master-0.j"},
                                                        {"VC_MASTER_NUM", "1"},
                                                        {"VC_TASK_INDEX", "1"},
                                                        {"VC_WORKER_HOSTS", "j-worker-0.j,j-worker-1.j"},
                                                        {"VC_WORKER_NUM", "2"},
                                                        {"VK_TASK_INDEX", "1"},
                                                        {"WORLD_SIZE", "3"}}));
  EXPECT_TRUE(scheduler_.replace(job, {})) << "the same manifest again";
  job.metadata.name = sched::ObjectName("k");
  ASSERT_EQ(submit(job), "");
  EXPECT_NE(port("k-master-0"), port("j-master-0"));
}

TEST_F(Plugged, AChosenPortAvoidsListenersAndIsThenHeld) {
  std::vector<sched::ContainerPort> in_use;
  for (std::int32_t number = 21'000; number < 29'000; ++number) {
    if (number != 25'000) in_use.push_back({.port = sched::Port(number)});
  }
  add_node("a", 6, "192.0.2.1", in_use);
  ASSERT_EQ(submit(job_with({{"pytorch", {}}}, {{"master", 1}})), "");
  EXPECT_EQ(port("j-master-0"), 25'000);
  sched::VolcanoJob fixed = job_with({{"pytorch", {"-port", "25000"}}}, {{"master", 1}});
  fixed.metadata.name = sched::ObjectName("k");
  ASSERT_EQ(submit(fixed), "");
  EXPECT_THAT(waits_for("k"), testing::HasSubstr("port 25000/TCP is held by"));
}

TEST_F(Plugged, OnlyAnExplicitSshPortWaitsForTheNodesOwnSshd) {
  add_node("a", 6, "192.0.2.1", {{.port = sched::Port(22)}});
  sched::VolcanoJob job = job_with({{"mpi", {"--port=22"}}}, {{"master", 1}, {"worker", 2}});
  for (sched::Role& role : job.spec.roles) role.pod.spec.containers[0].ports = {{.port = sched::Port(22)}};
  ASSERT_EQ(submit(job), "");
  EXPECT_EQ(std::set({port("j-master-0"), port("j-worker-0"), port("j-worker-1"), 22}).size(), 4);
  EXPECT_EQ(variables("j-master-0").at("MPI_HOST"), "j-worker-0.j,j-worker-1.j");
  EXPECT_FALSE(variables("j-worker-0").contains("MPI_HOST"));
  EXPECT_THAT(ssh_hosts_text(known_.at("a")),
              testing::HasSubstr(fmt::format("HostName j-worker-1.j\n  Port {}\n", port("j-worker-1"))));

  job = job_with({{"ssh", {"--ssh-port=22"}}}, {{"w", 1}});
  job.metadata.name = sched::ObjectName("k");
  ASSERT_EQ(submit(job), "");
  EXPECT_THAT(waits_for("k"), testing::HasSubstr("port 22/TCP is in use by a program that is not a pod"));
}

TEST_F(Plugged, TensorflowListsAPortForEachMember) {
  add_node("a", 6, "192.0.2.1");
  ASSERT_EQ(submit(job_with({{"tensorflow", {"--worker=w"}}}, {{"ps", 1}, {"w", 2}})), "");
  EXPECT_EQ(std::set({port("j-ps-0"), port("j-w-0"), port("j-w-1")}).size(), 3);
  EXPECT_EQ(variables("j-w-1").at("TF_CONFIG"),
            fmt::format(R"({{"cluster":{{"ps":["j-ps-0.j:{}"],"worker":["j-w-0.j:{}","j-w-1.j:{}"]}},)"
                        R"("task":{{"type":"worker","index":1}}}})",
                        port("j-ps-0"), port("j-w-0"), port("j-w-1")));
}

TEST_F(Plugged, RayGetsItsCommands) {
  add_node("a", 6, "192.0.2.1");
  ASSERT_EQ(submit(job_with({{"ray", {"--dashboardPort=8265"}}}, {{"head", 1}, {"worker", 1}})), "");
  EXPECT_EQ(pod("j-head-0").spec.containers[0].command.at(2),
            fmt::format("ray start --head --block --dashboard-host=127.0.0.1 --port={} --dashboard-port=8265 "
                        "--ray-client-server-port={}",
                        port("j-head-0", 1), port("j-head-0", 2)));
  EXPECT_EQ(pod("j-worker-0").spec.containers[0].command.at(2),
            fmt::format("ray start --block --address=j-head-0.j:{}", port("j-head-0", 1)));
  EXPECT_THAT(hosts_on("a"), testing::Contains("192.0.2.1 j-head-svc"));
}

TEST_F(Plugged, SvcFilesFollowATemplatesOwnNames) {
  add_node("a", 6, "192.0.2.1");
  sched::VolcanoJob job = job_with({{"svc", {"--inject-hosts-env=false"}}}, {{"a-b", 2}, {"c", 2}});
  job.spec.roles[1].pod.spec.hostname = "one";
  job.spec.roles[1].pod.spec.subdomain = "net";
  ASSERT_EQ(submit(job), "");
  EXPECT_EQ(host_files(*known_.at("a").outline), (sched::NamedTexts{{"VC_A_B_HOSTS", "j-a-b-0.j,j-a-b-1.j"},
                                                                    {"VC_A_B_NUM", "2"},
                                                                    {"VC_C_HOSTS", "one.net"},
                                                                    {"VC_C_NUM", "1"},
                                                                    {"a_b.host", "j-a-b-0.j\nj-a-b-1.j"},
                                                                    {"c.host", "one.net"}}));
  EXPECT_THAT(variables("j-c-0"), testing::IsEmpty());
}

TEST_F(Plugged, NodesLearnOfLateMembersAndNewAddresses) {
  add_node("a", 1, "192.0.2.1");
  sched::VolcanoJob job = job_with({{"svc", {}}}, {{"w", 2}});
  job.spec.min_available = 1;
  ASSERT_EQ(submit(job), "");
  EXPECT_EQ(hosts_on("a"), Words{"192.0.2.1 j-w-0.j"});
  run_all();
  add_node("b", 1, "192.0.2.2");
  EXPECT_EQ(hosts_on("a"), (Words{"192.0.2.1 j-w-0.j", "192.0.2.2 j-w-1.j"}));
  add_node("b", 1, "192.0.2.9");
  EXPECT_EQ(hosts_on("a"), (Words{"192.0.2.1 j-w-0.j", "192.0.2.9 j-w-1.j"}));
  EXPECT_EQ(known_.at("a"), known_.at("b"));

  std::vector<sched::Object> stored;
  for (const sched::Kind kind : {sched::Kind::kPod, sched::kKindOf<sched::VolcanoJob>, sched::Kind::kNode})
    std::ranges::move(scheduler_.list(kind, {}, {}), std::back_inserter(stored));
  EXPECT_EQ(PeerListPublisher(sched::Scheduler(stored, scheduler_.revision(), {3, 4}, {}), {})
                .whole(sched::NodeName("a")),
            std::vector{known_.at("a")})
      << "a new leader's";
}

TEST_F(Plugged, BytesGrowInProportionToTheReplicas) {
  for (const char* name : {"a", "b", "c", "d"}) add_node(name, 600, "192.0.2.1");
  std::vector<std::size_t> each;
  for (const std::int32_t replicas : {100, 1'000}) {
    sched::VolcanoJob job = job_with({{"mpi", {}}}, {{"master", 1}, {"worker", replicas}});
    job.metadata.name = sched::ObjectName(replicas == 100 ? "j" : "k");
    job.metadata.annotations["picket/placement"] = "spread";
    bytes_ = 0;
    ASSERT_EQ(submit(job), "");
    ASSERT_EQ(std::ssize(known_.at("a").members), replicas + 1);
    each.push_back(bytes_ / static_cast<std::size_t>(replicas));
  }
  EXPECT_LT(each[1], each[0] * 11 / 10);

  run_all();
  bytes_ = 0;
  ASSERT_TRUE(scheduler_.remove(named(sched::Kind::kPod, "k-worker-7"), {sched::Seconds(0)}, {}));
  step();
  EXPECT_LT(bytes_, 10 * each[1]) << "replacing one member";
}

TEST_F(Plugged, AListThatNoProgramCouldStartWithIsLeftOut) {
  const sched::ListVariables lists =
      list_variables(outline_of(job_with({{"svc", {}}}, {{"w", 100'000}})), {sched::RoleName("w"), 0});
  EXPECT_EQ(lists.given, (sched::NamedTexts{{"VC_W_NUM", "100000"}}));
  EXPECT_EQ(lists.too_long, Words{"VC_W_HOSTS"});
}

TEST_F(Plugged, APodDoesNotStartWithoutItsTfConfig) {
  sched::PeerList peer_list;
  peer_list.outline = outline_of(job_with({{"tensorflow", {}}}, {{"worker", 100'000}}));
  const sched::Assignment assignment{.spec = {.containers = {{}}},
                                     .member = sched::PeerListEntry{.role = sched::RoleName("worker")}};
  EXPECT_THAT(member_spec(assignment, peer_list, {}, {}).fault, testing::HasSubstr("TF_CONFIG"));
}

TEST_F(Plugged, BadFlagsAreRefusedByName) {
  const std::vector<std::tuple<std::string, Words, std::string>> cases = {
      {"hcclrank", {}, "spec.plugins[hcclrank]: the plugins are"},
      {"mpi", {}, "there is no task \"master\""},
      {"ray", {}, "there is no task \"head\""},
      {"env", {"--x"}, "takes no flags"},
      {"pytorch", {"--prot=1"}, "one of --master, --port,"},
      {"pytorch", {"--port=65536"}, "not a number from 1 to 65535"},
      {"pytorch", {"--port"}, "--port needs a value"},
      {"pytorch", {""}, "write --FLAG=VALUE"},
      {"svc", {"--inject-hosts-env=no"}, "neither true nor false"},
      {"ssh", {"--ssh-key-file-path=.ssh"}, "absolute path"},
      {"ssh", {"--ssh-key-file-path=/"}, "absolute path"},
      {"ssh", {"--ssh-private-key=SECRET"}, "give both"},
      {"ssh", {"--ssh-privte-key=SECRET"}, "write --FLAG=VALUE"},
  };
  for (const auto& [plugin, flags, said] : cases) {
    EXPECT_THAT(submit(job_with({{plugin, flags}}, {{"w", 1}})),
                testing::AllOf(testing::HasSubstr(said), testing::Not(testing::HasSubstr("SECRET"))));
  }
}

TEST_F(Plugged, ANameThatMakesNoHostNamesIsRefused) {
  sched::VolcanoJob job = job_with({{"svc", {}}}, {{"w", 1}});
  job.metadata.name = sched::ObjectName("v1.2");
  EXPECT_THAT(submit(job), testing::HasSubstr("cannot have a dot"));
}

TEST_F(Plugged, TheWaitForAMasterTakesNothingThatNeedsAnImage) {
  sched::VolcanoJob job = job_with({{"pytorch", {"--wait-master-enabled"}}}, {{"master", 1}, {"worker", 1}});
  sched::Container& worker = job.spec.roles.back().pod.spec.containers.front();
  worker.image = sched::ImageName("torch");
  worker.security = {.user = sched::UserId(7), .read_only_root = true};
  const sched::ResourceList room{{sched::ResourceName("cpu"), sched::Quantity::from_units(2)}};
  scheduler_.node_heard(
      {.name = sched::NodeName("a"), .capacity = room, .allocatable = room, .runs_images = true}, {});
  ASSERT_EQ(submit(job), "");
  EXPECT_TRUE(pod("j-worker-0").spec.init_containers.at(0).security ==
              sched::SecurityContext{.user = sched::UserId(7)});
}

TEST_F(Plugged, PluginsCannotBeAddedLater) {
  ASSERT_EQ(submit(job_with({}, {{"w", 1}})), "");
  EXPECT_FALSE(scheduler_.replace(job_with({{"svc", {}}}, {{"w", 1}}), {}));
}

TEST(JobKey, DependsOnTheClusterAndTheJobAlone) {
  const sched::SshKeyPair key = ssh_key_of(PrivateKey("a"), sched::Uid("1"));
  EXPECT_EQ(key, ssh_key_of(PrivateKey("a"), sched::Uid("1")));
  EXPECT_NE(key.known, ssh_key_of(PrivateKey("a"), sched::Uid("2")).known);
  EXPECT_NE(key.known, ssh_key_of(PrivateKey("b"), sched::Uid("1")).known);
}

}  // namespace
}  // namespace picket::agent
