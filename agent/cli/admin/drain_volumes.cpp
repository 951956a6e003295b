#include "agent/cli/admin/drain_volumes.h"

#include "agent/api/objects/paths.h"
#include "agent/cli/common/terminal.h"
#include "agent/cluster/volumes_at_stake.h"
#include "sched/model/storage.h"

namespace picket::agent {
namespace {

// Empty under an older agent, which has no volumes.
std::string volumes_left_on(Client& client, const sched::ObjectName& node) {
  const auto all = [&](sched::Kind kind) {
    return client.get_objects(path_of({kind})).value_or(std::vector<sched::Object>());
  };
  const std::vector<sched::Object> volumes = all(sched::kKindOf<sched::PersistentVolume>);
  return volumes.empty() ? "" : volumes_only_on(sched::NodeName(node.text), volumes, all(sched::Kind::kNode));
}

}  // namespace

void warn_of_volumes_on(Client& client, const sched::ObjectName& node) {
  const std::string volumes = volumes_left_on(client, node);
  if (volumes.empty()) return;
  print_error(fmt::format(
      "warning: the data of {} stays on {}, and pods that use it can run on no other node", volumes, node));
}

// A forced removal passes all of the leader's checks for data, so each flag must be kept to its own.
Result<> remove_from_mesh(Client& client, const sched::Ref& node, NodeRemoval removal, bool dry_run) {
  const std::string target = path_of(node) + (dry_run ? "?dryRun=All&" : "?");
  if (!removal.delete_output) {
    const HttpAnswer answer = PICKET_TRY(client.call("DELETE", target));
    if (!answer.refusal) return {};
    if (answer.refusal->field != kVolumesField || !removal.abandon_volumes)
      return fail(describe(*answer.refusal));
  } else if (!removal.abandon_volumes) {
    if (const std::string volumes = volumes_left_on(client, node.name); !volumes.empty()) {
      return fail(
          fmt::format("node {} has the only copy of {}; use --abandon-volumes to leave that on its disk",
                      node.name, volumes));
    }
  }
  PICKET_TRY(client.call_checked("DELETE", target + "gracePeriodSeconds=0"));
  return {};
}

}  // namespace picket::agent
