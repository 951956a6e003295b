#pragma once

#include <functional>

#include "agent/cli/common/arguments.h"
#include "agent/cli/common/client.h"
#include "agent/codec/json_bodies.h"

// Asking the agent what a ObjectTarget means. A name means the one kind that has an object of that name, and
// is refused as a Conflict if several have. Only NotFound counts as absence: any other refusal is passed on.
namespace picket::agent {

struct Lookup {
  sched::Ref ref;  // Of the target's first kind, unless an object of another was found.
  HttpAnswer answer;
};

// Gets the object that a target names, with one request for each of its kinds.
Result<Lookup> look_up(Client& client, const ObjectTarget& target);

// Whether the copy that an agent keeps may decide, while the mesh has no leader.
enum class Intent : std::uint8_t { kReading, kChanging };

// Chooses the kind for a request about a named target. The object need not exist, which that request will
// say.
Result<sched::Verdict<sched::Ref>> resolve(Client& client, const ObjectTarget& target, Intent intent);

// Reads the object that a target names, or else the list of each of its kinds, a page at a time.
Result<sched::Verdict<>> read_pages(Client& client, const ObjectTarget& target, std::string_view selector,
                                    std::string_view fields,
                                    const std::function<Result<>(const ListPage&)>& on_page);
// The same, decoded. These two fail for a refusal too.
Result<> for_each_object(Client& client, const ObjectTarget& target, std::string_view selector,
                         std::string_view fields, const std::function<void(sched::Object)>& visit);
Result<std::vector<sched::Object>> read_objects(Client& client, const ObjectTarget& target,
                                                std::string_view selector = {}, std::string_view fields = {});

// What an object owns, or owned. Fails with EAGAIN while the mesh cannot say.
Result<std::vector<sched::Object>> read_dependents(Client& client, const sched::Ref& owner,
                                                   const sched::Uid& uid);
// The pods that a job or an app has, or had. A Deployment's are those of its ReplicaSets.
Result<std::vector<sched::Object>> read_pods_of(Client& client, const sched::Ref& owner,
                                                const sched::Uid& uid);
// The pod that the target names or, for a job or an app, the first of its pods that runs.
Result<sched::Pod> find_running_pod(Client& client, const ObjectTarget& target);

}  // namespace picket::agent
