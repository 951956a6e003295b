#include <sys/wait.h>

#include "platform/monitor/monitor.h"
#include "platform/state/pod_directory.h"
#include "tests/platform/rig.h"

namespace picket::platform {
namespace {

class Shutdown : public Rig {
 protected:
  void SetUp() override {
    Rig::SetUp();
    open();
  }

  // As at shutdown: the agent goes first. Returns once the monitor has gone too.
  void shut_down(const Order& pod) {
    close();
    const Process monitor = PodDirectory{path(pod)}.load().value().value().monitor;
    send_signal(monitor, kShutdownSignal);
    ASSERT_TRUE(eventually([&] { return has_died(monitor, Fd()); }));
  }
};

// Its first run leaves politely when told to, and a second finishes the work.
Order polite(Restart restart) {
  Order pod = shell("p", "[ -e told ] && exit 0; trap 'touch told; exit 0' TERM; echo ready; " + kAwaitGo);
  pod.spec.restart = restart;
  pod.spec.grace = 1h;
  return pod;
}

TEST_F(Shutdown, APodThatExitsWithZeroHasNotSucceeded) {
  const Order pod = polite(Restart::kNever);
  start_until_ready(pod);
  shut_down(pod);
  EXPECT_TRUE(exists(path(pod, "scratch/told")));
  open({pod});
  const ContainerState container = await(pod, Stage::kGone).containers.at(0);
  EXPECT_EQ(container.restarts, 0);
  EXPECT_EQ(container.exit.value().reason, "NodeShutdown");
  EXPECT_EQ(container.exit.value().code, 143);
}

TEST_F(Shutdown, APodThatMayRestartRunsAgainUnderTheNextAgent) {
  const Order pod = polite(Restart::kOnFailure);
  start_until_ready(pod);
  shut_down(pod);
  open({pod});
  const ContainerState container = await(pod, Stage::kGone).containers.at(0);
  EXPECT_EQ(container.restarts, 1);
  EXPECT_EQ(container.last_exit.value().reason, "NodeShutdown");
  EXPECT_EQ(container.exit.value().reason, "Completed");
}

TEST_F(Shutdown, APodThatIgnoresSigtermIsKilledAtTheEndOfItsGrace) {
  Order pod = shell("p", "trap '' TERM; echo ready; " + kAwaitGo);
  pod.spec.grace = 100ms;
  const Pid main = start_until_ready(pod);
  shut_down(pod);
  EXPECT_FALSE(known_to_kernel(main));
  open({pod});
  EXPECT_EQ(await(pod, Stage::kGone).containers.at(0).exit.value().code, 137);
}

TEST_F(Shutdown, APodThatWillNotDieDoesNotDelayShutdown) {
  Order pod = traceable(shell("p", "echo ready; exec sleep 120"));
  pod.spec.grace = 100ms;
  const Pid main = start_until_ready(pod);
  Outsider tracer = trace(main);
  shut_down(pod);
  EXPECT_TRUE(known_to_kernel(main));
  open({pod});
  await(pod, Stage::kStuck);
  tracer.end(SIGTERM);
  waitpid(main.value, nullptr, 0);  // Its monitor is gone, and the rig stands in for init.
  await(pod, Stage::kGone);
}

}  // namespace
}  // namespace picket::platform
