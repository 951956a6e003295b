#include "agent/codec/scale.h"

#include <nlohmann/json.hpp>

#include "sched/model/descriptor.h"
#include "sched/state/placement_rules.h"

namespace picket::agent {

std::string scale_body(const sched::Object& app) {
  const sched::ReadApp parts = sched::read_app(app).value();
  const sched::Metadata& metadata = app.metadata();
  Json scale;
  scale["apiVersion"] = "autoscaling/v1";
  scale["kind"] = "Scale";
  scale["metadata"] = {{"name", metadata.name.text},
                       {"namespace", metadata.name_space.text},
                       {"uid", metadata.uid.text},
                       {"resourceVersion", std::to_string(metadata.revision.value)}};
  if (metadata.created_at) scale["metadata"]["creationTimestamp"] = print_time(*metadata.created_at);
  scale["spec"]["replicas"] = parts.wanted();
  scale["status"]["replicas"] = parts.status->pods;
  scale["status"]["selector"] =
      text_of(requirements_in(parts.spec->selector.value_or(sched::LabelSelector())));
  return print_json(scale) + '\n';
}

sched::Verdict<std::string> patch_for_scale(std::string_view body, PatchType type) {
  const sched::Verdict<Json> given = parse_json(body);
  if (!given) return fail(given.error());
  const auto only_replicas =
      sched::refuse(sched::Reason::kBadRequest, "a Scale sets spec.replicas, and no more");
  constexpr auto kPaths = spellings("/spec/replicas", "/metadata/resourceVersion", "/metadata/uid");
  if (type == PatchType::kJson) {
    const auto is_of_scale = [&](const Json& operation) {
      return operation.contains("path") && !operation.contains("from") &&
             std::ranges::any_of(kPaths, [&](std::string_view path) { return operation["path"] == path; });
    };
    if (!given->is_array() || !std::ranges::all_of(*given, is_of_scale)) return only_replicas;
    return std::string(body);
  }
  const auto spec = given->find("spec");
  if (spec == given->end() || !spec->is_object() || spec->size() != spec->count("replicas"))
    return only_replicas;
  Json patch = Json::object();
  for (const std::string_view path : kPaths) {
    const Json::json_pointer pointer{std::string(path)};
    if (given->contains(pointer) && !given->at(pointer).is_null()) patch[pointer] = given->at(pointer);
  }
  // Go leaves a zero out of a whole Scale, and patches it to null.
  if (!patch.contains("spec") && (given->contains("kind") || !spec->empty())) patch["spec"]["replicas"] = 0;
  return print_json(patch);
}

}  // namespace picket::agent
