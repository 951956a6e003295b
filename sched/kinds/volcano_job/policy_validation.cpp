#include <algorithm>
#include <set>

#include "sched/kinds/volcano_job/validation.h"

namespace picket::sched {
namespace {

constexpr std::int32_t kDefaultMaxRetry = 3;

Verdict<> check_policies(const std::vector<Policy>& policies, const Field& at) {
  std::set<JobEvent> seen_events;
  std::set<std::int32_t> seen_codes;
  for (std::size_t i = 0; i < policies.size(); ++i) {
    const Policy& policy = policies[i];
    std::set<JobEvent> events(policy.events.begin(), policy.events.end());
    if (policy.event) events.insert(*policy.event);
    if (events.empty() != policy.exit_code.has_value())
      return at[i].invalid("a policy needs either an event or an exitCode, and not both");
    if (!policy.action) return (at[i] / "action").invalid("a policy needs an action");
    if (policy.exit_code == 0)
      return (at[i] / "exitCode").invalid("0 is no failure: use the event TaskCompleted");
    if (policy.exit_code && !seen_codes.insert(*policy.exit_code).second)
      return (at[i] / "exitCode").invalid(fmt::format("another policy has exitCode {}", *policy.exit_code));
    for (const JobEvent event : events) {
      if (!seen_events.insert(event).second)
        return at[i].invalid(fmt::format("another policy has the event {}", name_of(event)));
    }
    if (seen_events.contains(JobEvent::kAny) && seen_events.size() > 1)
      return at[i].invalid("the event * goes with no other");
  }
  return {};
}

Verdict<> normalize_max_retry(std::int32_t& max_retry, const Field& at) {
  if (max_retry == 0) max_retry = kDefaultMaxRetry;
  if (max_retry >= kRetryForEver) return {};
  return (at / "maxRetry").invalid("it must be positive, or -1 for no limit");
}

// Takes away the roles that wait for none that is left. Any that remain are in a cycle, or behind one.
Verdict<> check_dependencies(const std::vector<Role>& roles, const Field& tasks) {
  std::map<RoleName, std::vector<std::size_t>> dependents;
  for (const Role& role : roles) dependents.try_emplace(role.name);
  std::vector<std::size_t> awaited(roles.size());
  std::vector<std::size_t> clear;
  for (std::size_t i = 0; i < roles.size(); ++i) {
    for (const RoleName& name : roles[i].depends_on.roles) {
      if (!dependents.contains(name))
        return (tasks[i] / "dependsOn" / "name").invalid("there is no task " + in_quotes(name.text));
      dependents.at(name).push_back(i);
      ++awaited[i];
    }
    if (awaited[i] == 0) clear.push_back(i);
  }
  for (std::size_t next = 0; next < clear.size(); ++next) {
    for (const std::size_t each : dependents.at(roles[clear[next]].name)) {
      if (--awaited[each] == 0) clear.push_back(each);
    }
  }
  for (std::size_t i = 0; i < roles.size(); ++i) {
    if (awaited[i] > 0)
      return (tasks[i] / "dependsOn").invalid("it leads to a cycle, so the task could never start");
  }
  return {};
}

}  // namespace

Verdict<> normalize_lifecycle(VolcanoJobSpec& spec, const Field& at) {
  for (std::size_t i = 0; i < spec.roles.size(); ++i) {
    PICKET_TRY(normalize_max_retry(spec.roles[i].max_retry, (at / "tasks")[i]));
    PICKET_TRY(check_policies(spec.roles[i].policies, (at / "tasks")[i] / "policies"));
  }
  PICKET_TRY(normalize_max_retry(spec.max_retry, at));
  PICKET_TRY(check_policies(spec.policies, at / "policies"));
  if (spec.min_success)
    PICKET_TRY((at / "minSuccess").check(check_range(*spec.min_success, 1, kReplicasMax)));
  if (spec.time_to_live)
    PICKET_TRY((at / "ttlSecondsAfterFinished").check(check_range(spec.time_to_live->count(), 0, INT32_MAX)));
  if (spec.suspend == false) spec.suspend.reset();
  return check_dependencies(spec.roles, at / "tasks");
}

}  // namespace picket::sched
