#include "agent/cli/wait.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <thread>

#include "agent/api/paths.h"
#include "agent/cli/commands.h"
#include "agent/cli/terminal.h"
#include "agent/cli/words.h"
#include "agent/codec/json_bodies.h"
#include "base/text.h"

namespace picket::agent {
namespace {

// What can be said of an object.
struct Standing {
  std::vector<std::string> met;  // Its phase first, if it has one.
  bool final = false;
  std::string detail;
};

void add_true_conditions(const std::vector<sched::Condition>& conditions, Standing& standing) {
  for (const sched::Condition& each : conditions) {
    if (each.status == "True") standing.met.push_back(each.type);
  }
}

Standing standing_of(const sched::Object& object) {
  Standing standing;
  if (const auto* job = std::get_if<sched::Job>(&object)) {
    const sched::JobState& state = job->status.state;
    standing = {{std::string(name_of(state.phase))}, sched::is_over(state.phase), state.message};
    if (state.phase == sched::JobPhase::kCompleted) standing.met.emplace_back("Complete");
    if (state.phase == sched::JobPhase::kAborted) standing.met.emplace_back("Suspended");
  } else if (const auto* pod = std::get_if<sched::Pod>(&object)) {
    const sched::PodStatus& status = pod->status;
    standing = {{std::string(name_of(status.phase))}, sched::has_outcome(*pod), status.message};
    if (status.phase == sched::PodPhase::kSucceeded) standing.met.emplace_back("Completed");
    if (status.phase == sched::PodPhase::kRunning &&
        std::ranges::all_of(status.containers, &sched::ContainerStatus::ready))
      standing.met.emplace_back("Ready");
    add_true_conditions(status.conditions, standing);
  } else if (const auto* node = std::get_if<sched::Node>(&object)) {
    standing.met.emplace_back(sched::is_ready(*node) ? "Ready" : "NotReady");
  }
  return standing;
}

std::string standing_text(const Standing& standing) {
  return fmt::format("it is {}{}{}", standing.met.empty() ? "still there" : standing.met.front(),
                     standing.detail.empty() ? "" : ": ", standing.detail);
}

// It outlasts an election. A fault says why the object has not come to that, or never will.
Result<> wait_for_one(Client& client, const sched::Ref& ref, const Awaited& awaited,
                      std::chrono::steady_clock::time_point deadline) {
  sched::Uid uid;
  for (Duration pause{2};; pause = std::min(pause * 3 / 2, Duration(250))) {
    const HttpAnswer answer = PICKET_TRY(client.call("GET", path_of(ref)));
    std::string news = answer.refusal ? describe(*answer.refusal) : "";
    if (answer.is(sched::Reason::kNotFound) && awaited.deletion) return {};
    if (!answer.refusal) {
      const sched::Object object = PICKET_TRY(read_objects_body(answer.body)).at(0);
      if (uid.empty()) uid = sched::metadata_of(object).uid;
      if (awaited.deletion && uid != sched::metadata_of(object).uid) return {};
      const Standing standing = standing_of(object);
      news = standing_text(standing);
      const auto is_awaited = [&](const std::string& each) {
        return strcasecmp(each.c_str(), awaited.condition.c_str()) == 0;
      };
      if (!awaited.deletion && std::ranges::any_of(standing.met, is_awaited)) return {};
      if (!awaited.deletion && standing.final) return fail(news);
    } else if (!answer.is(sched::Reason::kServiceUnavailable) && !answer.is(sched::Reason::kTimeout)) {
      return fail(news);
    }
    if (std::chrono::steady_clock::now() >= deadline) return fail("timed out; " + news);
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace

Result<Awaited> parse_awaited(std::string_view text) {
  constexpr std::string_view kCondition = "condition=";
  if (text == "delete") return Awaited{.deletion = true};
  if (text.starts_with(kCondition) && text.size() > kCondition.size())
    return Awaited{.condition = std::string(text.substr(kCondition.size()))};
  return fail("it is either delete or condition=NAME");
}

Result<int> wait_command(Client& client, const WaitFlags& flags) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = flags.timeout ? Clock::now() + *flags.timeout : Clock::time_point::max();
  std::vector<sched::Ref> refs;
  for (const sched::Ref& target : flags.targets) {
    if (!flags.awaited.deletion && standing_of(sched::blank(target.kind)).met.empty())
      return fail("only jobs, pods and nodes have conditions to wait for");
    if (!target.name.empty()) {
      refs.push_back(target);
      continue;
    }
    const auto objects = PICKET_TRY(client.get_objects(path_of(target, flags.selector)));
    for (const sched::Object& object : objects) refs.push_back(sched::ref_of(object));
  }
  if (refs.empty() && !flags.awaited.deletion) return fail("nothing to wait for");
  int status = kExitDone;
  for (const sched::Ref& ref : refs) {
    if (const Result<> waited = wait_for_one(client, ref, flags.awaited, deadline)) {
      print(fmt::format("{} condition met\n", printable(typed_name(ref))));
    } else {
      complain(fmt::format("{}: {}", typed_name(ref), waited.error().message));
      status = kExitFailed;
    }
  }
  return status;
}

}  // namespace picket::agent
