#include "agent/leader/membership/mesh_format.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "agent/cluster/records.h"
#include "sched/kinds/registry.h"

namespace picket::agent {
namespace {

// n1 leads, n2 is a voter and n3 a worker. All are upgraded and attached, until a test says otherwise.
class MeshFormatTest : public testing::Test {
 protected:
  static constexpr MemberId kLeader{1};
  static constexpr MemberId kVoter{2};
  static constexpr MemberId kWorker{3};

  MeshFormatTest() {
    for (const MemberId id : {kLeader, kVoter, kWorker}) {
      members_[id] = {
          .id = id, .name = sched::NodeName(fmt::format("n{}", id)), .newest_format = store::kNewestFormat};
    }
  }

  // Why a batch/v1 Job is refused after a review, or "".
  std::string review(bool has_room = true) {
    format_.review({members_, attached_, raft_members_, health_}, has_room);
    const sched::Verdict<> verdict = format_.check_request(Create{sched::BatchJob()});
    EXPECT_EQ(verdict.has_value(), format_.is_newest());
    return verdict ? "" : verdict.error().message;
  }

  store::Batch batch_with_a_queue() {
    store::Batch batch{{record_of(sched::Queue())}, {key_of(sched::Queue())}};
    format_.finish_batch(batch);
    return batch;
  }

  std::map<MemberId, Member> members_;
  std::vector<MemberId> attached_{kVoter, kWorker};
  std::vector<store::RaftMember> raft_members_{{kLeader, store::Role::kVoter}, {kVoter, store::Role::kVoter}};
  MemberHealth health_{.leader = kLeader};
  MeshFormat format_{store::kFirstFormat};
};

TEST_F(MeshFormatTest, OlderMembersAreNamedAndTheOldKeysStay) {
  members_[kVoter].newest_format = members_[kWorker].newest_format = store::kFirstFormat;
  EXPECT_THAT(review(), testing::EndsWith(": n2, n3"));
  EXPECT_FALSE(format_.check_request(GetForecast{{sched::Object(sched::BatchCronJob())}}));
  EXPECT_TRUE(format_.check_request(Create{sched::VolcanoJob()}));
  EXPECT_TRUE(format_.check_node(store::kFirstFormat));

  const store::Batch batch = batch_with_a_queue();
  EXPECT_EQ(store::format_of(batch.puts), store::kFirstFormat);
  EXPECT_EQ(batch.puts.at(0).key.kind.text, "Queue");
  EXPECT_EQ(batch.deletes.at(0).kind.text, "Queue");
}

TEST_F(MeshFormatTest, APatchCannotAddAFieldThatAnOlderMemberWouldOverlook) {
  members_[kWorker].newest_format = store::kFirstFormat;
  review();
  sched::VolcanoJob job{{sched::ObjectName("j")}};
  job.spec.roles.emplace_back(sched::Role{sched::RoleName("w"), 1}).pod.spec.containers = {
      {.name = sched::ContainerName("c"), .command = {"true"}}};
  const Patch volumes{sched::ref_of(job), R"({"spec": {"volumes": [{"mountPath": "/data"}]}})"};
  const Patch label{sched::ref_of(job), R"({"metadata": {"labels": {"a": "b"}}})"};

  const sched::Verdict<> verdict = format_.check_patch(volumes, job);
  ASSERT_FALSE(verdict);
  EXPECT_THAT(verdict.error().message, testing::HasSubstr("volumes cannot be made until every node"));
  EXPECT_TRUE(format_.check_patch(label, job));
}

TEST_F(MeshFormatTest, TheFormatIsWrittenOnceAndThenOlderNodesAreRefused) {
  EXPECT_EQ(review(), "");
  const store::Batch batch = batch_with_a_queue();
  EXPECT_EQ(store::format_of(batch.puts), store::kNewestFormat);
  EXPECT_EQ(batch.puts.at(0).key.kind.text, "Queue.scheduling.volcano.sh");
  EXPECT_EQ(review(), "");
  EXPECT_EQ(batch_with_a_queue().puts.size(), 1);

  EXPECT_TRUE(format_.check_node(store::kNewestFormat));
  ASSERT_FALSE(format_.check_node(store::kFirstFormat));
  EXPECT_THAT(format_.check_node(store::kFirstFormat).error().message, testing::HasSubstr("upgrade picket"));
}

TEST_F(MeshFormatTest, OnlyALostWorkersRecordCountsWithoutASession) {
  attached_.clear();
  EXPECT_THAT(review(), testing::EndsWith(": n2, n3"));
  health_.lost = {kVoter, kWorker};
  EXPECT_THAT(review(), testing::EndsWith(": n2"));
  attached_ = {kVoter};
  EXPECT_EQ(review(), "");
}

TEST_F(MeshFormatTest, TheMoveWaitsForARemovedVoterToLeaveRaftAndForRoom) {
  members_.erase(kVoter);
  health_.removed = {kVoter};
  EXPECT_THAT(review(), testing::HasSubstr("removal"));
  health_.removed.clear();
  EXPECT_THAT(review(/*has_room=*/false), testing::HasSubstr("room"));
  EXPECT_EQ(review(), "");
}

}  // namespace
}  // namespace picket::agent
