#pragma once

#include "sched/model/pod/affinity.h"
#include "sched/state/key_writer.h"

namespace picket::sched {

// Where a pod's claims let it go just now. This changes as claims are bound and held, so only a gang's
// request has it: see apply_claims().
struct VolumeRules {
  struct Limit {
    ObjectName claim;
    NodeName node;  // The one node that will do. If empty, `nodes` says which.
    NodeSelector nodes;
    bool by_holder = false;  // Other nodes reach the volume, but a pod on `node` holds it.

    void write_key(KeyWriter& writer) const {
      const auto& [name, only, selector, held] = *this;
      writer.add(name, only, selector, held);
    }
  };

  std::vector<Limit> limits;
  // A claim that is on no node yet. All pods of the request that have the same here must go to one node.
  ObjectName shared;
  bool awaits_release = false;  // A holder is being stopped, so the pod can be promised room, but not bound.

  void write_key(KeyWriter& writer) const {
    const auto& [all, together, awaits] = *this;
    writer.add(all, together, awaits);
  }
};

}  // namespace picket::sched
