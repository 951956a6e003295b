#include "agent/cli/objects/get_watch.h"

#include <algorithm>

#include "agent/api/objects/paths.h"
#include "agent/cli/common/flags.h"
#include "agent/cli/common/watch.h"
#include "agent/cli/objects/get.h"

namespace picket::agent {

Result<int> get_and_watch(Client& client, const GetFlags& flags) {
  WatchTarget target{flags.targets.front(), flags.selector, flags.fields};
  if (std::ranges::any_of(flags.targets,
                          [&](const sched::Ref& each) { return each.kind != target.ref.kind; }))
    usage_error("--watch follows one kind at a time");
  for (const sched::Ref& each : flags.targets) {
    if (!each.name.empty() && !flags.ignore_not_found) PICKET_TRY(client.get(path_of(each)));
  }
  if (flags.targets.size() > 1) target.ref.name = {};

  ObjectPrinter printer(flags);
  std::vector<sched::Object> unprinted;
  bool listed = false;  // The first objects are printed together, so that their columns line up.
  PICKET_TRY(watch_objects(client, target, [&](const WatchEvent& event) -> Result<> {
    const bool named = std::ranges::any_of(flags.targets, [&](const sched::Ref& each) {
      return each.name.empty() || each.name == sched::metadata_of(event.object).name;
    });
    // An old Event that makes way for a new one would read as having happened again.
    const bool aged_out = event.type == WatchType::kDeleted && target.ref.kind == sched::Kind::kEvent;
    if (event.type == WatchType::kBookmark) {
      listed = true;
    } else if (named && !aged_out) {
      unprinted.push_back(event.object);
    }
    if (listed) PICKET_TRY(printer.print(std::exchange(unprinted, {})));
    return {};
  }));
  return kExitDone;
}

}  // namespace picket::agent
