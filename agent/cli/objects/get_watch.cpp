#include "agent/cli/objects/get_watch.h"

#include <algorithm>
#include <set>

#include "agent/cli/common/flags.h"
#include "agent/cli/common/lookup.h"
#include "agent/cli/common/watch.h"
#include "agent/cli/objects/get.h"

namespace picket::agent {
namespace {

// An object that exists is followed in its own kind alone. One that is yet to come may be of any.
Result<ObjectTarget> target_to_follow(Client& client, const ObjectTarget& target, bool may_be_absent) {
  if (target.name.empty() || (may_be_absent && target.kinds.size() == 1)) return target;
  const Lookup found = PICKET_TRY(look_up(client, target));
  if (!found.answer.refusal) return ObjectTarget::of(found.ref);
  if (may_be_absent && found.answer.is(sched::Reason::kNotFound)) return target;
  return fail(describe(*found.answer.refusal));
}

// What to ask the agent for, so as to hear of all the targets.
ObjectTarget covering(const std::vector<ObjectTarget>& targets) {
  std::set<sched::Kind> kinds;
  for (const ObjectTarget& each : targets) kinds.insert(each.kinds.begin(), each.kinds.end());
  return {{kinds.begin(), kinds.end()},
          targets.front().name_space,
          targets.size() == 1 ? targets.front().name : sched::ObjectName()};
}

}  // namespace

Result<int> get_and_watch(Client& client, const GetFlags& flags) {
  if (mixes_kinds(flags.targets)) usage_error("--watch follows one kind at a time");
  std::vector<ObjectTarget> followed;
  followed.reserve(flags.targets.size());
  for (const ObjectTarget& each : flags.targets)
    followed.push_back(PICKET_TRY(target_to_follow(client, each, flags.ignore_not_found)));
  const WatchTarget target{covering(followed), flags.selector, flags.fields};

  ObjectPrinter printer(flags);
  std::vector<sched::Object> unprinted;
  bool listed = false;  // The first objects are printed together, so that their columns line up.
  PICKET_TRY(watch_objects(client, target, [&](const WatchEvent& event) -> Result<> {
    const sched::Object& object = event.object;
    const bool named = std::ranges::any_of(followed, [&](const ObjectTarget& each) {
      return std::ranges::count(each.kinds, object.kind()) > 0 &&
             (each.name.empty() || each.name == object.metadata().name);
    });
    // An old Event that makes way for a new one would read as having happened again.
    const bool aged_out = event.type == WatchType::kDeleted && object.kind() == sched::Kind::kEvent;
    if (event.type == WatchType::kBookmark) {
      listed = true;
      std::ranges::stable_sort(unprinted, {}, &sched::Object::kind);
    } else if (named && !aged_out) {
      unprinted.push_back(object);
    }
    if (listed) PICKET_TRY(printer.print(std::exchange(unprinted, {})));
    return {};
  }));
  return kExitDone;
}

}  // namespace picket::agent
