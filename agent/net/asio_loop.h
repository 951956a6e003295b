#pragma once

#include <memory>

#include "agent/cluster/event_loop.h"

namespace asio {
class io_context;
}

namespace picket::agent {

// The real EventLoop: Asio's loop on the calling thread, and a thread each for the disk's writes and reads.
class AsioLoop final : public EventLoop {
 public:
  AsioLoop();
  ~AsioLoop() override;

  asio::io_context& context();
  // Returns after stop(), SIGTERM or SIGINT. It may be run again.
  void run();
  void stop();
  [[nodiscard]] bool signalled() const;
  // Waits for the disk's threads, and drops the work that they had not begun.
  void join_threads();

  [[nodiscard]] Instant now() const override;
  [[nodiscard]] WallTime wall_time() const override;
  void post(Work work) override;
  void post_write(Work work) override;
  void post_read(Work work) override;
  void post_dry_run(Work work) override;
  std::unique_ptr<Timer> timer(Work on_expiry) override;
  std::unique_ptr<WallTimer> wall_timer(Work on_expiry) override;
  [[nodiscard]] sched::Zones zones() const override;
  std::uint64_t random() override;
  sched::TimeIsUp time_budget(Duration length) override;
  void trim_heap() override;

 private:
  struct State;

  void trim_heap_in(Duration delay);

  std::unique_ptr<State> state_;
};

}  // namespace picket::agent
