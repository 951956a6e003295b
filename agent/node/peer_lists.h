#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "agent/cluster/event_loop.h"
#include "agent/node/environment.h"
#include "platform/spec/pod.h"
#include "sched/plugins/peer_list.h"
#include "store/records.h"

namespace picket::agent {

// What this node knows of the jobs that have members on it. Each job has one stored record here, and one set
// of files that all of its pods mount, so neither is repeated for every pod.
class PeerLists {
 public:
  // Before the loop runs: it writes the files again, since a power cut may have taken them.
  PeerLists(EventLoop& loop, std::string directory, const std::vector<sched::PeerList>& stored);

  void take(const std::vector<sched::PeerList>& news);
  void keep_only(const std::set<sched::Serial>& jobs);
  [[nodiscard]] bool empty() const { return jobs_.empty(); }

  [[nodiscard]] bool has_unsaved() const { return !unsaved_.empty(); }
  // The files are written on the writer's thread, and so before the batch if that is handed over next.
  void save(store::Batch& batch);
  void note_save_failed() { unsaved_.merge(saving_); }

  // With all that its job's plugins give it.
  [[nodiscard]] platform::PodSpec spec_for(const sched::Assignment& assignment,
                                           const NodeContext& context) const;

 private:
  [[nodiscard]] std::string directory_of(sched::Serial job) const;

  EventLoop& loop_;
  std::string directory_;
  std::map<sched::Serial, sched::PeerList> jobs_;
  std::set<sched::Serial> unsaved_;
  std::set<sched::Serial> saving_;
};

// Deletes what PeerLists wrote in one job's directory, and the directory if that leaves it empty.
Result<> remove_job_files(const std::string& directory);

}  // namespace picket::agent
