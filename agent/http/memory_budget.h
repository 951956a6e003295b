#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "base/byte_count.h"
#include "base/time.h"
#include "sched/model/pod/pod_spec.h"

namespace picket::agent {

// What a request may need at most while it is served.
struct MemoryNeed {
  ByteCount bytes;
  bool bulk = false;  // A list or a large body. Those never take all of a caller's share, so it can still get
                      // and delete.
};

// One budget for the requests and responses in flight on all connections. A request waits until there is room
// for it, and the caller that holds least goes first. No caller gets more than about half, and the tenants
// together three quarters.
class MemoryBudget {
 public:
  using Caller = sched::UserId;  // Zero for admins.

  // One connection's part.
  class Account {
   public:
    // `evict` must close the connection.
    Account(std::shared_ptr<MemoryBudget> budget, std::function<void()> evict)
        : budget_(std::move(budget)), evict_(std::move(evict)) {}
    Account(const Account&) = delete;
    ~Account() { close(); }

    // True if the memory is reserved at once. Otherwise `granted` is called when it is.
    bool reserve(Caller caller, MemoryNeed need, std::function<void()> granted);
    void cancel_wait();
    // These two do not wait, since the memory is in use already. The account holds the larger.
    void set_reserved(ByteCount bytes);
    void add_unsent(ByteCount difference);
    // Whether the connection waits for its client, and since when.
    void set_stalled_since(std::optional<Instant> since) { stalled_since_ = since; }
    void close();

   private:
    friend class MemoryBudget;
    struct Wait {
      MemoryNeed need;
      std::function<void()> granted;
    };

    [[nodiscard]] ByteCount held() const { return std::max(reserved_, unsent_); }
    [[nodiscard]] bool has_stalled_for(Duration length, Instant now) const {
      return stalled_since_ && now - *stalled_since_ >= length;
    }

    std::shared_ptr<MemoryBudget> budget_;
    std::function<void()> evict_;
    Caller caller_;
    ByteCount reserved_;
    ByteCount unsent_;
    std::optional<Instant> stalled_since_;
    std::optional<Wait> wait_;
  };

  // `want_review` asks for a call of review() from the event loop, after this delay.
  MemoryBudget(ByteCount total, std::function<void(Duration)> want_review)
      : total_(total), want_review_(std::move(want_review)) {}

  // Grants what now fits. Evicts stalled connections for the sake of their own caller or of one that holds
  // less, and any connections while the budget is far exceeded.
  void review(Instant now);
  // The event loop is about to go.
  void stop() {
    want_review_ = [](Duration) {};
  }
  [[nodiscard]] ByteCount used() const { return used_; }

 private:
  void update(Account& account, ByteCount reserved, ByteCount unsent);
  [[nodiscard]] ByteCount held_by(Caller caller) const;
  [[nodiscard]] bool is_within_share(Caller caller, MemoryNeed need) const;
  [[nodiscard]] bool has_room(Caller caller, MemoryNeed need) const;
  [[nodiscard]] Account* next_waiter() const;
  [[nodiscard]] Account* stalled_in_own_callers_way(Instant now) const;
  [[nodiscard]] Account* largest_of_heaviest(const std::function<bool(const Account&)>& may_evict) const;

  const ByteCount total_;
  std::function<void(Duration)> want_review_;
  ByteCount used_;
  std::map<Caller, ByteCount> by_caller_;
  std::set<Account*> holders_;
  std::list<Account*> waiting_;  // The earliest first.
};

}  // namespace picket::agent
