#pragma once

#include <map>

#include "platform/exec/exec_session.h"

namespace picket::platform {

// All of a node's execs and forwarded connections, on the supervisor's loop.
class ExecSessions {
 public:
  using Start = std::function<Result<>(const PodId&, const ExecOpen&, const ExecFds&)>;

  using Connect = std::function<Result<Fd>(const PodId&, PortNumber)>;

  ExecSessions(EventLoop& loop, Start start, Connect connect)
      : loop_(loop), start_(std::move(start)), connect_(std::move(connect)) {}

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
  const Connect connect_;
  std::map<ExecId, Entry> sessions_;
};

}  // namespace picket::platform
