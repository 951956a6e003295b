#include "platform/exec/standard_input.h"

#include <unistd.h>

#include "platform/linux/packet_socket.h"
#include "tests/platform/rig.h"

namespace picket::platform {
namespace {

class LeasedInput : public testing::Test {
 protected:
  void send(std::string bytes, bool last = false) {
    auto [ours, theirs] = open_packet_pair().value();
    input_.offer({Bytes(), std::move(bytes), last}, std::move(theirs));
    input_.renew_lease(sent_at_);
    input_.advance();
    ASSERT_EQ(receive_packet(ours).value(), "+");
  }
  void read_one() {
    char byte = 0;
    ASSERT_EQ(::read(reader_.get(), &byte, 1), 1);
  }

  const Instant sent_at_{1h};
  ContainerInput input_;
  const Fd reader_ = input_.open().value();
};

TEST_F(LeasedInput, IsAbandonedOnlyOnceTheContainerHasReadAllAndTheSenderIsSilent) {
  send("ab");
  read_one();
  EXPECT_FALSE(input_.is_newly_abandoned(sent_at_ + kInputLease));
  read_one();
  EXPECT_FALSE(input_.is_newly_abandoned(sent_at_ + kInputLease + 1s));
  EXPECT_TRUE(input_.is_newly_abandoned(sent_at_ + 2 * kInputLease));
  EXPECT_FALSE(input_.is_newly_abandoned(sent_at_ + 9 * kInputLease));
}

TEST_F(LeasedInput, ThatHasSentNothingCanBeCutShortButIsNeverAbandoned) {
  EXPECT_FALSE(input_.is_part_way());
  send("");
  EXPECT_FALSE(input_.is_newly_abandoned(sent_at_ + 9 * kInputLease));
  EXPECT_TRUE(input_.is_part_way());
}

TEST_F(LeasedInput, ThatHasEndedIsNeither) {
  send("a", /*last=*/true);
  read_one();
  EXPECT_FALSE(input_.is_part_way());
  EXPECT_FALSE(input_.is_newly_abandoned(sent_at_ + 9 * kInputLease));
}

}  // namespace
}  // namespace picket::platform
