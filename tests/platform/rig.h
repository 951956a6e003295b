#pragma once

#include <gmock/gmock.h>

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "platform/linux/cgroup.h"
#include "platform/linux/pidfd.h"
#include "platform/supervisor.h"

namespace picket::platform {

using namespace std::chrono_literals;

constexpr Duration kPatience = 30s;
constexpr uid_t kNobody = 65534;

bool eventually(const std::function<bool()>& condition);
bool known_to_kernel(Pid pid);
// A pod of one container, "main", that runs `script` in sh and is to run.
Order shell(std::string_view id, std::string script);
Order stopped(Order order, Duration grace);

// A child of the test, which is killed and reaped at the end of its scope.
class Outsider {
 public:
  explicit Outsider(const std::function<void()>& body);
  Outsider(Outsider&& other) noexcept : pid_(std::exchange(other.pid_, {})) {}
  ~Outsider();

  [[nodiscard]] Pid pid() const { return pid_; }
  // Returns its wait status.
  int end(int signal);

 private:
  Pid pid_;
};

// A real Supervisor on a data directory of its own. A test fails if it leaves a process or a cgroup behind.
class Rig : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  void become_ordinary_user();
  void open(std::vector<Order> known = {});
  void close();

  PodState await(const Order& pod, const std::function<bool(const PodState&)>& condition);
  PodState await(const Order& pod, Stage stage);
  // Orders it, and returns its main process once it has printed "ready".
  Pid start_until_ready(const Order& pod);
  // Orders it, and returns its first container's exit once it is gone.
  Exit run(const Order& pod);
  std::vector<Stage> stages(const Order& pod);
  std::vector<PodState> reports(const Order& pod);

  Result<Output> read(const Order& pod, OutputCursor from, Duration wait,
                      const std::string& container = "main");
  // All that there is so far.
  std::string output(const Order& pod, Stream stream = Stream::kStdout,
                     const std::string& container = "main");

  // The same pod, open to a tracer even where Yama would forbid it.
  [[nodiscard]] Order traceable(Order pod) const;
  // The `hold` fixture, once it has seized `tracee`.
  [[nodiscard]] Outsider trace(Pid tracee) const;

  // Where the rig's cgroups are, as far as they exist.
  [[nodiscard]] std::vector<Cgroup> cgroups(const std::string& beneath = "") const;
  [[nodiscard]] bool enforces(std::string_view controller) const;
  [[nodiscard]] std::string path(const Order& pod, std::string_view file = "") const;
  // Lets a script that waits with kAwaitGo carry on.
  void go(const Order& pod) const;

  SupervisorOptions options_;
  std::unique_ptr<Supervisor> supervisor_;

 private:
  std::string top_;
  std::string hold_;
  bool dropped_root_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<PodId, std::vector<PodState>> states_;
};

inline const std::string kAwaitGo = "for i in $(seq 3000); do [ -e go ] && break; sleep 0.02; done; ";

// Runs each test as the caller and, if that is root, again as a user who can write no cgroup.
class AnyUser : public Rig, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override;
};

#define FOR_ANY_USER(suite)                            \
  INSTANTIATE_TEST_SUITE_P(As, suite, testing::Bool(), \
                           [](const auto& run) { return run.param ? "Nobody" : "Caller"; })

}  // namespace picket::platform
