#include "agent/node/peer_lists.h"

#include <unistd.h>

#include "agent/cluster/records.h"
#include "agent/node/job_member_spec.h"
#include "agent/node/pod_spec.h"
#include "base/log.h"
#include "platform/linux/file.h"
#include "platform/volumes/pod_volumes.h"

namespace picket::agent {
namespace {

void write_job_files(const std::string& parent, const std::string& directory,
                     const sched::PeerList& peer_list) {
  const auto written = platform::make_directory(parent, 0700).and_then([&] {
    return platform::PodVolumes({directory}, shared_volumes(peer_list)).create();
  });
  if (written) return;
  log::warning("cannot write the hosts of job {}/{}: {}", peer_list.outline->name_space,
               peer_list.outline->name, written.error().message);
}

void remove_or_warn(const std::string& directory) {
  if (const Result<> removed = remove_job_files(directory); !removed)
    log::warning("{}", removed.error().message);
}

}  // namespace

Result<> remove_job_files(const std::string& directory) {
  PICKET_TRY(platform::remove_tree(platform::PodDirectory{directory}.volumes()));
  ::rmdir(directory.c_str());  // Anything else in there is a user's.
  return {};
}

PeerLists::PeerLists(EventLoop& loop, std::string directory, const std::vector<sched::PeerList>& stored)
    : loop_(loop), directory_(std::move(directory)) {
  for (const sched::PeerList& peer_list : stored) {
    write_job_files(directory_, directory_of(peer_list.job), peer_list);
    jobs_[peer_list.job] = peer_list;
  }
}

void PeerLists::take(const std::vector<sched::PeerList>& updates) {
  for (const sched::PeerList& each : updates) {
    const auto known = jobs_.find(each.job);
    if (known == jobs_.end() ? !each.outline : known->second == each) continue;
    jobs_[each.job].take(each);
    unsaved_.insert(each.job);
  }
}

void PeerLists::keep_only(const std::set<sched::Serial>& jobs) {
  for (auto each = jobs_.begin(); each != jobs_.end();) {
    if (jobs.contains(each->first)) {
      ++each;
    } else {
      unsaved_.insert(each->first);
      each = jobs_.erase(each);
    }
  }
}

void PeerLists::save(store::Batch& batch) {
  saving_ = std::exchange(unsaved_, {});
  for (const sched::Serial job : saving_) {
    if (const auto known = jobs_.find(job); known != jobs_.end()) {
      batch.puts.push_back(record_of(known->second));
      loop_.post_write(std::bind_front(write_job_files, directory_, directory_of(job), known->second));
    } else {
      batch.deletes.push_back(key_of(sched::PeerList{job}));
      loop_.post_write(std::bind_front(remove_or_warn, directory_of(job)));
    }
  }
}

platform::PodSpec PeerLists::spec_for(const sched::Assignment& assignment, const NodeContext& context) const {
  const auto known = assignment.member ? jobs_.find(assignment.member->job) : jobs_.end();
  if (known == jobs_.end()) return spec_of(assignment, context);
  return member_spec(assignment, known->second, context, {directory_of(known->first)});
}

std::string PeerLists::directory_of(sched::Serial job) const { return fmt::format("{}/{}", directory_, job); }

}  // namespace picket::agent
