#include <gtest/gtest.h>

#include <algorithm>

#include "base/text.h"
#include "sched/kinds/registry.h"
#include "sched/model/values/duration.h"
#include "tests/sched/support/scenario.h"

namespace picket::sched {
namespace {

// EVENT[,EVENT...]:ACTION[@TIMEOUT], where a number is an exit code.
Policy policy_from(std::string_view text) {
  const std::vector<std::string_view> timed = split(text, '@');
  const std::vector<std::string_view> halves = split(timed.at(0), ':');
  Policy policy{.action = named<JobAction>(halves.at(1))};
  for (const std::string_view word : split(halves.at(0), ',')) {
    if (const std::optional<JobEvent> event = named<JobEvent>(word)) policy.events.push_back(*event);
    if (const auto code = parse_integer<std::int32_t>(word)) policy.exit_code = code;
  }
  if (timed.size() > 1) policy.timeout = parse_duration(timed[1]).value();
  return policy;
}

void check_members(const VolcanoJob& job, const std::vector<Pod>& pods) {
  const JobPhase phase = job.status.state.phase;
  std::set<std::pair<RoleName, std::int32_t>> filled;
  std::int32_t stopping = 0;
  for (const Pod& pod : pods) {
    if (!pod.status.replica || pod.status.replica->job != job.metadata.created_in) continue;
    SCOPED_TRACE(pod.metadata.name.text);
    const Replica& replica = *pod.status.replica;
    const bool stuck = pod.status.task == TaskStatus::kReleasingFailed;
    if (is_deleted(pod)) {
      if (!stuck && !pod.status.tombstone) ++stopping;
      continue;
    }
    EXPECT_TRUE(filled.emplace(replica.role, replica.index).second) << "its replica has two pods";
    EXPECT_LT(replica.index, std::ranges::find(job.spec.roles, replica.role, &Role::name)->replicas);
    EXPECT_TRUE(applies_policies(phase) || has_outcome(pod))
        << "it goes on in a job that is " << name_of(phase);
    EXPECT_FALSE(replica.gated && has_started(pod)) << "it ran before its gate opened";
    if (const auto results = job.status.results.find(replica.role); results != job.status.results.end()) {
      const IndexSet own{{{replica.index, replica.index + 1}}};
      EXPECT_EQ(own.without(results->second.succeeded).without(results->second.failed).size(), 1)
          << "finished work runs again";
    }
  }
  const bool waits = !is_active(phase) && !is_finished(phase) && phase != JobPhase::kAborted;
  EXPECT_TRUE(!waits || stopping > 0 || job.status.backing_off)
      << "it is " << name_of(phase) << " for nothing";
}

std::ptrdiff_t checked_retained(const VolcanoJob& job, const std::vector<Pod>& pods) {
  std::multiset<std::pair<RoleName, std::int32_t>> retained_pods;
  for (const Pod& pod : pods) {
    if (!is_retained(pod) || pod.status.replica.value().job != job.metadata.created_in) continue;
    const Replica& replica = *pod.status.replica;
    EXPECT_LE(retained_pods.count(*retained_pods.emplace(replica.role, replica.index)), 2U);
    EXPECT_LT(replica.index, std::ranges::find(job.spec.roles, replica.role, &Role::name)->replicas);
  }
  return std::ssize(retained_pods);
}

TEST(IndexSet, SubtractsAsASetOfNumbersDoes) {
  constexpr std::int32_t kIndexes = 6;
  const auto set_of = [](std::uint32_t bits) {
    IndexSet set;
    for (std::int32_t i = 0; i < kIndexes; ++i) {
      if (((bits >> i) & 1U) != 0) set.insert(i);
    }
    return set;
  };
  for (std::uint32_t a = 0; a < 1U << kIndexes; ++a) {
    for (std::uint32_t b = 0; b < 1U << kIndexes; ++b)
      ASSERT_TRUE(set_of(a).without(set_of(b)) == set_of(a & ~b)) << a << " without " << b;
  }
}

}  // namespace

bool set_lifecycle(VolcanoJobSpec& spec, const std::string& key, const std::string& value) {
  const auto number = [&] { return parse_integer<std::int32_t>(value).value(); };
  if (key == "policy") {
    (spec.roles.empty() ? spec.policies : spec.roles.back().policies).push_back(policy_from(value));
  } else if (key == "max-retry") {
    (spec.roles.empty() ? spec.max_retry : spec.roles.back().max_retry) = number();
  } else if (key == "min-success") {
    spec.min_success = number();
  } else if (key == "ttl") {
    spec.time_to_live = Seconds(number());
  } else if (key == "after" || key == "after-any") {
    for (const std::string_view name : split(value, ','))
      spec.roles.back().depends_on.roles.emplace_back(name);
    if (key == "after-any") spec.roles.back().depends_on.iteration = Iteration::kAny;
  } else {
    return false;
  }
  return true;
}

void Scenario::edit_job(const std::string& verb, const Words& words) {
  Verdict<Object> verdict = scheduler_->get({kKindOf<VolcanoJob>, name_space_, ObjectName(words.at(0))});
  if (verdict) {
    VolcanoJobSpec& spec = object_cast<VolcanoJob>(*verdict).spec;
    if (verb == "scale") {
      spec.roles.back().replicas = parse_integer<std::int32_t>(words.at(1)).value();
      spec.roles.back().min_available.reset();
    } else {
      spec.suspend = verb == "suspend";
    }
    verdict = scheduler_->replace(*verdict, now_);
  }
  if (!verdict)
    output_.push_back(fmt::format("{}: {}", name_of(verdict.error().reason), verdict.error().message));
}

void check_jobs(const Scheduler& scheduler, const std::vector<Pod>& pods) {
  std::ptrdiff_t orphans = std::ranges::count_if(pods, is_retained);
  for (const Object& object : scheduler.list(kKindOf<VolcanoJob>, {}, {})) {
    const VolcanoJob& job = object_cast<VolcanoJob>(object);
    SCOPED_TRACE(job.metadata.name.text);
    check_members(job, pods);
    orphans -= checked_retained(job, pods);
    EXPECT_EQ(job.spec.suspend.has_value(), is_suspended(job.status.state.phase));
    if (job.spec.max_retry == kRetryForEver) continue;
    EXPECT_LE(job.status.retries, job.spec.max_retry - (job.status.state.phase == JobPhase::kFailed ? 0 : 1));
  }
  EXPECT_EQ(orphans, 0) << "a retained pod outlasts its job";
}

}  // namespace picket::sched
