#pragma once

#include <deque>
#include <string>

#include "agent/cluster/event_loop.h"
#include "agent/protocol/reply.h"
#include "sched/scheduler.h"

namespace picket::agent {

// Runs each forecast on a copy of the scheduler, on the reader's thread. One runs at a time, so there is one
// copy.
class Forecasts {
 public:
  Forecasts(EventLoop& loop, const sched::Scheduler& scheduler, std::string data_dir)
      : loop_(loop), scheduler_(scheduler), data_dir_(std::move(data_dir)) {}

  void add(GetForecast request, OnReply<GetForecast> done);

 private:
  struct Waiting {
    GetForecast request;
    OnReply<GetForecast> done;
    Instant deadline;
  };

  void start_next();

  EventLoop& loop_;
  const sched::Scheduler& scheduler_;
  const std::string data_dir_;
  std::deque<Waiting> waiting_;
  std::optional<sched::UserId> running_for_;
  Lifetime lifetime_;
};

}  // namespace picket::agent
