#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <random>

#include "tests/store/group.h"

namespace picket::store {
namespace {

constexpr unsigned kMembers = 5;
constexpr int kSteps = 3000;  // Of 10 ms.

// Five members under writes, changes of roles, hand-overs and restarts, on a network that loses, repeats,
// delays and partitions.
class Storm {
 public:
  explicit Storm(std::uint32_t seed)
      : random_(seed),
        group_(kMembers, 1 + seed % 3, {.seed = seed * 1000, .compact_after = 16, .keep_trailing = 4}) {}

  void step() {
    group_.tick();
    const MemberId member = any_member();
    if (one_in(2)) propose(member);
    if (one_in(20)) group_[member].assign(any_member(), any_role(), group_.now);
    if (one_in(150)) group_[member].hand_over(any_member(), group_.now);
    if (one_in(200)) group_.restart(member);
    if (one_in(300)) partition();
    for (MemberId each = kA; each.value <= kMembers; each = each.next()) observe(each);
    carry();
  }

  void expect_recovery() {
    // Long enough for the elections that the storm began to end.
    group_.run_for(10 * kTimeout);
    ASSERT_TRUE(group_.run_until([&] { return bool(group_.leader()); }));
    const MemberId leader = group_.leader();
    group_.write(leader, put("last"));
    const std::vector<Record> records = group_.records(leader);
    for (const std::string& name : acknowledged_)
      EXPECT_TRUE(std::ranges::binary_search(records, record(name).key, {}, &Record::key))
          << name << " is lost";
    for (const RaftMember& raft_member : group_.view(leader).raft_members) {
      EXPECT_TRUE(group_.run_until(
          [&] { return group_.view(raft_member.member).applied >= group_.view(leader).applied; }));
      EXPECT_TRUE(group_.records(raft_member.member) == records)
          << "member " << raft_member.member.value << " differs";
    }
  }

  [[nodiscard]] std::size_t acknowledged() const { return acknowledged_.size(); }
  [[nodiscard]] std::size_t terms() const { return leaders_.size(); }

 private:
  struct Write {
    MemberId leader;
    Term term;
    Index index;
    std::string name;
  };

  unsigned below(unsigned bound) { return static_cast<unsigned>(random_() % bound); }
  bool one_in(unsigned odds) { return below(odds) == 0; }
  MemberId any_member() { return MemberId(1 + below(kMembers)); }
  std::optional<Role> any_role() {
    if (one_in(5)) return std::nullopt;
    return one_in(4) ? Role::kStandby : Role::kVoter;
  }

  void propose(MemberId member) {
    const Term term = group_.view(member).term;
    const std::string name = std::to_string(++writes_);
    if (const Result<Index> index = group_[member].propose(term, put(name), group_.now))
      waiting_.push_back({member, term, *index, name});
  }

  // Links are cut one way at a time.
  void partition() {
    cut_.clear();
    for (unsigned links = below(14); links > 0; --links) cut_.insert({any_member(), any_member()});
  }

  void observe(MemberId member) {
    const View view = group_.view(member);
    if (view.leader) {
      EXPECT_EQ(leaders_.emplace(view.term, view.leader).first->second, view.leader)
          << "term " << view.term.value;
    }
    EXPECT_GE(view.applied, std::exchange(applied_[member], view.applied));
    std::erase_if(waiting_, [&](const Write& write) {
      if (write.leader != member) return false;
      if (!view.serving || view.term != write.term) return true;
      if (view.applied >= write.index) acknowledged_.push_back(write.name);
      return view.applied >= write.index;
    });
  }

  void carry() {
    for (const Packet& packet : group_.take_sent()) {
      if (one_in(15) || cut_.contains({packet.from, packet.to})) continue;
      for (int copies = one_in(15) ? 2 : 1; copies > 0; --copies)
        in_flight_.emplace(group_.now + Duration(below(one_in(25) ? 6000 : 40)), packet);
    }
    while (!in_flight_.empty() && in_flight_.begin()->first <= group_.now) {
      const Packet packet = std::move(in_flight_.extract(in_flight_.begin()).mapped());
      group_[packet.to].receive(packet.from, packet.message.SerializeAsString(), group_.now);
      observe(packet.to);
    }
  }

  std::mt19937 random_;
  Group group_;
  std::set<std::pair<MemberId, MemberId>> cut_;
  std::multimap<Instant, Packet> in_flight_;
  std::map<Term, MemberId> leaders_;
  std::map<MemberId, Index> applied_;
  std::vector<Write> waiting_;
  std::vector<std::string> acknowledged_;
  int writes_ = 0;
};

TEST(RandomRun, LosesNoAcknowledgedWriteAndHasOneLeaderATerm) {
  const char* asked = std::getenv("PICKET_STORE_SEEDS");
  const auto seeds = static_cast<std::uint32_t>(asked ? std::stoul(asked) : 6);
  std::size_t acknowledged = 0;
  std::size_t terms = 0;
  for (std::uint32_t seed = 1; seed <= seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Storm storm(seed);
    for (int step = 0; step < kSteps && !HasFailure(); ++step) storm.step();
    EXPECT_NO_THROW(storm.expect_recovery());
    acknowledged += storm.acknowledged();
    terms += storm.terms();
  }
  // A storm in which little happened would prove little.
  EXPECT_GT(acknowledged, 50 * seeds);
  EXPECT_GT(terms, 2 * seeds);
}

}  // namespace
}  // namespace picket::store
