#pragma once

#include <map>
#include <set>

#include "sched/model/storage.h"

namespace picket::sched {

// The pods that have a claim mounted, or may have: from their binding until their last thread has ended.
struct ClaimHolders {
  std::set<Serial> pods;
  std::set<Serial> leaving;  // Those that are being stopped, are stuck, or are on a silent node.
  std::set<Serial> overdue;  // Of those, the ones that are not Releasing, and so may never end.
  std::map<NodeName, std::int32_t> by_node;
  std::map<Uid, std::int32_t> by_service;  // Those that are not leaving, by owner, unless that is a job.
};

struct ClaimTotals {
  std::int64_t count = 0;
  Amount storage;
};

// Who holds each claim, and what each namespace's claims ask for.
class ClaimIndex {
 public:
  // Either pointer may be null. Returns the claims that may now admit other pods than before.
  std::vector<Ref> follow(const Pod* before, const Pod* after, const std::vector<ObjectName>& claims);
  void follow(const PersistentVolumeClaim* before, const PersistentVolumeClaim* after);

  // Null if no pod holds the claim.
  [[nodiscard]] const ClaimHolders* holders_of(const Ref& claim) const;
  // Of one class by any of its names, or with nothing of all.
  [[nodiscard]] ClaimTotals totals(const NamespaceName& name_space,
                                   const std::optional<StorageClassName>& storage_class) const;

 private:
  void count(const PersistentVolumeClaim& claim, std::int32_t sign);

  std::map<Ref, ClaimHolders> holders_;
  std::map<NamespaceName, std::map<StorageClassName, ClaimTotals>> totals_;
};

// Whether the two names stand for one class.
bool is_same_class(const StorageClassName& a, const StorageClassName& b);

}  // namespace picket::sched
