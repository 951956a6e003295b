#include "sched/model/pod/restartable.h"

#include <algorithm>

#include "sched/model/pod/assignment.h"

namespace picket::sched {
namespace {

bool has_entry(const Labels& entries, const std::string& key, std::string_view value) {
  const auto found = entries.find(key);
  return found != entries.end() && found->second == value;
}

bool is_preemptable_set_to(const Metadata& metadata, std::string_view value) {
  static const std::string key = kPreemptableKey;
  return has_entry(metadata.annotations, key, value) || has_entry(metadata.labels, key, value);
}

}  // namespace

bool is_preemptable(const Metadata& metadata) { return is_preemptable_set_to(metadata, "true"); }

bool is_requeued(const Metadata& metadata) {
  return has_entry(metadata.annotations, kRequeueAnnotation, "true");
}

bool is_protected(const Metadata& metadata) { return is_preemptable_set_to(metadata, "false"); }

bool is_attached(const Metadata& metadata) {
  return has_entry(metadata.annotations, kAttachedAnnotation, "true");
}

}  // namespace picket::sched
