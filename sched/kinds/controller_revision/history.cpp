#include "sched/kinds/controller_revision/history.h"

#include "sched/kinds/apps/template_hash.h"
#include "sched/kinds/apps/work_queue.h"

namespace picket::sched {

RevisionHistory::RevisionHistory(Cluster& cluster, Object& app, const AppPods& pods)
    : cluster_(cluster), app_(app), pods_(pods) {
  for (const Serial serial : cluster.dependents_of(app.metadata())) {
    if (!pods.all.contains(serial))
      revisions_.push_back(&object_cast<ControllerRevision>(cluster.records().at(serial)));
  }
  std::ranges::stable_sort(revisions_, {}, &ControllerRevision::revision);
}

Result<ObjectName> RevisionHistory::record_template() {
  const Metadata& owner = app_.metadata();
  const AppParts parts = *descriptor_of(app_).app(app_);
  const PodTemplate& pod = parts.spec->pod;
  if (!revisions_.empty() && revisions_.back()->pod() == pod) return revisions_.back()->metadata.name;

  const TemplateRevision next =
      (revisions_.empty() ? TemplateRevision() : revisions_.back()->revision).next();
  Serial serial;
  if (const auto earlier = std::ranges::find(revisions_, pod, &ControllerRevision::pod);
      earlier != revisions_.end()) {
    ControllerRevision again = **earlier;
    again.revision = next;
    serial = again.metadata.created_in;
    revisions_.erase(earlier);
    cluster_.update(std::move(again));
  } else {
    if (std::string why = lack_of_state_room(cluster_, app_, StateSize::Bound::kWithHeadroom); !why.empty())
      return fail(std::move(why));
    ControllerRevision added{{.name_space = owner.name_space,
                              .labels = pod.metadata.labels,
                              .annotations = annotations_for_revision(owner),
                              .owners = {controller_reference(app_.kind(), owner)}},
                             {{{pod, "replace"}}},
                             next};
    for (CollisionCount& collisions = parts.status->collisions;; collisions = collisions.next()) {
      const std::string hash = template_hash(pod, collisions);
      added.metadata.labels[kRevisionHashLabel] = hash;
      added.metadata.name = name_with_hash(owner.name, hash, kLabelLengthMax);  // It is also a label's value.
      if (!cluster_.records().serial_of({kKindOf<ControllerRevision>, owner.name_space, added.metadata.name}))
        break;
    }
    serial = cluster_.add(std::move(added));
  }
  return revisions_.emplace_back(&object_cast<ControllerRevision>(cluster_.records().at(serial)))
      ->metadata.name;
}

const ControllerRevision* RevisionHistory::find(const ObjectName& name) const {
  const auto found =
      std::ranges::find(revisions_, name, [](const auto* each) { return each->metadata.name; });
  return found == revisions_.end() ? nullptr : *found;
}

void RevisionHistory::trim(std::int32_t limit, std::set<ObjectName> kept) {
  if (std::ssize(revisions_) <= limit) return;
  for (const auto& [serial, pod] : pods_.all) kept.insert(pod.revision);
  std::vector<Serial> unused;
  for (const ControllerRevision* each : std::exchange(revisions_, {})) {
    if (!kept.contains(each->metadata.name)) unused.push_back(each->metadata.created_in);
  }
  for (std::size_t i = 0; i + static_cast<std::size_t>(limit) < unused.size(); ++i) cluster_.erase(unused[i]);
}

}  // namespace picket::sched
