#include "agent/api/decode_queue.h"

#include <gmock/gmock.h>

namespace picket::agent {
namespace {

class DecodeQueueTest : public testing::Test {
 protected:
  using enum DecodeQueue::Length;

  ~DecodeQueueTest() override { queue_->stop(); }

  // The name's first letter stands for the caller.
  void add(const std::string& name, DecodeQueue::Length length) {
    queue_->add(DecodeQueue::Caller(static_cast<std::uint8_t>(name[0])), length,
                [this, name](const std::shared_ptr<DecodeQueue::Ticket>& ticket) {
                  started_.push_back(name);
                  tickets_[name] = ticket;
                });
  }

  const std::vector<std::string>& started() {
    while (posted_) std::exchange(posted_, nullptr)();
    return started_;
  }

  std::function<void()> posted_;
  std::shared_ptr<DecodeQueue> queue_ =
      std::make_shared<DecodeQueue>([this](std::function<void()> work) { posted_ = std::move(work); });
  std::vector<std::string> started_;
  std::map<std::string, std::shared_ptr<DecodeQueue::Ticket>> tickets_;
};

TEST_F(DecodeQueueTest, ABodyWaitsOnlyForItsOwnCallersLargeObjects) {
  add("a1", kShort);
  tickets_.at("a1")->set_decoded(mebibytes(12));
  add("a2", kShort);
  add("b1", kShort);
  EXPECT_THAT(started(), testing::ElementsAre("a1", "b1"));
  tickets_.erase("a1");
  EXPECT_THAT(started(), testing::ElementsAre("a1", "b1", "a2"));
}

TEST_F(DecodeQueueTest, LongBodiesAreDecodedOneAtATimeAndCallersTakeTurns) {
  for (const char* name : {"a1", "a2", "a3", "b1"}) add(name, kLong);
  for (std::size_t count = 1; count < 4; ++count) {
    ASSERT_EQ(started().size(), count);
    tickets_.at(started_.back())->set_decoded(kibibytes(1));
  }
  EXPECT_THAT(started(), testing::ElementsAre("a1", "a2", "b1", "a3"));
}

}  // namespace
}  // namespace picket::agent
