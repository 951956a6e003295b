#pragma once

#include <memory>

#include "agent/mesh/world.h"

namespace asio {
class io_context;
}

namespace picket::agent {

// The real World: Asio's loop on the calling thread, and a thread each for the disk's writes and reads.
class EventLoop final : public World {
 public:
  EventLoop();
  ~EventLoop() override;

  asio::io_context& context();
  // Returns after stop(), SIGTERM or SIGINT. It may be run again.
  void run();
  void stop();
  [[nodiscard]] bool signalled() const;
  // Waits for the disk's threads, and drops the work that they had not begun.
  void join_threads();

  [[nodiscard]] Instant now() const override;
  [[nodiscard]] WallTime wall_time() const override;
  void on_loop(Work work) override;
  void on_writer(Work work) override;
  void on_reader(Work work) override;
  std::unique_ptr<Alarm> alarm(Work ring) override;
  std::unique_ptr<WallAlarm> wall_alarm(Work ring) override;
  [[nodiscard]] sched::Zones zones() const override;
  std::uint64_t random() override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace picket::agent
