#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <optional>

namespace picket {

// A first-in, first-out queue for each key. The keys take turns, so that one with many items delays no other
// for long.
template <class Key, class Item>
class RoundRobin {
 public:
  void push(const Key& key, Item item) { queues_[key].push_back(std::move(item)); }

  // Skips each key whose first item fails `may_go(key, item)`.
  std::optional<Item> pop(const auto& may_go) {
    const auto passes = [&](const auto& queue) { return may_go(queue.first, queue.second.front()); };
    const auto after_last = queues_.upper_bound(last_);
    auto next = std::find_if(after_last, queues_.end(), passes);
    if (next == queues_.end()) {
      next = std::find_if(queues_.begin(), after_last, passes);
      if (next == after_last) return std::nullopt;
    }
    last_ = next->first;
    std::optional<Item> item = std::move(next->second.front());
    next->second.pop_front();
    if (next->second.empty()) queues_.erase(next);
    return item;
  }

  std::optional<Item> pop() {
    return pop([](const Key&, const Item&) { return true; });
  }

  [[nodiscard]] bool empty() const { return queues_.empty(); }

 private:
  std::map<Key, std::deque<Item>> queues_;
  Key last_{};
};

}  // namespace picket
