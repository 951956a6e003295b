#include "agent/api/follow/follow_pages.h"

#include <gmock/gmock.h>

namespace picket::agent {
namespace {

using testing::ElementsAre;

class FollowInPages : public testing::Test, public RequestHandler {
 protected:
  FollowInPages() {
    follow_in_pages(
        *this, {}, [](const Reply<Follow>&) { return true; },
        [this](Reply<Follow> whole) { whole_ = std::move(whole); });
  }

  void ask_any(Request request, OnAnyReply done) override {
    asked_after_.push_back(std::get<Follow>(request).after.value);
    done_ = std::move(done);
  }

  // Each pod's name begins with its rank.
  void answer(const char* job, const std::vector<std::string>& pods, std::uint64_t resume_after,
              bool ranked = true) {
    FollowResponse page{.objects = {sched::Pod{{.name = sched::ObjectName(job), .uid = sched::Uid(job)}}},
                        .revision = sched::Revision(asked_after_.size()),
                        .resume_after = sched::Serial(resume_after)};
    for (const std::string& name : pods) {
      page.objects.emplace_back(sched::Pod{{.name = sched::ObjectName(name)}});
      if (ranked) page.ranks.emplace_back(name.front());
    }
    std::exchange(done_, nullptr)(erase_type<Follow>(std::move(page)));
  }

  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> names;
    for (const sched::Object& object : whole_.value()->objects) names.push_back(object.metadata().name.text);
    return names;
  }

  std::vector<std::uint64_t> asked_after_;
  OnAnyReply done_;
  std::optional<Reply<Follow>> whole_;
};

TEST_F(FollowInPages, GivesThePodsByReplicaAndAgeAsOfTheFirstRevision) {
  answer("job", {"2", "1-old"}, 7);
  EXPECT_FALSE(whole_);
  answer("job", {"1-new", "0"}, 0);
  EXPECT_THAT(asked_after_, ElementsAre(0, 7));
  EXPECT_THAT(names(), ElementsAre("job", "0", "1-old", "1-new", "2"));
  EXPECT_EQ(whole_.value()->revision, sched::Revision(1));
}

TEST_F(FollowInPages, StartsAgainIfTheJobWasMadeAnew) {
  answer("old", {"0-old"}, 7);
  answer("new", {"1"}, 0);
  answer("new", {"0", "1"}, 0);
  EXPECT_THAT(asked_after_, ElementsAre(0, 7, 0));
  EXPECT_THAT(names(), ElementsAre("new", "0", "1"));
}

TEST_F(FollowInPages, KeepsTheOrderOfALeaderThatHasNoPages) {
  answer("job", {"master", "a-worker"}, 0, /*ranked=*/false);
  EXPECT_THAT(names(), ElementsAre("job", "master", "a-worker"));
}

}  // namespace
}  // namespace picket::agent
