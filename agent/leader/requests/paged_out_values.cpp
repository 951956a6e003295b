#include "agent/leader/requests/paged_out_values.h"

#include "agent/cluster/records.h"
#include "sched/state/configs.h"

namespace picket::agent {
namespace {

sched::Ref ref_of(const sched::Config& config) {
  return {config.secret ? sched::Kind::kSecret : sched::Kind::kConfigMap, config.name_space, config.name};
}

}  // namespace

void PagedOutValues::note(const sched::Scheduler& scheduler, sched::Object& object) {
  if (sched::info(object.kind()).holds_values && scheduler.paged_out(sched::ref_of(object)))
    places_[key_of(object)].objects.push_back(&object);
}

void PagedOutValues::note(const sched::Scheduler& scheduler, std::vector<sched::Config>& configs) {
  for (sched::Config& config : configs) {
    const sched::Ref ref = ref_of(config);
    if (const std::optional<sched::Uid> uid = scheduler.paged_out(ref))
      places_[key_of(ref.kind, *uid)].configs.push_back(&config);
  }
}

void PagedOutValues::note(const sched::Scheduler& scheduler, AnyReply& reply) {
  if (auto* one = std::get_if<ObjectResponse>(&reply.response)) note(scheduler, one->object);
  if (auto* list = std::get_if<ListResponse>(&reply.response)) {
    for (sched::Object& object : list->objects) note(scheduler, object);
  }
  if (auto* joined = std::get_if<JoinResponse>(&reply.response)) {
    // This reply was made before the step, so its configs are read only now.
    for (sched::Assignment& assignment : joined->assignments) {
      assignment.configs = scheduler.configs({assignment});
      note(scheduler, assignment.configs);
    }
  }
}

std::vector<store::Key> PagedOutValues::keys() const {
  std::vector<store::Key> keys;
  keys.reserve(places_.size());
  for (const auto& [key, places] : places_) keys.push_back(key);
  return keys;
}

void PagedOutValues::fill(const sched::Object& stored) {
  const Places& places = places_.at(key_of(stored));
  for (sched::Object* object : places.objects) *object = stored;
  for (sched::Config* config : places.configs) *config = sched::config_of(stored);
}

}  // namespace picket::agent
