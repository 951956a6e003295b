#include "agent/leader/requests/node_removal.h"

#include "agent/cluster/pod_names.h"
#include "agent/cluster/volumes_at_stake.h"
#include "sched/model/storage.h"

namespace picket::agent {
namespace {

sched::Verdict<> check_state_is_kept(const RequestContext& context, const Member& member) {
  std::set<MemberId> going = context.members.leaving();
  going.insert(member.id);
  const bool leader_stays = !going.contains(context.leader) && !context.members.is_removed(context.leader);
  if (leader_stays || context.roles.member_health().has_successor_to(going)) return {};
  return sched::refuse(
      sched::Reason::kConflict,
      fmt::format("node {} cannot be removed, since no other could hold the mesh's state: that "
                  "takes a node that is up, has --listen and room on its disk, and is not labelled {}",
                  member.name, kWorkerOnlyLabel));
}

// A silent node may only be rebooting, and wipes its data when it hears that it was removed.
sched::Verdict<> check_no_data_is_lost(const sched::Scheduler& scheduler, const Delete& removal) {
  const sched::NodeName node(removal.ref.name.text);
  if (removal.options.grace == sched::Seconds(0)) return {};
  std::vector<sched::Pod> holders;
  for (const sched::Ref& ref : scheduler.refs(sched::Kind::kPod, {})) {
    const sched::Verdict<sched::Object> object = scheduler.peek(ref);
    const auto* pod = object ? object_cast<sched::Pod>(&*object) : nullptr;
    if (pod == nullptr || pod->spec.node != node || sched::is_deleted(*pod)) continue;
    if (sched::has_outcome(*pod) || (sched::has_started(*pod) && sched::has_empty_dir(pod->spec)))
      holders.push_back(*pod);
  }
  if (holders.empty()) return {};
  return sched::refuse(
      sched::Reason::kConflict,
      fmt::format("node {} has the only copy of the output and files of {}. Save what you need, then delete "
                  "that work, or use `picket leave --delete-output` or `picket delete node {} --force`",
                  node, full_names(holders), node));
}

sched::Verdict<> check_no_volume_is_left(const sched::Scheduler& scheduler, const Delete& removal) {
  if (removal.options.grace == sched::Seconds(0)) return {};
  const auto all = [&](sched::Kind kind) {
    return scheduler.show(scheduler.refs(kind, {}), /*with_reasons=*/false);
  };
  const sched::NodeName node(removal.ref.name.text);
  const std::string volumes =
      volumes_only_on(node, all(sched::kKindOf<sched::PersistentVolume>), all(sched::Kind::kNode));
  if (volumes.empty()) return {};
  return sched::refuse(
      sched::Reason::kConflict,
      fmt::format(
          "node {} has the only copy of {}. The data would stay on its disk, where no pod could use it. Move "
          "or delete it, or use `picket leave --abandon-volumes` or `picket delete node {} --force`",
          node, volumes, node),
      kVolumesField);
}

}  // namespace

std::optional<Reply<Delete>> remove_node(const RequestContext& context, const WriteId& id,
                                         const Delete& removal) {
  sched::Scheduler& scheduler = context.scheduler;
  const Member* member = context.members.find(sched::NodeName(removal.ref.name.text));
  if (member == nullptr) return context.writes.apply(scheduler, id, removal, context.now);
  PICKET_TRY(check_state_is_kept(context, *member));
  PICKET_TRY(check_no_data_is_lost(scheduler, removal));
  PICKET_TRY(check_no_volume_is_left(scheduler, removal));  // Last, since `leave` may overrule only this one.

  const bool had_node = scheduler.peek(removal.ref).has_value();
  std::optional<Reply<Delete>> reply = context.writes.apply(scheduler, id, removal, context.now);
  if (!reply) return reply;
  // A member that joined and never attached has no Node, but holds a name.
  const bool in_name_only = !had_node && !reply->has_value() && removal.options.only_if_uid.empty();
  if (in_name_only) reply = Reply<Delete>(DeleteResponse{sched::Node{{removal.ref.name}}});
  if (in_name_only ? !removal.dry_run : had_node && !scheduler.peek(removal.ref)) {
    context.members.remove(member->id);
    context.writes.forget(member->id);
  }
  return reply;
}

}  // namespace picket::agent
