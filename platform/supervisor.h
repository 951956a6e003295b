#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "platform/linux/resource_usage.h"
#include "platform/monitor/spawner.h"
#include "platform/spec/exec_call.h"
#include "platform/spec/pod.h"

namespace picket::platform {

class ImageStore;

struct SupervisorOptions {
  std::string data_dir;       // Absolute. Pods' files go under pods/.
  std::string instance;       // Names this agent's cgroup: <parent>/picket-<instance>.
  std::string cgroup_parent;  // Empty for the agent's own cgroup.
  Duration stuck_after{2000};
  Bytes output_cap{1 << 30};  // For all pods together.
  std::shared_ptr<ImageStore> images;
  std::string scratch_dir;  // Absolute, or empty for the data directory.
  // Called on a thread of the supervisor's with each new reason why no pod can have a network, or an empty
  // one.
  std::function<void(const std::string&)> on_network_fault;
};

// Runs this node's pods. No call blocks: the work is done on the supervisor's own threads, which also make
// the callbacks. Destroying the supervisor leaves the pods running.
class Supervisor {
 public:
  // Called with a pod's whole state after each change, and once for each pod in `known`.
  using Listener = std::function<void(PodState)>;

  // Adopts the pods in `known`, and kills and removes any other that this instance left behind.
  static Result<std::unique_ptr<Supervisor>> open(Spawner spawner, const SupervisorOptions& options,
                                                  std::vector<Order> known, Listener listener);
  virtual ~Supervisor() = default;

  // Repeating an order is harmless, and a goal never moves backwards.
  virtual void order(Order order) = 0;
  // Removes a pod's output and files, once its processes are gone.
  virtual void forget(const PodId& pod) = 0;
  // Answers as soon as there is output past `from`, the output has ended, or `wait` is over.
  virtual void read_output(const PodId& pod, const std::string& container, OutputCursor from, Duration wait,
                           std::function<void(Result<Output>)> done) = 0;
  // Takes or renews a hold, for kOutputLease.
  virtual void hold_output(const PodId& pod, const std::string& container, OutputHold hold) = 0;
  // One step of running a caller's command in a pod, or of passing a container its input. It is answered
  // within a second.
  virtual void exec(const PodId& pod, ExecId session, ExecStep step,
                    std::function<void(Result<ExecAnswer>)> done) = 0;

  // A pod with a network of its own starts only once the updates before its order, and at least one, have
  // taken effect.
  virtual void update_network(const NetworkUpdate& /*update*/) {}

  // Deletes the directory of a claim that no pod uses. `was_made` is true if a pod has run with it.
  virtual void wipe_claim(const std::string& /*directory*/, bool /*was_made*/,
                          const std::function<void(Result<>)>& done) {
    done({});
  }

  // The ports on which programs other than these pods listen. Of the calls made during a scan, only the last
  // is answered.
  virtual void read_ports(std::function<void(Result<std::vector<HostPort>>)> done) = 0;

  // Calls that are made during a measurement share it.
  virtual void read_usage(const std::function<void(const Usage&)>& done) { done({}); }

  // What this node cannot enforce or detect, a sentence each.
  [[nodiscard]] virtual std::vector<std::string> shortfalls() const = 0;
  // The cgroup controllers whose limits hold here.
  [[nodiscard]] virtual std::vector<std::string> enforced() const { return {}; }
};

}  // namespace picket::platform
