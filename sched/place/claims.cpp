#include "sched/place/claims.h"

#include "sched/state/claim_binding.h"

namespace picket::sched {
namespace {

using ClaimCause = ClaimUnavailable::Cause;

// Zero unless the pod's owner is one revision of a service, as a ReplicaSet is of its Deployment.
Uid service_above(const Object* owner) {
  const std::optional<Owner> above = owner != nullptr ? owner_of(*owner) : std::nullopt;
  return above && !info(owner->kind()).is_job ? above->reference->uid : Uid();
}

// The holders that are pods of the same service as `pod`, but of another revision, and are not being stopped.
std::set<Serial> other_revisions(const Cluster& cluster, const ClaimHolders& holders, Serial pod) {
  if (!pod || holders.by_service.empty()) return {};
  const Object* own = cluster.find_owner(cluster.records().pod(pod));
  const Uid service = service_above(own);
  std::set<Serial> others;
  if (service.empty()) return others;
  for (const Serial holder : holders.pods) {
    const Object* owner = cluster.find_owner(cluster.records().pod(holder));
    if (owner != own && !holders.leaving.contains(holder) && service_above(owner) == service)
      others.insert(holder);
  }
  return others;
}

// What one claim means for one pod set.
struct ClaimTerms {
  std::vector<VolumeRules::Limit> limits;
  bool floats = false;  // Its pods must share a node, and none is chosen yet.
  bool one_pod = false;
  bool awaits_release = false;
};

// `pod` is one of those that want the claim, if they exist yet.
Result<ClaimTerms, ClaimUnavailable> terms_of_claim(const Cluster& cluster, const Ref& ref, Serial pod,
                                                    bool elastic) {
  const Records& records = cluster.records();
  const auto wait = [&](ClaimCause cause, const std::set<Serial>& holders = {}) {
    ClaimUnavailable unavailable{ref.name, cause};
    for (const Serial holder : holders) unavailable.holders.add(records.pod(holder));
    return fail(std::move(unavailable));
  };
  const PersistentVolumeClaim* claim = find_claim(records, ref.name_space, ref.name);
  if (claim == nullptr) return wait(ClaimCause::kNotFound);
  if (claim->metadata.deletion_deadline) return wait(ClaimCause::kBeingDeleted);
  const PersistentVolume* volume = volume_of(records, *claim);
  if (volume == nullptr && !awaits_first_pod(*claim))
    return fail(ClaimUnavailable{ref.name, ClaimCause::kUnbound, {}, why_unbound(records, *claim)});

  ClaimTerms terms{.floats = volume == nullptr || is_exclusive(claim->spec),
                   .one_pod = has_mode(claim->spec.access_modes, AccessMode::kReadWriteOncePod)};
  if (volume != nullptr && is_provisioned(*volume)) {
    terms.limits.push_back({.claim = ref.name, .node = volume->status.node});
    terms.floats = false;
  } else if (volume != nullptr && volume->spec.nodes) {
    terms.limits.push_back({.claim = ref.name, .nodes = volume->spec.nodes->required.value()});
  }
  const ClaimHolders* holders = cluster.claims().holders_of(ref);
  if (holders == nullptr || !is_exclusive(claim->spec)) return terms;
  // Elastic pods get no promise.
  if (!(elastic ? holders->leaving : holders->overdue).empty())
    return wait(ClaimCause::kOldPodLives, holders->leaving);
  terms.awaits_release = !holders->leaving.empty();
  if (terms.one_pod && !terms.awaits_release) return wait(ClaimCause::kHeldByOnePod, holders->pods);
  if (const std::set<Serial> others = other_revisions(cluster, *holders, pod); !others.empty())
    return wait(ClaimCause::kOtherRevision, others);
  if (std::exchange(terms.floats, false))
    terms.limits.push_back({.claim = ref.name, .node = holders->by_node.begin()->first, .by_holder = true});
  return terms;
}

// The terms of all of a pod set's claims.
struct PodSetTerms {
  VolumeRules rules;
  std::vector<ObjectName> floating;
  std::vector<ObjectName> for_one_pod;
};

Result<PodSetTerms, ClaimUnavailable> terms_of_pod_set(const Cluster& cluster, const Gang& gang,
                                                       const PodSetRequest& pod_set, bool elastic) {
  const std::set<Serial>& pods = gang.parts.at(pod_set.part).pods;
  PodSetTerms all;
  // Reported last, since a rollout takes it to mean that stopping the holders would let the pod start.
  std::optional<ClaimUnavailable> held;
  for (const ObjectName& name : pod_set.requirements->claims) {
    const Result<ClaimTerms, ClaimUnavailable> found = terms_of_claim(
        cluster, claim_ref(gang.name_space, name), pods.empty() ? Serial() : *pods.begin(), elastic);
    if (!found && !is_held_by_running_pods(found.error())) return fail(found.error());
    if (!found) {
      held = held.value_or(found.error());
      continue;
    }
    const ClaimTerms& terms = *found;
    std::ranges::copy(terms.limits, std::back_inserter(all.rules.limits));
    all.rules.awaits_release |= terms.awaits_release;
    if (terms.floats) all.floating.push_back(name);
    if (terms.one_pod) all.for_one_pod.push_back(name);
  }
  if (held) return fail(std::move(*held));
  return all;
}

// Pod sets that share a floating claim, even through a third, get one name in `shared`.
void tie_pod_sets(const std::vector<PodSetRequest>& pod_sets, std::span<PodSetTerms> terms) {
  std::map<ObjectName, std::int64_t> users;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    for (const ObjectName& claim : terms[i].floating) users[claim] += pod_sets[i].count;
  }
  for (const auto& [claim, count] : users) {
    if (count < 2) continue;
    std::set<ObjectName> merged;
    for (PodSetTerms& each : terms) {
      if (std::ranges::count(each.floating, claim) > 0)
        merged.insert(std::exchange(each.rules.shared, claim));
    }
    merged.erase(ObjectName());
    for (PodSetTerms& each : terms) {
      if (merged.contains(each.rules.shared)) each.rules.shared = claim;
    }
  }
}

}  // namespace

