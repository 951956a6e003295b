#include "agent/cluster/kind_gate.h"

#include <algorithm>

#include "agent/cluster/record_keys.h"
#include "base/text.h"
#include "sched/kinds/cron_job/cron_job.h"
#include "sched/records/records.h"

namespace picket::agent {
namespace {

constexpr std::size_t kNodesNamedMax = 10;
constexpr const char* kNameOfNothing = "/";  // No object may have this name.

bool is_beyond(store::Format format, sched::Kind kind) {
  return sched::is_known(kind) && format_needed_by(kind) > format;
}

// An older agent would give a pod an empty directory in place of such a volume.
bool has_lasting_volumes(const sched::Object& object) {
  if (const auto* job = object_cast<sched::VolcanoJob>(&object); job != nullptr && !job->spec.volumes.empty())
    return true;
  const auto* cron_job = object_cast<sched::VolcanoCronJob>(&object);
  if (cron_job != nullptr && !cron_job->spec.job.spec.volumes.empty()) return true;
  const std::optional<sched::Submission> submission = sched::read_submission(object);
  return submission &&
         std::ranges::any_of(submission->templates, [](const sched::Submission::Template& each) {
           return std::ranges::any_of(each.spec->volumes,
                                      [](const sched::Volume& volume) { return volume.claim || volume.nfs; });
         });
}

// The object that the request needs to exist, if it is of a kind that `format` cannot hold.
std::optional<sched::Ref> named_beyond(store::Format format, const Request& request) {
  const auto named = []<class R>(const R& each) -> std::optional<sched::Ref> {
    if constexpr (std::same_as<R, Replace>) return sched::ref_of(each.object);
    if constexpr (OneOf<R, Get, Follow, Why, Patch, Delete>) return each.ref;
    return std::nullopt;
  };
  std::optional<sched::Ref> ref = std::visit(named, request);
  return ref && is_beyond(format, ref->kind) ? ref : std::nullopt;
}

// Null unless the request selects by owner, which a leader of format 1 cannot do.
const List* list_by_owner(store::Format leader, const Request& request) {
  const auto* list = std::get_if<List>(&request);
  if (list == nullptr || leader != store::kFirstFormat) return nullptr;
  const auto is_owner = [](const sched::LabelRequirement& each) { return each.key == sched::kOwnerField; };
  return std::ranges::any_of(list->page.field_selector, is_owner) ? list : nullptr;
}

// Its reply still has the leader's revision, from which a watch can start.
List empty_list() {
  return {.kind = sched::Kind::kNamespace,
          .page = {.field_selector = {{"metadata.name", sched::Operator::kIn, {kNameOfNothing}}}}};
}

}  // namespace

std::optional<sched::Kind> created_beyond(store::Format format, const Request& request) {
  if (const auto* create = std::get_if<Create>(&request);
      create != nullptr && is_beyond(format, create->object.kind()))
    return create->object.kind();
  if (constexpr sched::Kind kVolume = sched::kKindOf<sched::PersistentVolume>; is_beyond(format, kVolume)) {
    const auto* create = std::get_if<Create>(&request);
    const auto* replace = std::get_if<Replace>(&request);
    if ((create != nullptr && has_lasting_volumes(create->object)) ||
        (replace != nullptr && has_lasting_volumes(replace->object)))
      return kVolume;
  }
  std::span<const sched::EncodedObject> objects;
  if (const auto* forecast = std::get_if<GetForecast>(&request)) objects = forecast->objects;
  for (const sched::EncodedObject& object : objects) {
    if (is_beyond(format, object.kind())) return object.kind();
  }
  return std::nullopt;
}

sched::Refusal refusal_of_kind(sched::Kind kind, const std::vector<sched::NodeName>& not_upgraded) {
  std::vector<std::string> names;
  names.reserve(not_upgraded.size());
  for (const sched::NodeName& name : not_upgraded) names.push_back(name.text);
  std::ranges::sort(names);
  if (names.size() > kNodesNamedMax) {
    names.resize(kNodesNamedMax);
    names.push_back(fmt::format("and {} more", not_upgraded.size() - kNodesNamedMax));
  }
  return {sched::Reason::kForbidden,
          fmt::format("a {} {} cannot be made until every node is upgraded. Upgrade or remove the nodes that "
                      "run an older picket, or have not been heard from: {}",
                      sched::info(kind).api_version, sched::info(kind).name, join(names, ", "))};
}

std::optional<Request> substitute_for(const Request& request, store::Format leader) {
  if (leader >= store::kNewestFormat) return std::nullopt;
  if (created_beyond(leader, request)) return GetOverview{};  // For the leader's name.
  if (named_beyond(leader, request)) return empty_list();
  if (const auto* list = std::get_if<List>(&request); list != nullptr && is_beyond(leader, list->kind))
    return empty_list();
  if (const List* list = list_by_owner(leader, request))
    return List{list->kind, list->name_space, list->selector, {.after = list->page.after}};
  const auto* watch = std::get_if<Watch>(&request);
  if (watch == nullptr || !is_beyond(leader, watch->scope.kind)) return std::nullopt;
  Watch of_nothing = *watch;
  of_nothing.scope = {sched::Kind::kNamespace, {}, sched::ObjectName(kNameOfNothing)};
  return of_nothing;
}

AnyReply reply_from_substitute(const Request& request, store::Format leader, AnyReply reply) {
  if (leader >= store::kNewestFormat || reply.refusal) return reply;
  if (const std::optional<sched::Kind> kind = created_beyond(leader, request)) {
    const Reply<GetOverview> status = reply_as<GetOverview>(std::move(reply));
    return {.refusal = status ? refusal_of_kind(*kind, {status->overview.leader}) : status.error()};
  }
  if (const std::optional<sched::Ref> ref = named_beyond(leader, request))
    return refused(sched::Reason::kNotFound, sched::title_of(*ref) + " not found");
  const List* list = list_by_owner(leader, request);
  if (list == nullptr) return reply;
  Reply<List> listed = reply_as<List>(std::move(reply));
  if (listed) {
    std::vector<sched::Object>& objects = listed->objects;
    std::erase_if(objects, [&](const sched::Object& each) { return !list->page.admits(each); });
    if (list->page.limit > 0 && objects.size() > list->page.limit) objects.resize(list->page.limit);
  }
  return erase_type(std::move(listed));
}

}  // namespace picket::agent
