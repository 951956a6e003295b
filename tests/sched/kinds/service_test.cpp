#include "sched/records/records.h"
#include "tests/sched/support/app_rig.h"

namespace picket::sched {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::StartsWith;

class Services : public AppRig {
 protected:
  Services() {
    format_ = StoreFormat(2);
    facts_.runs_images = true;
    facts_.address = IpAddress("192.0.2.1");
    elect();
    for (const char* node : {"a", "b"}) hear(node, 1000);
  }

  static Service service(const std::string& name, ServiceType type = ServiceType::kClusterIp) {
    return {{.name = ObjectName(name), .name_space = NamespaceName("default")},
            {.ports = {{.port = Port(80)}}, .selector = {{"app", "web"}}, .type = type}};
  }
  std::string refusal_of(const Service& wanted) {
    const Verdict<Object> created = scheduler_->create(wanted, now_);
    return created ? "" : created.error().message;
  }
  [[nodiscard]] Lines ready_pods() const {
    Lines names;
    for (const EndpointSubset& subset : get<Endpoints>("web").subsets) {
      for (const EndpointAddress& each : subset.ready) names.push_back(each.pod.name.text);
    }
    return names;
  }
  [[nodiscard]] std::vector<Subnet> subnets_of(const char* node) const {
    return object_cast<Node>(scheduler_->get(ref_of(NodeName(node))).value()).status.pod_subnets;
  }
};

TEST_F(Services, APodLeavesItsEndpointsInTheStepThatStopsIt) {
  create(service("web"));
  create(app_of<Deployment>("web", 3, "cpu=1 image=web"));
  after_step_ = [this] {
    EXPECT_GE(ready_pods().size(), 3U);
    for (const std::string& name : ready_pods())
      EXPECT_TRUE(is_ready(pod_named(name)) && !is_deleted(pod_named(name)));
  };
  for (const char* version : {"bad", "v2"}) {
    set_version<Deployment>("web", version);
    settle(Seconds(30));
  }
  EXPECT_THAT(serving("web"), testing::Each(StartsWith("v2")));
}

TEST_F(Services, ListsComeBackIfDeletedAndGoWithTheirServiceAndNamespace) {
  create("pod p label.app=web image=web");
  create(service("web"));
  remove(ref<Endpoints>("web"));
  remove(ref<EndpointSlice>("web.0"));
  EXPECT_THAT(ready_pods(), ElementsAre("p"));
  EXPECT_THAT(get<EndpointSlice>("web.0").endpoints, SizeIs(1));
  remove(ref<Service>("web"));
  create("namespace lab");
  Service other = service("web");
  other.metadata.name_space.text = "lab";
  create(other);
  remove(ref_of(NamespaceName("lab")));
  EXPECT_FALSE(scheduler_->get(ref_of(NamespaceName("lab"))));
  EXPECT_THAT(scheduler_->list(kKindOf<Endpoints>, {}, {}), IsEmpty());
  EXPECT_THAT(scheduler_->list(kKindOf<EndpointSlice>, {}, {}), IsEmpty());
}

TEST_F(Services, AnAddressAndANodePortAreKeptThroughUpdatesAndGivenOnce) {
  create(service("web", ServiceType::kNodePort));
  const ServiceSpec first = get<Service>("web").spec;
  edit<Service>("web", [](Service& each) { each.spec = service("", ServiceType::kLoadBalancer).spec; });
  EXPECT_EQ(get<Service>("web").spec.cluster_ip, first.cluster_ip);
  EXPECT_EQ(get<Service>("web").spec.ports[0].node_port, first.ports[0].node_port);

  elect();
  Service rival = service("rival", ServiceType::kNodePort);
  rival.spec.cluster_ip = first.cluster_ip;
  EXPECT_THAT(refusal_of(rival), HasSubstr("another Service has that address"));
  rival.spec.cluster_ip = "192.0.2.9";
  EXPECT_THAT(refusal_of(rival), HasSubstr("not in the Services' subnet"));
  rival.spec.cluster_ip.clear();
  rival.spec.ports = first.ports;
  EXPECT_THAT(refusal_of(rival), HasSubstr("already allocated"));
  edit<Service>("web", [](Service& each) { each.spec.type = ServiceType::kClusterIp; });
  EXPECT_EQ(refusal_of(rival), "");

  facts_.ports_in_use = {{.port = Port(30022)}};
  hear("b");
  Service third = service("third", ServiceType::kNodePort);
  third.spec.ports[0].node_port = Port(30022);
  EXPECT_THAT(refusal_of(third), HasSubstr("in use by a program on node b"));
}

TEST_F(Services, ALoadBalancerGetsItsPortOnceTheOlderOneHasGone) {
  for (const char* name : {"old", "new"}) create(service(name, ServiceType::kLoadBalancer));
  EXPECT_THAT(get<Service>("new").status.load_balancer.ingress, IsEmpty());
  remove(ref<Service>("old"));
  EXPECT_THAT(get<Service>("new").status.load_balancer.ingress, SizeIs(2));
}

TEST_F(Services, AFullNodeGetsAnotherSubnetAndNoAddressIsHeldTwice) {
  EXPECT_THAT(subnets_of("a"), IsEmpty());
  create("job many role.w=300 cpu=1 image=web node=a");
  std::set<Ipv4> addresses;
  for (const Object& pod : scheduler_->list(Kind::kPod, {}, {}))
    addresses.insert(object_cast<Pod>(pod).status.address.value());
  EXPECT_THAT(addresses, SizeIs(300));
  EXPECT_THAT(subnets_of("a"), SizeIs(2));
  EXPECT_THAT(subnets_of("b"), SizeIs(1));
}

TEST_F(Services, AnOldSubnetLastsAsLongAsItsStuckPod) {
  create("pod old image=web node=a");
  make_stuck("old");
  remove(ref<Pod>("old"));
  facts_.subnets = {.pods = Subnet::parse("172.30.0.0/16").value()};
  hear("a");
  create("pod new image=web node=a");
  EXPECT_THAT(pod_named("new").status.pod_ip.text, StartsWith("172.30."));
  EXPECT_THAT(subnets_of("a"), SizeIs(2));
  report(pod_named("old"), {.stage = Stage::kGone});
  settle();
  EXPECT_THAT(subnets_of("a"), SizeIs(1));
}

TEST_F(Services, WhatWasStoredInFormatOneKeepsTheNodesNetwork) {
  format_ = StoreFormat(1);
  elect();
  VolcanoCronJob old{{.name = ObjectName("old"), .name_space = NamespaceName("default")}};
  old.spec.schedule = "@every 10s";
  old.spec.job.spec = object_cast<VolcanoJob>(manifest_of("job any role.w=1 image=web")).spec;
  create(old);
  format_ = StoreFormat(2);
  elect();
  edit<VolcanoCronJob>("old", [&](VolcanoCronJob& each) { each.spec = old.spec; });
  settle(Seconds(10));
  create("pod new image=web");
  ASSERT_THAT(scheduler_->list(Kind::kPod, {}, {}), SizeIs(2));
  for (const Object& pod : scheduler_->list(Kind::kPod, {}, {}))
    EXPECT_EQ(object_cast<Pod>(pod).status.address.has_value(), pod.metadata().name.text == "new");
}

TEST_F(Services, OnlyPodsThatMayBeOnTheNodesNetworkCompeteForContainerPorts) {
  for (const char* name : {"a", "b"}) create(fmt::format("pod own-{} image=web port=80 node=a", name));
  EXPECT_EQ(pod_named("own-b").status.task, TaskStatus::kRunning);
  facts_.host_images = {ImageName("debian")};
  hear("a");
  for (const char* name : {"a", "b"}) create(fmt::format("pod lent-{} image=debian port=80 node=a", name));
  EXPECT_FALSE(pod_named("lent-a").status.address);
  EXPECT_THAT(pod_named("lent-b").status.message, HasSubstr("port 80/TCP"));
}

}  // namespace
}  // namespace picket::sched
