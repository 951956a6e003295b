#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "agent/cluster/event_loop.h"
#include "agent/node/environment.h"
#include "platform/spec/pod.h"
#include "sched/model/objects/peer_list.h"
#include "store/records.h"

namespace picket::agent {

// The peer list of each job that has pods on this node. A job has one stored record here, and one set of
// files that all of its pods mount.
class PeerLists {
 public:
  // Call before the event loop runs. Writes the files again, since a power cut may have lost them.
  PeerLists(EventLoop& loop, std::string directory, const std::vector<sched::PeerList>& stored);

  void take(const std::vector<sched::PeerList>& updates);
  void keep_only(const std::set<sched::Serial>& jobs);
  [[nodiscard]] bool empty() const { return jobs_.empty(); }
  [[nodiscard]] const std::map<sched::Serial, sched::PeerList>& all() const { return jobs_; }

  [[nodiscard]] bool has_unsaved() const { return !unsaved_.empty(); }
  // Adds the changed records to `batch`. The files are written on the storage thread, and so before the batch
  // if that is submitted next.
  void save(store::Batch& batch);
  void note_save_failed() { unsaved_.merge(saving_); }

  // The pod's spec, with what its job's plugins add.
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
