#pragma once

#include <functional>
#include <map>
#include <memory>

#include "agent/http/memory_budget.h"
#include "base/round_robin.h"

namespace picket::agent {

// The request bodies that wait to be decoded. A few bytes of text can decode to hundreds, so the memory that
// was reserved for a body does not bound its objects. A body waits while its caller has much decoded in
// flight.
class DecodeQueue : public std::enable_shared_from_this<DecodeQueue> {
 public:
  using Caller = MemoryBudget::Caller;
  // Long ones run on another thread, one at a time.
  enum class Length : std::uint8_t { kShort, kLong };

  // Counts one body's objects for as long as it lives.
  class Ticket {
   public:
    Ticket(std::shared_ptr<DecodeQueue> queue, Caller caller, Length length)
        : queue_(std::move(queue)), caller_(caller), length_(length) {}
    Ticket(const Ticket&) = delete;
    ~Ticket();
    // Call this once, when the body has been decoded.
    void set_decoded(ByteCount size);

   private:
    std::shared_ptr<DecodeQueue> queue_;
    Caller caller_;
    Length length_;
    ByteCount size_;
  };
  using Start = std::function<void(const std::shared_ptr<Ticket>&)>;

  // `post` runs work in a later turn of the event loop.
  explicit DecodeQueue(std::function<void(std::function<void()>)> post) : post_(std::move(post)) {}

  // Calls `start` at once if the body need not wait.
  void add(Caller caller, Length length, Start start);
  // The event loop is about to go.
  void stop();

 private:
  struct Body {
    Caller caller;
    Length length;
    Start start;
  };

  [[nodiscard]] bool may_start(Caller caller, Length length) const;
  void start(const Body& body);
  void count(Caller caller, ByteCount difference);

  std::function<void(std::function<void()>)> post_;
  RoundRobin<Caller, Body> waiting_;
  std::map<Caller, ByteCount> by_caller_;
  ByteCount total_;
  bool decoding_long_ = false;
  bool start_posted_ = false;
};

}  // namespace picket::agent
