#include "tests/sched/support/random_history.h"

#include "sched/kinds/registry.h"

namespace picket::sched {

const char* const kHealNodes =
    "heard n1,n2,n3; uncordon n1; uncordon n2; uncordon n3; taint n1; taint n2; taint n3";

std::string Move::opening() {
  // Half of the histories begin with a full cluster, so that later jobs must evict or wait.
  const std::string crowd = pick({"", "", "; job crowd class=low min=2 role.w=9 cpu=1; start",
                                  "; job crowd queue=a min=1 role.w=5 cpu=2; start"});
  return fmt::format(
      "node n1,n2 cpu=3 example.com/gpu=2 label.zone=a; node n3 cpu=4; queue a{}; queue b{}; class high "
      "value=10; "
      "class low value=-5; class polite value=20 never; namespace lab; quota q cpu={}{}",
      seldom({"weight=3", "capability.cpu=4", "guarantee.cpu=2 deserved.cpu=2"}),
      seldom({"priority=1", "deserved.cpu=3", "reclaimable=false"}), pick({"6", "11", "20"}), crowd);
}

std::string Move::next(const Stored& stored) {
  std::string report = report_on(stored);
  const std::size_t roll = below(20);
  if (roll < 6 && !report.empty()) return report;
  if (roll < 12) return work() + pick({"", "; start"});
  if (roll < 14) return removal(stored);
  if (roll < 16) return below(3) == 0 ? job_edit() : terms();
  return pick(
      {"start", "start", "advance 20 s", "advance 20 s", "advance 700 s", "advance 100 s", kHealNodes});
}

std::string Move::spec() {
  std::string words = fmt::format("cpu={}", pick({"1", "1", "1", "2", "2", "3"}));
  words += seldom({"example.com/gpu=1", "example.com/gpu=2", "init=setup cpu=2"});
  // What follows belongs to the pod, and not to its last container.
  words += seldom({"node=n2", "select.zone=a", "tolerate=bad", "label.app=x", "label.app=x apart=app=x",
                   "label.app=x skew=1:app=x", "rather-on=1:zone=a", "placement=spread", "near=app=x",
                   "label.app=x near=app=x", "label.app=x near=app=x%zone", "rather-near=1:app=x"});
  words += seldom({"deadline=5", "deadline=30", "deadline=200"});
  return seldom({"port=80", "grace=2"}) + ' ' + words;
}

std::string Move::work() {
  const std::string queue = pick({"", "", " queue=a", " queue=b"});
  const std::string rank = pick({"", "", " class=high", " class=high", " class=low", " class=polite"});
  const std::string kept = below(8) == 0 ? " preemptable=false" : "";
  std::string job = fmt::format("job j{}{}{}{}", below(8), queue, rank, kept);
  job += lifecycle();
  const std::size_t replicas = 1 + below(4);
  switch (below(8)) {
    case 0:
      return fmt::format("use lab; job l{}{}{} role.w={}{}; use default", below(3), queue, rank, replicas,
                         spec());
    case 1: {
      std::string first = spec();
      first += seldom({"after=b", "policy=TaskCompleted:CompleteJob"});
      return fmt::format("{} role.a=1{} role.b={}{}", job, first, replicas, spec());
    }
    case 2:
      return fmt::format("{} min=2 role.a=2 role-min=1 cpu=1 role.b={} role-min=1{}", job, replicas, spec());
    case 3:
      return fmt::format("pod p{}{}{}{}{}", below(4), queue, rank, kept, spec());
    case 4:
      return fmt::format("group g min=2{}; pod g{} group=g{}{}", rank, below(4), kept, spec());
    default:
      return fmt::format("{} min={} role.w={}{}", job, below(replicas + 1), replicas, spec());
  }
}

std::string Move::lifecycle() {
  std::string words =
      pick({"", "", " policy=PodFailed:RestartJob", " policy=PodFailed,PodEvicted:RestartPod",
            " policy=1:RestartTask policy=PodEvicted:RestartJob", " policy=PodFailed:AbortJob",
            " policy=PodEvicted:TerminateJob@30s policy=PodFailed:RestartPod@10s",
            " policy=PodPending:RestartJob@50s policy=Unknown:RestartJob"});
  words += seldom({"max-retry=1", "max-retry=-1", "min-success=2", "ttl=0", "ttl=30"});
  words += pick({"", " requeue"});
  return words;
}

std::string Move::job_edit() {
  const std::size_t job = below(8);
  const std::size_t replicas = 1 + below(4);
  return fmt::format(fmt::runtime(pick({"suspend j{}", "resume j{}", "scale j{} {}"})), job, replicas);
}

std::string Move::large_job(const std::string& name, const std::string& queue) {
  const std::string roles =
      pick({"role.w=1 cpu=4", "role.w=2 cpu=3", "role.w=3 cpu=3", "role.w=4 cpu=2",
            "role.a=1 cpu=4 role.b=2 cpu=2 example.com/gpu=2", "role.w=3 cpu=2 port=80"});
  return fmt::format("job {} queue={} requeue {}", name, queue, roles);
}

std::string Move::small_job(const std::string& name, const std::string& queue) {
  const std::string limit = pick({"", " deadline=15 grace=0", " deadline=15 grace=0", " deadline=60"});
  return fmt::format("job {} queue={} requeue role.w=1 cpu=1{}{}", name, queue, limit,
                     seldom({"example.com/gpu=1", "port=80"}));
}

std::string Move::terms() {
  const std::string node = pick({"n1", "n2", "n3"});
  return pick({"replace quota q cpu=6", "replace quota q cpu=11 requests.example.com/gpu=3",
               "replace queue a capability.cpu=4", "replace queue a weight=2", "replace queue b state=Closed",
               "replace queue a capability.example.com/gpu=2 priority=2", "replace queue b state=Open",
               "replace queue a dequeue=fifo", "replace queue default dequeue=fifo", "replace queue default",
               "replace queue b guarantee.cpu=2 deserved.cpu=3", "silent " + node, "away " + node,
               "cordon " + node, "taint " + node + " bad=yes:NoSchedule",
               "taint " + node + " bad=yes:NoExecute", "delete node " + node});
}

std::string Move::removal(const Stored& stored) {
  Lines targets = {"group g"};
  for (const auto& [uid, object] : stored) {
    const Metadata& metadata = metadata_of(object);
    if (metadata.name_space.text != "default") continue;
    if (kind_of(object) == Kind::kPod) targets.push_back("pod " + metadata.name.text);
    if (kind_of(object) == kKindOf<VolcanoJob>) targets.push_back("job " + metadata.name.text);
  }
  const std::string how = seldom({"force"});
  const std::string verb = pick({"delete ", "delete ", "delete ", "evict "});
  return verb + pick(targets) + how;
}

std::string Move::report_on(const Stored& stored) {
  Lines reports;
  for (const auto& [uid, object] : stored) {
    const Pod* pod = object_cast<Pod>(&object);
    if (pod == nullptr || is_unplaced(*pod) || is_gone(*pod)) continue;
    Lines forms = {"exit {} 0", "exit {} 0", "exit {} 1", "releasing {} 0"};
    if (!has_started(*pod)) forms = {"running {}", "running {}", "unprepared {}"};
    if (waits_at_barrier(*pod)) forms = {"prepared {}", "prepared {}", "prepared {}", "unprepared {}"};
    if (is_gated(*pod) && !waits_at_barrier(*pod)) forms = {"prepared {}"};
    if (is_deleted(*pod) || has_outcome(*pod))
      forms = {"gone {}", "gone {}", "stuck {} Zombie", "stuck {} Blocked"};
    reports.push_back(fmt::format(fmt::runtime(pick(forms)), pod->metadata.name));
  }
  return pick(reports);
}

}  // namespace picket::sched
