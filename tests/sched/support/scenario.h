#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "sched/kinds/registry.h"
#include "sched/scheduler.h"

namespace picket::sched {

using Lines = std::vector<std::string>;
using Stored = std::map<Uid, Object>;

// Checks what must hold after every step, from only the stored objects and the public API, with its own copy
// of the charging rules. Each violation fails the test.
class Invariants {
 public:
  void note_prepared(const PlacementId& task) { prepared_.insert(task); }
  void check(const Scheduler& scheduler, const Stored& stored, Now now);
  // Whether the scheduler is timing a wait or a run-time limit, which a new leader would time from zero.
  [[nodiscard]] bool has_aged() const { return aged_; }

 private:
  void check_quotas(const Scheduler& scheduler, const std::vector<Pod>& pods);
  void check_starts(const Scheduler& scheduler, const std::vector<Pod>& pods);
  void check_evictions(const Scheduler& scheduler, const std::vector<Pod>& pods);

  void check_queues(const Scheduler& scheduler);
  void follow_clock(const Overview& overview, const std::vector<Pod>& pods, Now now);

  Instant checked_at_;
  bool timing_ = false;
  bool aged_ = false;
  std::map<std::pair<Uid, ResourceName>, Quantity> queue_used_;
  std::set<Uid> evicted_;
  std::set<PlacementId> prepared_;
  std::map<PlacementId, Goal> goals_;
  std::map<std::pair<Uid, ResourceName>, Quantity> quota_used_;
};

// A scheduler, driven by the commands that tests/scenarios/README.md lists.
class Scenario {
 public:
  // With `forgetful`, the scheduler is reloaded from its stored objects before each command, unless that
  // would reset a timer.
  explicit Scenario(bool forgetful = false);

  // Carries out one line, steps, and checks the invariants. Returns refusals, answers and what changed.
  Lines run(const std::string& line);
  [[nodiscard]] const Scheduler& scheduler() const { return *scheduler_; }
  [[nodiscard]] const Stored& stored() const { return stored_; }

 private:
  using Words = std::vector<std::string>;

  void obey(const Words& words);
  void write(const Words& words);
  void remove(const Words& words, bool evict);
  void hear(const Words& words);
  void mark_node(const std::string& verb, const Words& words);
  void report(const std::string& verb, const std::string& name, const Words& words);
  void edit_job(const std::string& verb, const Words& words);
  void start_all();
  void show(const std::string& node);
  void step();
  [[nodiscard]] std::map<std::string, std::string> describe() const;

  bool forgetful_;
  Now now_;
  std::uint64_t loads_ = 0;
  std::int32_t finished_kept_ = kFinishedJobsKept;
  std::unique_ptr<Scheduler> scheduler_;
  Stored stored_;
  NamespaceName name_space_{"default"};
  std::map<std::string, NodeFacts> nodes_;
  Invariants invariants_;
  std::map<std::string, std::string> described_;
  Lines output_;
};

// In order of UID, which no test may depend on.
std::vector<Object> objects_in(const Stored& stored);
Lines lines_of(const GangReport& gang_report);
// From words such as `job train replicas=2 cpu=1`.
Object manifest_of(const std::string& line);
// Parse the placement keywords. The first returns false for any other key.
bool set_placement(Metadata& metadata, PodSpec& spec, const std::string& key, const std::string& value);
// Parse the keywords for a job's lifecycle, in the same way.
bool set_lifecycle(VolcanoJobSpec& spec, const std::string& key, const std::string& value);
// No replica has two pods that count, and no job has a pod that its phase or its size rules out.
void check_jobs(const Scheduler& scheduler, const std::vector<Pod>& pods);
// The keywords of `claim` and `volume`.
void set_storage(PersistentVolumeClaim& claim, const std::string& key, const std::string& value);
void set_storage(PersistentVolume& volume, const std::string& key, const std::string& value);
// Adds each claim and volume, by its title. No line has a provisioned volume's name, which has a UID in it.
void describe_storage(const Scheduler& scheduler, std::map<std::string, std::string>& described);
// Reports for each volume that its node has been told to delete.
void report_wipes(Scheduler& scheduler, const std::string& fault, Now now);
// Claims and volumes agree, outlast their pods, and are never used against their access modes.
void check_storage(const Scheduler& scheduler, const std::vector<Pod>& pods);
Taint taint_of(std::string_view text);
ContainerPort port_of(std::string_view text);
Lines device_lines(const Stored& stored);
// No two pods on one node share a device or a port, now or once promises are bound.
void check_exclusive(const std::vector<Pod>& pods);

}  // namespace picket::sched
