#include <future>

#include "tests/platform/rig.h"

namespace picket::platform {
namespace {

class Execs : public AnyUser {
 protected:
  Result<ExecAnswer> call(ExecStep step) {
    std::promise<Result<ExecAnswer>> answer;
    supervisor_->exec(pod_.spec.id, session_, std::move(step),
                      [&](Result<ExecAnswer> given) { answer.set_value(std::move(given)); });
    return answer.get_future().get();
  }

  void open_session(const std::string& script) {
    session_ =
        call(ExecOpen{.container = "main", .argv = {"sh", "-c", script}, .input = true}).value().session;
  }

  ExecAnswer news_from(Bytes from) {
    ExecAnswer answer;
    EXPECT_TRUE(eventually([&] {
      answer = call(ExecRead{from}).value();
      return !answer.out.empty() || answer.exit_code;
    }));
    return answer;
  }

  const Order pod_ = shell("p", "echo ready; exec sleep 600");
  ExecId session_;
};
FOR_ANY_USER(Execs);

TEST_P(Execs, ACallThatIsRepeatedChangesNothing) {
  start_until_ready(pod_);
  for (int round = 0; round < 2; ++round)
    open_session("echo >>runs; all=$(cat); printf %s $all$(wc -l <runs); exit 3");
  for (const ExecWrite& piece :
       {ExecWrite{Bytes(0), "ab"}, {Bytes(0), "ab"}, {Bytes(1), "bcd"}, {Bytes(0), "ab"}})
    EXPECT_GE(call(piece).value().written, Bytes(2));
  EXPECT_FALSE(call(ExecWrite{Bytes(5), "past a gap"}));
  for (int round = 0; round < 2; ++round)
    EXPECT_EQ(call(ExecWrite{Bytes(4), "e", true}).value().written, Bytes(5));
  for (int round = 0; round < 2; ++round) EXPECT_EQ(news_from(Bytes(0)).out, "abcde1");
  for (int round = 0; round < 2; ++round) EXPECT_EQ(news_from(Bytes(6)).exit_code, 3);
  EXPECT_TRUE(call(ExecEnd()));
  EXPECT_FALSE(call(ExecRead{Bytes(0)}));
  run(stopped(pod_, 0ms));
}

TEST_P(Execs, ACommandWhoseCallerFallsSilentIsKilled) {
  start_until_ready(pod_);
  open_session("trap '' HUP; sleep 600 & echo $!; wait");
  const Pid child(std::stoi(news_from(Bytes(0)).out));
  EXPECT_TRUE(eventually([&] { return !known_to_kernel(child); }));
  EXPECT_FALSE(call(ExecRenew()));
  run(stopped(pod_, 0ms));
}

}  // namespace
}  // namespace picket::platform
