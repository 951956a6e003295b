#include "sched/kinds/stateful_set/claims.h"

#include "base/text.h"
#include "sched/admission/admission.h"

namespace picket::sched {
namespace {

constexpr const char* kClaimOfSetAnnotation = "picket/stateful-set";

std::string claim_prefix(const StatefulSet& set, const ClaimTemplate& claim) {
  return fmt::format("{}-{}-", claim.metadata.name, set.metadata.name);
}

Ref claim_of_pod(const StatefulSet& set, const ClaimTemplate& claim, std::int32_t ordinal) {
  return claim_ref(set.metadata.name_space, ObjectName(claim_prefix(set, claim) + std::to_string(ordinal)));
}

}  // namespace

void add_claim_volumes(const StatefulSet& set, std::int32_t ordinal, PodSpec& pod) {
  for (const ClaimTemplate& claim : set.spec.claims) {
    Volume volume{VolumeName(claim.metadata.name.text)};
    volume.claim.emplace().name = claim_of_pod(set, claim, ordinal).name;
    std::erase_if(pod.volumes, [&](const Volume& each) { return each.name == volume.name; });
    pod.volumes.push_back(std::move(volume));
  }
}

Verdict<> create_claims(Cluster& cluster, const StatefulSet& set, std::int32_t ordinal) {
  for (const ClaimTemplate& each : set.spec.claims) {
    const Ref ref = claim_of_pod(set, each, ordinal);
    if (const Object* stored = cluster.records().find(ref)) {
      if (!stored->metadata().deletion_deadline) continue;
      return refuse(Reason::kConflict,
                    fmt::format("claim {} is being deleted, and is then made anew", ref.name));
    }
    PersistentVolumeClaim claim{{.name = ref.name,
                                 .name_space = ref.name_space,
                                 .labels = set.spec.selector->labels,
                                 .annotations = each.metadata.annotations},
                                each.spec};
    claim.metadata.labels.insert(each.metadata.labels.begin(), each.metadata.labels.end());
    claim.metadata.annotations[kClaimOfSetAnnotation] = set.metadata.name.text;
    claim.spec.tenant = set.spec.pod.spec.tenant;
    PICKET_TRY(create_object(cluster, std::move(claim)));
  }
  return {};
}

void delete_claims(Cluster& cluster, const StatefulSet& set, std::optional<std::int32_t> ordinal) {
  const NamespaceName& name_space = set.metadata.name_space;
  std::vector<Serial> claims;
  for (const ClaimTemplate& each : set.spec.claims) {
    if (ordinal) {
      claims.push_back(cluster.records().serial_of(claim_of_pod(set, each, *ordinal)));
      continue;
    }
    const std::string prefix = claim_prefix(set, each);
    cluster.records().walk(kKindOf<PersistentVolumeClaim>, name_space,
                           claim_ref(name_space, ObjectName(prefix)),
                           [&](const NamespaceName&, const ObjectName& name, Serial serial) {
                             if (!name.text.starts_with(prefix)) return false;
                             if (parse_integer<std::uint32_t>(name.text.substr(prefix.size())))
                               claims.push_back(serial);
                             return true;
                           });
  }
  for (const Serial serial : claims) {
    // Another set's template and name may join to the same text, and a user may have made the claim.
    const Object* claim = cluster.records().find(serial);
    const auto is_made_for_set = [&](const Metadata& metadata) {
      const auto mark = metadata.annotations.find(kClaimOfSetAnnotation);
      return mark != metadata.annotations.end() && mark->second == set.metadata.name.text;
    };
    if (claim != nullptr && is_made_for_set(claim->metadata()))
      std::ignore = remove_object(cluster, Object(*claim), {});
  }
}

}  // namespace picket::sched
