#include "agent/http/memory_budget.h"

#include <algorithm>
#include <utility>

namespace picket::agent {
namespace {

// Requests up to this size never wait. The limit on connections bounds them.
constexpr ByteCount kSmallRequest = kibibytes(32);
constexpr Duration kStalledAfter{1'000};
// A caller's lists may well wait for its own slow readers, such as a pager.
constexpr Duration kOwnBulkWaitsForStall{10'000};
constexpr Duration kLookForStallsEvery{250};

}  // namespace

bool MemoryBudget::Account::reserve(Caller caller, MemoryNeed need, std::function<void()> granted) {
  budget_->update(*this, {}, {});
  caller_ = caller;
  if (need.bytes <= kSmallRequest ||
      (budget_->next_waiter() == nullptr && budget_->is_within_share(caller, need) &&
       budget_->has_room(caller, need))) {
    set_reserved(need.bytes);
    return true;
  }
  wait_ = {need, std::move(granted)};
  budget_->waiting_.push_back(this);
  budget_->want_review_(Duration(0));
  return false;
}

void MemoryBudget::Account::cancel_wait() {
  if (std::exchange(wait_, std::nullopt)) budget_->waiting_.remove(this);
}

void MemoryBudget::Account::set_reserved(ByteCount bytes) { budget_->update(*this, bytes, unsent_); }

void MemoryBudget::Account::add_unsent(ByteCount difference) {
  budget_->update(*this, reserved_, unsent_ + difference);
}

void MemoryBudget::Account::close() {
  cancel_wait();
  budget_->update(*this, {}, {});
}

void MemoryBudget::update(Account& account, ByteCount reserved, ByteCount unsent) {
  const ByteCount growth = std::max(reserved, unsent) - account.held();
  account.reserved_ = reserved;
  account.unsent_ = unsent;
  if (!growth) return;
  used_ += growth;
  by_caller_[account.caller_] += growth;
  if (!by_caller_[account.caller_]) by_caller_.erase(account.caller_);
  account.held() ? void(holders_.insert(&account)) : void(holders_.erase(&account));
  if (growth < ByteCount() ? !waiting_.empty() : used_ > total_ * 3 / 2) want_review_(Duration(0));
}

ByteCount MemoryBudget::held_by(Caller caller) const {
  const auto found = by_caller_.find(caller);
  return found == by_caller_.end() ? ByteCount() : found->second;
}

bool MemoryBudget::is_within_share(Caller caller, MemoryNeed need) const {
  return held_by(caller) + need.bytes <= (need.bulk ? total_ / 2 : total_ * 5 / 8);
}

bool MemoryBudget::has_room(Caller caller, MemoryNeed need) const {
  return used_ + need.bytes <= total_ &&
         (!caller || used_ - held_by(Caller()) + need.bytes <= total_ * 3 / 4);
}

// Null if each waits only for its own caller's other requests.
MemoryBudget::Account* MemoryBudget::next_waiter() const {
  Account* next = nullptr;
  // One that fits comes before one that does not, unless that one's caller holds less.
  const auto order = [this](const Account* each) {
    return std::pair(held_by(each->caller_), !has_room(each->caller_, each->wait_->need));
  };
  for (Account* each : waiting_) {
    if (!is_within_share(each->caller_, each->wait_->need)) continue;
    // Admins have a quarter that no tenant can be waiting for.
    if (!each->caller_ && has_room(each->caller_, each->wait_->need)) return each;
    if (next == nullptr || order(each) < order(next)) next = each;
  }
  return next;
}

MemoryBudget::Account* MemoryBudget::largest_of_heaviest(
    const std::function<bool(const Account&)>& may_evict) const {
  Account* chosen = nullptr;
  const auto weight = [this](const Account* each) { return std::pair(held_by(each->caller_), each->held()); };
  for (Account* each : holders_) {
    if (each->held() > kSmallRequest && may_evict(*each) &&
        (chosen == nullptr || weight(each) > weight(chosen)))
      chosen = each;
  }
  return chosen;
}

MemoryBudget::Account* MemoryBudget::stalled_in_own_callers_way(Instant now) const {
  std::map<Caller, Duration> patience;
  for (const Account* each : waiting_) {
    if (is_within_share(each->caller_, each->wait_->need)) continue;
    Duration& shortest = patience.try_emplace(each->caller_, kOwnBulkWaitsForStall).first->second;
    if (!each->wait_->need.bulk) shortest = kStalledAfter;
  }
  return largest_of_heaviest([&](const Account& each) {
    return patience.contains(each.caller_) && each.has_stalled_for(patience.at(each.caller_), now);
  });
}

void MemoryBudget::review(Instant now) {
  const auto evict = [](Account* account) {
    if (account == nullptr) return false;
    account->close();
    const std::function<void()> close_connection =
        account->evict_;  // A copy, since the call may destroy the account.
    close_connection();
    return true;
  };
  while (used_ > total_ * 3 / 2 && evict(largest_of_heaviest([](const Account&) { return true; }))) {
  }
  while (evict(stalled_in_own_callers_way(now))) {
  }
  if (!waiting_.empty()) want_review_(kLookForStallsEvery);
  while (Account* next = next_waiter()) {
    const Account::Wait wait = *next->wait_;
    if (has_room(next->caller_, wait.need)) {
      next->cancel_wait();
      next->set_reserved(wait.need.bytes);
      wait.granted();
      continue;
    }
    const auto is_in_the_way = [&](const Account& other) {
      return other.has_stalled_for(kStalledAfter, now) &&
             (other.caller_ || used_ + wait.need.bytes > total_) &&
             held_by(other.caller_) > held_by(next->caller_) + wait.need.bytes;
    };
    if (!evict(largest_of_heaviest(is_in_the_way))) return;
  }
}

}  // namespace picket::agent
