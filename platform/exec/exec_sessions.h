#pragma once

#include <map>

#include "platform/exec/exec_session.h"

namespace picket::platform {

// All of a node's execs, on the supervisor's loop.
class ExecSessions {
 public:
  using Start = std::function<Result<>(const PodId&, const ExecOpen&, const ExecFds&)>;

  ExecSessions(EventLoop& loop, Start start) : loop_(loop), start_(std::move(start)) {}

  void call(const PodId& pod, ExecId id, ExecStep step, OnExecAnswer done);

 private:
  struct Entry {
    PodId pod;
    UserId tenant;
    std::unique_ptr<ExecSession> session;
  };

  [[nodiscard]] Result<> check_room(UserId tenant) const;
  Result<ExecAnswer> open(const PodId& pod, const ExecOpen& wanted);

  EventLoop& loop_;
  const Start start_;
  std::map<ExecId, Entry> sessions_;
};

}  // namespace picket::platform
