#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platform/monitor/protocol.h"
#include "platform/state/pod_directory.h"
#include "platform/teardown/process_listing.h"
#include "platform/volumes/disk_usage.h"

namespace picket::platform {

// Enforces a pod's ephemeral-storage limits, its volumes' sizeLimits and its claims' sizes. The kernel has no
// such limits on an ordinary file system, so this class measures the pod's files whenever the disk has lost
// enough free space for a limit to have been passed.
class StorageWatch {
 public:
  StorageWatch(const Launch& launch, const PodDirectory& pod);

  [[nodiscard]] Instant due_at() const { return due_at_; }
  // Takes one short step. Returns the reason, once, if the pod is over a limit.
  std::optional<std::string> check(const ProcessSelector& selector);
  // The same for a whole measurement, made now.
  std::optional<std::string> check_all(const ProcessSelector& selector);

 private:
  // A directory that the pod writes to.
  struct Area {
    std::string path;
    Bytes limit;
    std::string holder;      // For messages: whose files these are,
    const char* field = "";  // and where the limit is set.
    bool ephemeral = true;   // Counts towards the pod's limit.
    Bytes claim_allowance;   // Zero unless it is a claim's directory.
  };

  bool may_be_over();
  void begin();
  std::optional<std::string> measure(const ProcessSelector& selector);
  std::optional<std::string> check_limits(const Area& area, Bytes used);

  std::vector<std::string> disks_;
  Bytes pod_limit_;
  std::vector<Area> areas_;
  Instant due_at_ = Instant::max();

  Duration interval_{0};
  Bytes free_;        // On the disk, at the last look.
  Bytes room_;        // What can still be written before a limit may be passed.
  Instant stale_at_;  // Measure by then anyway, since another program may free as much as the pod writes.

  std::optional<DiskUsage> usage_;  // Of areas_[next_], during a measurement.
  std::size_t next_ = 0;
  Instant began_at_;
  Bytes total_;
};

}  // namespace picket::platform
