#include "agent/http/memory_budget.h"

#include <gtest/gtest.h>

#include <deque>

namespace picket::agent {
namespace {

constexpr MemoryBudget::Caller kAdmin;
constexpr MemoryBudget::Caller kAda{1};
constexpr MemoryBudget::Caller kBob{2};
constexpr MemoryBudget::Caller kEve{3};

class MemoryBudgetTest : public testing::Test {
 protected:
  struct Client {
    explicit Client(const std::shared_ptr<MemoryBudget>& budget)
        : account(budget, [this] { evicted = true; }) {}
    MemoryBudget::Account account;
    bool served = false;
    bool evicted = false;
  };

  Client& ask(MemoryBudget::Caller caller, ByteCount bytes, bool bulk = true) {
    Client& client = clients_.emplace_back(budget_);
    client.served = client.account.reserve(caller, {bytes, bulk}, [&client] { client.served = true; });
    budget_->review({});
    return client;
  }

  // Asks for 20 lists of 1 MiB, and returns how many are served.
  int flood(MemoryBudget::Caller caller) {
    int served = 0;
    for (int i = 0; i < 20; ++i) served += ask(caller, mebibytes(1)).served ? 1 : 0;
    return served;
  }

  std::shared_ptr<MemoryBudget> budget_ = std::make_shared<MemoryBudget>(mebibytes(16), [](Duration) {});
  std::deque<Client> clients_;
};

TEST_F(MemoryBudgetTest, OneCallerGetsHalfAndCanStillDelete) {
  EXPECT_EQ(flood(kAda), 8);
  EXPECT_TRUE(ask(kAda, mebibytes(1), /*bulk=*/false).served);
  EXPECT_TRUE(ask(kBob, mebibytes(1)).served);
}

TEST_F(MemoryBudgetTest, TenantsLeaveAQuarterForAdmins) {
  EXPECT_EQ(flood(kAda) + flood(kBob) + flood(kEve), 12);
  EXPECT_TRUE(ask(kEve, kibibytes(1)).served) << "a small request never waits";
  EXPECT_TRUE(ask(kAdmin, mebibytes(3)).served);
}

TEST_F(MemoryBudgetTest, FreedMemoryGoesToTheCallerThatHoldsLeast) {
  flood(kAda);
  flood(kBob);
  const Client& last = ask(kEve, mebibytes(1));
  EXPECT_FALSE(last.served);
  clients_.front().account.close();
  budget_->review({});
  EXPECT_TRUE(last.served);
}

TEST_F(MemoryBudgetTest, AStalledClientGivesWayToAnotherCallerFirst) {
  flood(kAda);
  for (Client& client : clients_) client.account.set_stalled_since(Instant());
  const auto evicted = [&] { return std::ranges::count(clients_, true, &Client::evicted); };
  const Instant later = Instant() + Duration(2'000);
  budget_->review(later);
  EXPECT_EQ(evicted(), 0);

  EXPECT_TRUE(ask(kBob, mebibytes(4)).served);
  const Client& last = ask(kEve, mebibytes(2));
  EXPECT_FALSE(last.served);
  budget_->review(later);
  EXPECT_TRUE(last.served);
  EXPECT_EQ(evicted(), 2);
}

TEST_F(MemoryBudgetTest, StalledWatchesGiveWayToTheirOwnCallersDelete) {
  for (int i = 0; i < 11; ++i) ask(kAdmin, {});
  for (Client& watch : clients_) {
    watch.account.add_unsent(mebibytes(1));
    watch.account.set_stalled_since(Instant());
  }
  const Client& removal = ask(kAdmin, mebibytes(1), /*bulk=*/false);
  EXPECT_FALSE(removal.served);
  budget_->review(Instant() + Duration(2'000));
  EXPECT_TRUE(removal.served);
  EXPECT_EQ(std::ranges::count(clients_, true, &Client::evicted), 2);
}

TEST_F(MemoryBudgetTest, UnsentBytesFarPastTheBudgetCloseTheLargestConnection) {
  Client& modest = ask(kAda, mebibytes(1));
  Client& stream = ask(kBob, kibibytes(1));
  stream.account.add_unsent(mebibytes(30));
  budget_->review({});
  EXPECT_TRUE(stream.evicted);
  EXPECT_FALSE(modest.evicted);
  EXPECT_EQ(budget_->used(), mebibytes(1));
}

}  // namespace
}  // namespace picket::agent
