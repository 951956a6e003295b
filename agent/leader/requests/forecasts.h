#pragma once

#include <deque>
#include <string>

#include "agent/leader/requests/scheduler_copier.h"
#include "agent/protocol/reply.h"

namespace picket::agent {

// Runs each forecast on a copy of the scheduler, off the loop. One runs at a time, so there is one copy.
class Forecasts {
 public:
  Forecasts(EventLoop& loop, SchedulerCopier& copier, std::string data_dir, Work want_step)
      : loop_(loop), copier_(copier), data_dir_(std::move(data_dir)), want_step_(std::move(want_step)) {}

  void add(GetForecast request, OnReply<GetForecast> done);
  // Call as each step ends. Does nothing while a forecast runs.
  void start_next(ByteCount state_size);

 private:
  struct Waiting {
    GetForecast request;
    OnReply<GetForecast> done;
    Instant deadline;
  };

  EventLoop& loop_;
  SchedulerCopier& copier_;
  const std::string data_dir_;
  Work want_step_;
  std::deque<Waiting> waiting_;
  bool running_ = false;
  std::optional<sched::UserId> last_caller_;
  Lifetime lifetime_;
};

}  // namespace picket::agent
