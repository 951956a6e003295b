#pragma once

#include "sched/place/gang_request.h"

// What claims mean for placement. docs/use/storage.md has the rules.
namespace picket::sched {

// Adds to the request's pod sets where their claims let them go. Fails if a claim keeps the gang off every
// node. Among elastic pods, a set that must wait is dropped, and does not block the others.
Result<void, ClaimUnavailable> apply_claims(const Cluster& cluster, const Gang& gang, GangRequest& request);

// The first of a promise's claims that a pod which is being stopped still holds. Empty if there is none.
ObjectName awaited_claim(const Cluster& cluster, const GangRequest& promised);

// Whether the claim would be free if its holders were stopped.
inline bool is_held_by_running_pods(const ClaimUnavailable& claim) {
  return claim.cause == ClaimUnavailable::Cause::kOtherRevision ||
         claim.cause == ClaimUnavailable::Cause::kHeldByOnePod;
}

// Whether pods of both templates would mount one ReadWriteOnce or ReadWriteOncePod claim. A service's new
// pods then wait until its old ones are gone, so a rollout must stop those first.
bool share_exclusive_claim(const Records& records, const NamespaceName& name_space, const PodSpec& a,
                           const PodSpec& b);

// Whether a claim would keep this pod's replacement waiting for as long as the pod's node is silent.
bool is_tied_by_claim(const Records& records, const Pod& pod);

}  // namespace picket::sched
