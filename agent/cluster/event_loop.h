#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "agent/protocol/address.h"
#include "agent/protocol/member.h"
#include "base/time.h"
#include "sched/kinds/cron_job/schedule.h"

// The mesh's logic takes its clock, threads and network from here, so that a simulation can run the real
// code.
namespace picket::agent {

using Work = std::function<void()>;

// Rings on the loop, once for each setting, and never after it is destroyed.
class Timer {
 public:
  virtual ~Timer() = default;
  virtual void set(std::optional<Instant> at) = 0;
};

// The same for a time of day. It also rings if the clock is set past that time.
class WallTimer {
 public:
  virtual ~WallTimer() = default;
  virtual void set(std::optional<WallTime> at) = 0;
};

class EventLoop {
 public:
  virtual ~EventLoop() = default;

  // These three are safe from any thread.
  [[nodiscard]] virtual Instant now() const = 0;
  [[nodiscard]] virtual WallTime wall_time() const = 0;
  virtual void post(Work work) = 0;

  // Work that may block. Writes run one at a time, in order; reads do not wait for them.
  virtual void post_write(Work work) = 0;
  virtual void post_read(Work work) = 0;

  virtual std::unique_ptr<Timer> timer(Work on_expiry) = 0;
  virtual std::unique_ptr<WallTimer> wall_timer(Work on_expiry) = 0;
  [[nodiscard]] virtual sched::Zones zones() const = 0;
  virtual std::uint64_t random() = 0;
};

// Frames may be lost, and are in order only while one connection lasts.
class Network {
 public:
  virtual ~Network() = default;
  virtual void locate(MemberId member, const Address& address) = 0;
  virtual void send(MemberId to, std::string frame) = 0;
  // To whichever members answer at the addresses that the operator gave, if there are any.
  virtual void send_to_seeds(const std::string& /*frame*/) {}
  // Closes whatever connection there is to a member, and forgets where it is.
  virtual void cut(MemberId /*member*/) {}
};

// Makes callbacks that do nothing once their owner is gone. For the loop's thread.
class Lifetime {
 public:
  template <class Callback>
  auto guard(Callback callback) const {
    return [alive = std::weak_ptr(alive_), callback = std::move(callback)](auto&&... args) mutable {
      if (!alive.expired()) callback(std::forward<decltype(args)>(args)...);
    };
  }

 private:
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

inline std::optional<Instant> sooner(std::optional<Instant> a, std::optional<Instant> b) {
  return a && (!b || *a < *b) ? a : b;
}

}  // namespace picket::agent
