#include "agent/cli/rollout/history.h"

#include <nlohmann/json.hpp>

#include "agent/api/objects/paths.h"
#include "agent/cli/common/arguments.h"
#include "agent/cli/common/terminal.h"
#include "agent/codec/yaml.h"
#include "sched/kinds/controller_revision/controller_revision.h"
#include "sched/kinds/deployment/deployment.h"
#include "sched/model/page.h"

namespace picket::agent {
namespace {

struct PastTemplate {
  sched::PodTemplate pod;
  std::optional<std::string> change_cause;
};
using TemplateHistory = std::map<sched::TemplateRevision, PastTemplate>;

Result<TemplateHistory> read_history(Client& client, const sched::Object& app) {
  const sched::KindInfo& kind = sched::info(app.kind());
  const sched::Ref all{kind.keeps != sched::Kind::kNone ? kind.keeps : kind.owns, app.metadata().name_space};
  TemplateHistory history;
  const std::string owned = fmt::format("{}={}", sched::kOwnerField, app.metadata().uid);
  for (const sched::Object& each : PICKET_TRY(client.get_objects(path_of(all, {}, owned)))) {
    const auto* set = object_cast<sched::ReplicaSet>(&each);
    const auto* kept = object_cast<sched::ControllerRevision>(&each);
    PastTemplate& past = history[set != nullptr ? revision_of(*set) : kept->revision];
    past.pod = set != nullptr ? template_without_hash(*set) : kept->pod();
    const sched::Labels& annotations = each.metadata().annotations;
    if (annotations.contains(sched::kChangeCauseAnnotation))
      past.change_cause = annotations.at(sched::kChangeCauseAnnotation);
  }
  return history;
}

Result<PastTemplate> template_at(const TemplateHistory& history, sched::TemplateRevision revision) {
  if (history.contains(revision)) return history.at(revision);
  return fail(
      fmt::format("there is no revision {}; `picket rollout history` lists those that are kept", revision));
}

}  // namespace

Result<> print_history(Client& client, const sched::Ref& ref, sched::TemplateRevision revision) {
  sched::Object app = std::move(PICKET_TRY(client.get_objects(path_of(ref))).at(0));
  const TemplateHistory history = PICKET_TRY(read_history(client, app));
  if (revision) {
    sched::descriptor_of(app).app(app)->spec->pod = PICKET_TRY(template_at(history, revision)).pod;
    print(fmt::format("{} with revision #{}\n{}", typed_name(ref), revision,
                      print_yaml(encode_object(app).at("spec").at("template"))));
    return {};
  }
  std::vector<Row> rows = {{"REVISION", "CHANGE-CAUSE", "IMAGES"}};
  for (const auto& [number, past] : history) {
    std::vector<std::string> images;
    for (const sched::Container& each : past.pod.spec.containers) {
      if (!each.image.empty()) images.push_back(each.image.text);
    }
    rows.push_back({std::to_string(number.value), past.change_cause.value_or("<none>"),
                    images.empty() ? "<none>" : join(images, ",")});
  }
  print(fmt::format("{}\n{}", typed_name(ref), align(rows)));
  return {};
}

Result<> roll_back(Client& client, sched::Object& app, sched::TemplateRevision revision) {
  const TemplateHistory history = PICKET_TRY(read_history(client, app));
  if (!revision && history.size() < 2) return fail("it has no earlier revision");
  PastTemplate past =
      PICKET_TRY(template_at(history, revision ? revision : std::next(history.rbegin())->first));
  sched::descriptor_of(app).app(app)->spec->pod = std::move(past.pod);
  sched::Labels& annotations = app.metadata().annotations;
  annotations.erase(sched::kChangeCauseAnnotation);
  if (past.change_cause) annotations.emplace(sched::kChangeCauseAnnotation, std::move(*past.change_cause));
  return {};
}

}  // namespace picket::agent
