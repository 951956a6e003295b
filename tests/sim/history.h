#pragma once

#include <map>
#include <set>

#include "agent/cluster/records.h"
#include "store/raft.pb.h"
#include "store/sql.h"
#include "tests/sim/app_rules.h"

namespace picket::sim {

// Each write leaves its number in what it makes: as this label, or as a key of the ConfigMap `register`.
using Write = Number<struct WriteTag>;
inline constexpr const char* kWriteLabel = "write";
std::vector<Write> writes_in(const sched::Object& object);

inline constexpr std::int64_t kQuotaCpus = 4;  // Of the namespace `team`. Each of its pods asks for one.
inline constexpr std::int64_t kQueueCpus = 3;  // The capability of the queue `night`.

// What the mesh has committed, read from the log of whichever replica applies it first, and the rules that
// it and the nodes must keep. It shares no arithmetic with the scheduler.
class History {
 public:
  explicit History(Scene& scene) : apps(scene), scene_(scene) {}

  void on_view(agent::MemberId member, const store::View& view, store::sql::Connection& database);
  void on_prepared(const platform::PodId& id) { placements_[id].prepared = true; }
  void on_started(const platform::PodId& id, const sched::NodeName& node);
  void check_unfinished(const platform::PodId& id, const sched::NodeName& node, platform::Restart restart);
  void on_refused(Write write);
  void on_delete_asked(const sched::Uid& object) { stopped_on_purpose_.insert(object); }
  void on_lost_for_good(const sched::NodeName& node) { lost_for_good_.insert(node); }

  [[nodiscard]] bool took_effect(Write write) const { return effects_.contains(write); }
  [[nodiscard]] bool is_member(agent::MemberId member) const;
  [[nodiscard]] bool has_address(agent::MemberId member) const { return addressed_.contains(member); }
  [[nodiscard]] store::Index index() const { return index_; }
  [[nodiscard]] store::Term term() const { return term_; }
  [[nodiscard]] agent::MemberId leader() const { return leader_; }
  [[nodiscard]] const std::vector<store::RaftMember>& raft_members() const { return raft_members_; }
  [[nodiscard]] std::vector<store::Record> records() const;
  [[nodiscard]] const std::map<sched::Uid, sched::Object>& objects() const { return objects_; }
  [[nodiscard]] std::string pod_name(const platform::PodId& id) const;
  [[nodiscard]] std::string member_name(agent::MemberId member) const;

  AppRules apps;

 private:
  // One attempt at a pod.
  struct Placement {
    sched::Uid pod;
    std::string name;
    sched::NodeName node;
    sched::Start start;
    sched::Serial job;
    std::int32_t index = 0;  // Of its replica.
    bool prepared = false;
    bool told_to_run = false;
    bool ended = false;  // As committed: it has an outcome, or its room has been given back.
  };
  struct JobRuns {
    std::int32_t minimum = 0;
    bool restarts = false;
    bool runs_once = false;  // It has no policy, no toleration, and no member above its minimum.
    bool started = false;
    std::map<std::int32_t, sched::Uid> last_run;  // The pod, by replica.
    std::set<std::int32_t> succeeded;             // Replicas.
  };

  void read_log(store::sql::Connection& database, store::Index through);
  void apply(const store::pb::Batch& batch);
  void follow(const sched::Object& object, const sched::Object* before);
  void follow_writes(const sched::Object& object, const sched::Object* before);
  void follow_pod(const sched::Pod& pod, const sched::Pod* before);
  void follow_index(const sched::Pod& pod, bool is_new);
  void end_placement(const sched::Pod& pod);
  void follow_removal(const sched::Node& node);
  void check_first_run(const Placement& placement);
  void check_amounts();

  Scene& scene_;
  store::Index index_;
  store::Term term_;        // The newest in which a leader has served.
  store::Term index_term_;  // Of the member that first applied `index_`.
  agent::MemberId leader_;
  std::vector<store::RaftMember> raft_members_;
  std::map<store::Term, agent::MemberId> leaders_;
  std::map<store::Key, store::Record> records_;
  std::map<sched::Uid, sched::Object> objects_;
  std::map<agent::MemberId, sched::NodeName> members_;
  std::set<agent::MemberId> addressed_;
  std::set<Write> effects_;
  std::set<Write> refused_;
  std::map<platform::PodId, Placement> placements_;
  std::map<sched::Serial, JobRuns> jobs_;
  std::map<sched::Uid, std::set<std::int32_t>> succeeded_indexes_;  // By batch/v1 Job.
  std::set<sched::Revision> starts_;
  std::set<sched::Uid> ran_;
  std::set<sched::NodeName> removed_;
  std::set<sched::NodeName> lost_for_good_;
  // Pods whose replicas may run again: a caller deleted them, or an admin's choice evicted them.
  std::set<sched::Uid> stopped_on_purpose_;
};

}  // namespace picket::sim
