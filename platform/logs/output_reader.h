#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "platform/linux/event_loop.h"
#include "platform/linux/thread_pool.h"
#include "platform/spec/pod.h"

namespace picket::platform {

// Answers reads of one pod's output, and parks a read that must wait for more. Runs on the event loop.
class OutputReader : public std::enable_shared_from_this<OutputReader> {
 public:
  struct Read {
    std::string prefix;
    OutputCursor from;
    Instant deadline;
    std::function<void(Result<Output>)> done;
  };

  // `await_output` asks the owner to call `wake` once when there is more output. It is not called after
  // `end`.
  OutputReader(EventLoop& loop, ThreadPool& pool, std::function<void()> await_output)
      : loop_(loop), pool_(pool), await_output_(std::move(await_output)) {}

  void read(const Read& request);
  void wake();
  void end();
  // Ends the output of these containers, and of no others.
  void end_only(std::set<std::string> prefixes);
  // The containers whose newest output the disk has refused.
  void set_losing(std::set<std::string> prefixes) { losing_ = std::move(prefixes); }
  [[nodiscard]] const std::set<std::string>& losing() const { return losing_; }

 private:
  void hold(const Read& request);

  EventLoop& loop_;
  ThreadPool& pool_;
  std::function<void()> await_output_;
  std::map<std::uint64_t, std::pair<Read, EventLoop::Timer>> held_;
  std::uint64_t holds_ = 0;
  std::uint64_t wakes_ = 0;
  bool ended_ = false;
  std::set<std::string> ended_prefixes_;
  std::set<std::string> losing_;
};

}  // namespace picket::platform
