#include "sched/kinds/deployment/replica_sets.h"

#include "base/text.h"
#include "sched/kinds/apps/controller.h"
#include "sched/kinds/apps/template_hash.h"
#include "sched/state/quota_status.h"

namespace picket::sched {
namespace {

OwnedSet owned_set_at(const Cluster& cluster, Serial serial) {
  return {object_cast<ReplicaSet>(cluster.records().at(serial)),
          &pods_of_app(cluster, kKindOf<ReplicaSet>, serial)};
}

PodTemplate without_hash(PodTemplate pod) {
  pod.metadata.labels.erase(kTemplateHashLabel);
  return pod;
}

void store_set(Cluster& cluster, ReplicaSet set) {
  if (set.spec != object_cast<ReplicaSet>(cluster.records().at(set.metadata.created_in)).spec)
    set.metadata.generation = set.metadata.generation.next();
  cluster.update(std::move(set));
}

}  // namespace

TemplateRevision revision_of(const ReplicaSet& set) {
  const auto found = set.metadata.annotations.find(kRevisionAnnotation);
  if (found == set.metadata.annotations.end()) return {};
  return TemplateRevision(std::max(parse_integer<std::int32_t>(found->second).value_or(0), 0));
}

PodTemplate template_without_hash(const ReplicaSet& set) { return without_hash(set.spec.pod); }

OwnedSets::OwnedSets(const Cluster& cluster, const Deployment& deployment) {
  const PodTemplate wanted = without_hash(deployment.spec.pod);
  for (const Serial serial : cluster.dependents_of(deployment.metadata)) {
    OwnedSet each = owned_set_at(cluster, serial);
    if (!newest && template_without_hash(each.set) == wanted) {
      newest = std::move(each);
    } else {
      old.push_back(std::move(each));
    }
  }
  std::ranges::stable_sort(old, {}, [](const OwnedSet& each) { return revision_of(each.set); });
}

Result<> OwnedSets::create_newest(Cluster& cluster, Deployment& deployment) {
  const Metadata& owner = deployment.metadata;
  const Records& records = cluster.records();
  if (std::string why =
          lack_of_state_room(cluster, records.at(owner.created_in), StateSize::Bound::kWithHeadroom);
      !why.empty())
    return fail(std::move(why));
  if (const auto exceeded = check_object_count(records, owner.name_space, kKindOf<ReplicaSet>))
    return fail(message_of(*exceeded));

  ReplicaSet set{
      {.name_space = owner.name_space, .owners = {controller_reference(kKindOf<Deployment>, owner)}}};
  static_cast<AppSpec&>(set.spec) = {deployment.spec.selector, deployment.spec.pod};
  set.spec.replicas = 0;
  for (CollisionCount& collisions = deployment.status.collisions;; collisions = collisions.next()) {
    const std::string hash = template_hash(deployment.spec.pod, collisions);
    set.metadata.name = name_with_hash(owner.name, hash, kNameLengthMax);
    set.spec.pod.metadata.labels[kTemplateHashLabel] = set.spec.selector->labels[kTemplateHashLabel] = hash;
    if (!records.serial_of({kKindOf<ReplicaSet>, owner.name_space, set.metadata.name})) break;
  }
  set.metadata.labels = set.spec.pod.metadata.labels;
  newest = owned_set_at(cluster, cluster.add(std::move(set)));
  return {};
}

void OwnedSets::update_newest(Deployment& deployment) {
  ReplicaSet& set = newest->set;
  const TemplateRevision past_old = (old.empty() ? TemplateRevision() : revision_of(old.back().set)).next();
  const TemplateRevision revision = std::max(revision_of(set), past_old);
  deployment.metadata.annotations[kRevisionAnnotation] = std::to_string(revision.value);
  // An undo brings back the set's change cause with its template, so only that one outlives the Deployment's.
  Labels annotations = annotations_for_revision(deployment.metadata);
  annotations.insert(set.metadata.annotations.extract(kChangeCauseAnnotation));
  set.metadata.annotations = std::move(annotations);
  set.spec.min_ready = deployment.spec.min_ready;
}

void OwnedSets::store(Cluster& cluster, std::int64_t history_limit) && {
  if (newest) store_set(cluster, std::move(newest->set));
  std::int64_t surplus = std::ssize(old) - history_limit;
  for (OwnedSet& each : old) {
    if (surplus-- > 0 && each.size() == 0 && each.pods->active() == 0 && each.pods->terminating == 0) {
      cluster.erase(each.serial());
    } else {
      store_set(cluster, std::move(each.set));
    }
  }
}

std::vector<OwnedSet*> OwnedSets::all() {
  std::vector<OwnedSet*> sets;
  sets.reserve(old.size() + 1);
  for (OwnedSet& each : old) sets.push_back(&each);
  if (newest) sets.push_back(&*newest);
  return sets;
}

OwnedSet* OwnedSets::find_old(Serial serial) {
  const auto found = std::ranges::find(old, serial, &OwnedSet::serial);
  return found == old.end() ? nullptr : &*found;
}

}  // namespace picket::sched
