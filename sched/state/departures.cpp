#include "sched/state/departures.h"

namespace picket::sched {
namespace {

// All that departures depend on.
struct Stay {
  Tenure tenure = Tenure::kEnds;
  bool timed = false;
  bool in_quota = false;

  bool operator==(const Stay&) const = default;
};

Stay stay_of(const Pod* pod) {
  if (pod == nullptr) return {};
  const TaskStatus task = pod->status.task;
  const bool timed =
      pod->spec.run_limit && !is_gated(*pod) && (task == TaskStatus::kBound || task == TaskStatus::kRunning);
  const Tenure tenure = tenure_of(*pod);
  if (!timed && tenure == Tenure::kEnds) return {};
  return {tenure, timed, charges_of(*pod).quota != Weight()};
}

template <class Name>
const Departures::Holdings& holdings_in(const std::unordered_map<Name, Departures::Holdings>& all,
                                        const Name& name) {
  static const Departures::Holdings nothing;
  const auto found = all.find(name);
  return found == all.end() ? nothing : found->second;
}

}  // namespace

bool ends_by_itself(const PodSpec& spec) {
  return spec.restart_policy != RestartPolicy::kAlways || spec.run_limit;
}

Tenure tenure_of(const Pod& pod) {
  switch (pod.status.task) {
    case TaskStatus::kReleasingFailed:
      return Tenure::kStuck;
    case TaskStatus::kUnknown:
      return Tenure::kEndless;
    case TaskStatus::kPipelined:
    case TaskStatus::kBound:
    case TaskStatus::kRunning:
      return ends_by_itself(pod.spec) ? Tenure::kEnds : Tenure::kEndless;
    default:
      return Tenure::kEnds;
  }
}

void Departures::change_pod(const Pod* before, const Pod* after, const Demand& demand, Instant now) {
  const Stay old_stay = stay_of(before);
  const Stay new_stay = stay_of(after);
  if (old_stay == new_stay) return;
  if (old_stay.tenure != new_stay.tenure) ++version_;
  if (old_stay != Stay()) count(*before, demand, -1);
  if (old_stay.timed && !new_stay.timed) end_of_.erase(before->metadata.created_in);
  if (new_stay.timed) end_of_.try_emplace(after->metadata.created_in, now + demand.lifetime.value());
  if (new_stay != Stay()) count(*after, demand, 1);
}

void Departures::count(const Pod& pod, const Demand& demand, std::int32_t count) {
  const Stay stay = stay_of(&pod);
  const End end{end_of(pod.metadata.created_in), pod.metadata.created_in};
  const auto count_in = [&](auto& all, const auto& name, const Shares& shares) {
    Holdings& holdings = all[name];
    if (stay.timed) {
      tally(holdings.ends, end, count);
    } else {
      const auto room = holdings.lasting.try_emplace({stay.tenure, demand.traits}).first;
      room->second.add(shares, count);
      if (room->second[kPods].is_zero()) holdings.lasting.erase(room);
    }
    if (holdings.ends.empty() && holdings.lasting.empty()) all.erase(name);
  };
  if (stay.timed) tally(ends_, end, count);
  if (stay.in_quota) count_in(namespaces_, pod.metadata.name_space, demand.charge);
  count_in(queues_, pod.status.queue, demand.request);
}

Amount Departures::Holdings::outlasting(Tenure ending, Dimension dimension, const Scopes& scopes) const {
  Amount sum;
  for (const auto& [sort, room] : lasting) {
    if (sort.first > ending && within(scopes, sort.second)) sum += room[dimension];
  }
  return sum;
}

Instant Departures::end_of(Serial pod) const {
  const auto found = end_of_.find(pod);
  return found == end_of_.end() ? kNoKnownEnd : found->second;
}

const Departures::Holdings& Departures::of(const NamespaceName& name) const {
  return holdings_in(namespaces_, name);
}

const Departures::Holdings& Departures::of(const QueueName& name) const { return holdings_in(queues_, name); }

}  // namespace picket::sched
