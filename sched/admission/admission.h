#pragma once

#include "sched/model/pod/tenant.h"
#include "sched/state/cluster.h"

// The checks that every write passes, whatever its kind. A kind's own checks are in its Descriptor.
namespace picket::sched {

// Adds the namespace, the queue and the priority classes that always exist.
void add_built_in_objects(Cluster& cluster);

// Names an object after its generateName. Very rarely, that name is already in use.
void generate_name(Cluster& cluster, Object& object);

// Fills in a new object, and makes every check but those of a tenant's grants and of quotas.
Verdict<> prepare_object(Cluster& cluster, Object& object);

// The same for a pod whose template was not admitted with its owner. Its controller sees to a free name.
Verdict<> prepare_controlled_pod(Cluster& cluster, Object& pod);
// These three make every check of a write, and change no record. The first two return the object to store.
Verdict<Object> admit_new(Cluster& cluster, Object object, const Author& author);
Verdict<Object> admit_replacement(const Cluster& cluster, Object object, const Author& author);
Verdict<> admit_removal(const Cluster& cluster, const Object& stored, const DeleteOptions& options);

Verdict<Serial> create_object(Cluster& cluster, Object object, const Author& author = {});
Verdict<Serial> replace_object(Cluster& cluster, Object object, const Author& author);
Verdict<> remove_object(Cluster& cluster, const Object& stored, const DeleteOptions& options);

}  // namespace picket::sched
