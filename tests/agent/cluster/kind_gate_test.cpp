#include "agent/cluster/kind_gate.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "agent/leader/requests/reads.h"
#include "sched/kinds/registry.h"

namespace picket::agent {
namespace {

class OlderLeaderTest : public testing::Test {
 protected:
  static constexpr sched::Kind kNewKind = sched::kKindOf<sched::BatchJob>;

  // The leader here is a scheduler of this release, so the tests also check what it is sent.
  template <class R>
  Reply<R> ask(const R& request) {
    const Request sent = substitute_for(request, store::kFirstFormat).value();
    const ReadView view{scheduler_, events_, members_, raft_members_, MemberId(1)};
    AnyReply reply;
    if (const auto* list = std::get_if<List>(&sent)) {
      EXPECT_EQ(sched::info(list->kind).since, sched::StoreFormat(1));
      for (const auto& each : list->page.field_selector) EXPECT_NE(each.key, sched::kOwnerField);
      reply = erase_type<List>(read(view, *list));
    } else {
      reply = erase_type<GetOverview>(read(view, std::get<GetOverview>(sent)));
    }
    return reply_as<R>(reply_from_substitute(request, store::kFirstFormat, std::move(reply)));
  }

  template <class R>
  void expect_not_found(const R& request) {
    const Reply<R> reply = ask(request);
    ASSERT_FALSE(reply);
    EXPECT_EQ(reply.error().reason, sched::Reason::kNotFound);
  }

  sched::Uid submit(const char* name) {
    sched::VolcanoJob job{{sched::ObjectName(name)}};
    sched::PodSpec& pod = job.spec.roles.emplace_back(sched::Role{sched::RoleName("w"), 3}).pod.spec;
    pod.restart_policy = sched::RestartPolicy::kNever;
    pod.containers = {{.name = sched::ContainerName("c"), .command = {"true"}}};
    const sched::ResourceList room{{sched::ResourceName("pods"), sched::Quantity::from_units(10)}};
    scheduler_.node_heard({.name = sched::NodeName("old"), .capacity = room, .allocatable = room}, {});
    const sched::Object made = scheduler_.create(job, {}).value();
    scheduler_.step({});
    return made.metadata().uid;
  }

  sched::Scheduler scheduler_{{}, {}, {1, 2}, {}};
  const sched::EventLog events_{{}};
  const std::map<MemberId, Member> members_{
      {MemberId(1), {.id = MemberId(1), .name = sched::NodeName("old")}}};
  const std::vector<store::RaftMember> raft_members_;
};

TEST_F(OlderLeaderTest, ANewKindIsRefusedWithTheLeadersName) {
  const Reply<Create> created = ask(Create{sched::blank(kNewKind)});
  ASSERT_FALSE(created);
  EXPECT_THAT(created.error().message,
              testing::AllOf(testing::HasSubstr("Upgrade"), testing::EndsWith(": old")));
  const Reply<GetForecast> forecast = ask(GetForecast{{sched::Object(sched::Pod()), sched::blank(kNewKind)}});
  ASSERT_FALSE(forecast);
  EXPECT_EQ(forecast.error(), created.error());
}

TEST_F(OlderLeaderTest, APodWithAClaimOrAnExportWaitsForTheUpgrade) {
  sched::Pod claims;
  claims.spec.volumes.emplace_back().claim.emplace();
  sched::Pod mounts;
  mounts.spec.volumes.emplace_back().nfs.emplace();
  sched::VolcanoJob job;
  job.spec.volumes.emplace_back();
  for (const sched::Object& object : std::vector<sched::Object>{claims, mounts, job}) {
    EXPECT_TRUE(created_beyond(store::kFirstFormat, Create{object}));
    EXPECT_FALSE(created_beyond(store::kNewestFormat, Create{object}));
  }
}

TEST_F(OlderLeaderTest, APodFieldThatTheLeaderWouldOverlookIsRefused) {
  sched::VolcanoJob job;
  job.spec.roles.emplace_back().pod.spec.security.seccomp.emplace().type =
      sched::SeccompType::kRuntimeDefault;
  EXPECT_THAT(ask(Create{sched::Object(job)}).error().message,
              testing::StartsWith("a pod with seccompProfile cannot be made until every node is upgraded"));
  EXPECT_EQ(ask(Replace{job}).error(), ask(Create{sched::Object(job)}).error());
  sched::Pod pod;
  pod.spec.affinity.pod_affinity.emplace();
  EXPECT_THAT(ask(GetForecast{{sched::Object(pod)}}).error().message, testing::HasSubstr("podAffinity"));
  EXPECT_FALSE(created_beyond(store::kNewestFormat, Create{sched::Object(pod)}));
}

TEST_F(OlderLeaderTest, NoObjectOfANewKindExists) {
  submit("a");
  const Reply<List> list = ask(List{kNewKind});
  EXPECT_TRUE(list.value().objects.empty());
  EXPECT_EQ(list.value().revision, scheduler_.revision());

  const sched::Ref ref{kNewKind, sched::NamespaceName("default"), sched::ObjectName("a")};
  expect_not_found(Get{ref});
  expect_not_found(Follow{ref});
  expect_not_found(Why{ref});
  expect_not_found(Patch{ref});
  expect_not_found(Delete{ref});
  expect_not_found(Replace{sched::blank(kNewKind)});

  const auto watch =
      std::get<Watch>(substitute_for(Watch{ref, sched::Revision(7)}, store::kFirstFormat).value());
  EXPECT_EQ(watch.after, sched::Revision(7));
  EXPECT_EQ(watch.scope.kind, sched::Kind::kNamespace);
  EXPECT_FALSE(watch.scope.name.empty());
}

TEST_F(OlderLeaderTest, TheAskingAgentSelectsByOwner) {
  submit("a");
  const sched::Uid owner = submit("b");
  const sched::Selector by_owner{{sched::kOwnerField, sched::Operator::kIn, {owner.text}}};
  const Reply<List> page = ask(List{.page = {.field_selector = by_owner, .limit = 2}});
  ASSERT_EQ(page.value().objects.size(), 2);
  EXPECT_EQ(page->objects[0].metadata().name.text, "b-w-0");
  EXPECT_EQ(page->objects[1].metadata().name.text, "b-w-1");
}

TEST_F(OlderLeaderTest, WhatTheLeaderUnderstandsIsSentAsItIs) {
  EXPECT_FALSE(substitute_for(Create{sched::VolcanoJob()}, store::kFirstFormat));
  EXPECT_FALSE(substitute_for(List{}, store::kFirstFormat));
  EXPECT_FALSE(substitute_for(Create{sched::blank(kNewKind)}, store::kNewestFormat));
}

}  // namespace
}  // namespace picket::agent