Result<void, ClaimUnavailable> apply_claims(const Cluster& cluster, const Gang& gang, GangRequest& request) {
  const auto has_claims = [](const PodSetRequest& pod_set) { return !pod_set.requirements->claims.empty(); };
  if (std::ranges::none_of(request.pod_sets, has_claims)) return {};
  std::vector<PodSetRequest> kept;
  std::vector<PodSetTerms> terms;
  std::optional<ClaimUnavailable> first;
  std::map<ObjectName, std::int64_t> sole_users;
  for (PodSetRequest& pod_set : request.pod_sets) {
    Result<PodSetTerms, ClaimUnavailable> found = terms_of_pod_set(cluster, gang, pod_set, request.elastic);
    if (!found) {
      if (!first) first = std::move(found.error());
      continue;
    }
    // Elastic pods are placed one set at a time.
    if (request.elastic && !found->for_one_pod.empty()) pod_set.count = 1;
    for (const ObjectName& claim : found->for_one_pod) {
      sole_users[claim] += pod_set.count;
      if (!request.elastic && sole_users[claim] > 1)
        return fail(ClaimUnavailable{claim, ClaimCause::kNeededTwice});
    }
    kept.push_back(pod_set);
    terms.push_back(std::move(*found));
  }
  if (first && (!request.elastic || kept.empty())) return fail(std::move(*first));
  tie_pod_sets(kept, terms);
  for (std::size_t i = 0; i < kept.size(); ++i) {
    VolumeRules& rules = terms[i].rules;
    if (!rules.limits.empty() || !rules.shared.empty())
      kept[i].requirements = with_volume_rules(*kept[i].requirements, std::move(rules));
  }
  request.pod_sets = std::move(kept);
  return {};
}

ObjectName awaited_claim(const Cluster& cluster, const GangRequest& promised) {
  for (const PodSetRequest& pod_set : promised.pod_sets) {
    for (const ObjectName& name : pod_set.requirements->claims) {
      const ClaimHolders* holders = cluster.claims().holders_of(claim_ref(promised.name_space, name));
      const PersistentVolumeClaim* claim = find_claim(cluster.records(), promised.name_space, name);
      if (holders != nullptr && !holders->leaving.empty() && claim != nullptr && is_exclusive(claim->spec))
        return name;
    }
  }
  return {};
}

bool share_exclusive_claim(const Records& records, const NamespaceName& name_space, const PodSpec& a,
                           const PodSpec& b) {
  const std::vector<ObjectName> others = claims_named_by(b);
  return std::ranges::any_of(claims_named_by(a), [&](const ObjectName& name) {
    const PersistentVolumeClaim* claim = find_claim(records, name_space, name);
    return claim != nullptr && is_exclusive(claim->spec) && std::ranges::binary_search(others, name);
  });
}

bool is_tied_by_claim(const Records& records, const Pod& pod) {
  return std::ranges::any_of(pod.status.volumes, [&](const BoundVolume& bound) {
    const PersistentVolumeClaim* claim = find_claim(records, pod.metadata.name_space, bound.claim);
    return bound.size || (claim != nullptr && is_exclusive(claim->spec));
  });
}

}  // namespace picket::sched
