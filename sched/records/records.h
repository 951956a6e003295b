#pragma once

#include <absl/container/btree_map.h>

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>
#include <vector>

#include "sched/model/object.h"
#include "sched/model/step.h"
#include "sched/model/values/refusal.h"
#include "sched/records/packed_object.h"

namespace picket::sched {

// The objects, exactly as they are stored, and what has changed since the last step.
//
// Objects that decisions read all the time are resident: nodes, queues, quotas and the like, and pods that
// hold resources. All others are packed, and are decoded into a small cache when they are read.
class Records {
 public:
  explicit Records(Revision revision) : revision_(revision) {}

  // Each returns the one change that it made. put() stamps the object with a new revision.
  Change load(Object object);
  Change put(Object object);
  Change erase(Serial serial);
  void mark_pruned(Serial erased) { changes_.at(erased).pruned = true; }
  // Of an object that this step has erased.
  [[nodiscard]] bool was_pruned(Serial erased) const {
    return changes_.contains(erased) && changes_.at(erased).pruned;
  }
  std::vector<Change> take_changes();

  // Drops the large values of the objects that the store holds as of this revision.
  void page_out(Revision stored);
  // Restores the values of a paged-out object from the store's copy. Does nothing if the object has changed
  // since.
  void page_in(const Object& object);
  [[nodiscard]] bool is_paged_out(Serial serial) const;

  // Empties the cache if it has grown large. A loop over many objects must call this, and nothing may hold a
  // pointer to a packed object across it.
  void shrink_cache() const;

  [[nodiscard]] Revision revision() const { return revision_; }

  // Null if there is none. A pointer lasts until its object changes, or until shrink_cache(). A tombstone is
  // not found by name.
  [[nodiscard]] const Object* find(Serial serial) const;
  [[nodiscard]] const Object* find(const Ref& ref) const { return find(serial_of(ref)); }
  [[nodiscard]] const Object* find(const Uid& uid) const;
  [[nodiscard]] const Object& at(Serial serial) const;
  [[nodiscard]] const Pod& pod(Serial serial) const { return object_cast<Pod>(at(serial)); }

  // None of the following decodes an object.

  [[nodiscard]] bool contains(Serial serial) const {
    return resident_.contains(serial) || packed_.contains(serial);
  }
  [[nodiscard]] Serial serial_of(const Ref& ref) const;  // Zero if there is none.
  [[nodiscard]] Revision revision_of(Serial serial) const;
  // What the object counts for in the state's size. Zero if there is none.
  [[nodiscard]] ByteCount size_of(Serial serial) const;
  // The pod, if that is resident: null for a pod that has finished, and for a controller's pod that has no
  // node or promise.
  [[nodiscard]] const Pod* resident_pod(Serial serial) const;
  // The resident objects, the oldest first, each as the change that created it.
  [[nodiscard]] std::vector<Change> resident() const;
  [[nodiscard]] std::size_t count(Kind kind, const NamespaceName& name_space) const;
  // In order of namespace and name. An empty namespace stands for all.
  [[nodiscard]] std::vector<Serial> list(Kind kind, const NamespaceName& name_space,
                                         std::size_t most = SIZE_MAX) const;
  // In the same order, starting after `after`, for as long as `visit` returns true.
  using Visit = std::function<bool(const NamespaceName&, const ObjectName&, Serial)>;
  void walk(Kind kind, const NamespaceName& name_space, const Ref& after, const Visit& visit) const;

 private:
  struct Resident {
    std::shared_ptr<const Object> object;
    ByteCount size;
  };
  struct Packed {
    std::shared_ptr<const PackedObject> object;
    ByteCount size;
  };

  [[nodiscard]] const std::shared_ptr<const Object>* find_shared(Serial serial) const;
  const std::shared_ptr<const Object>& cache(Serial serial, std::shared_ptr<const Object> object) const;
  Change exchange(Serial serial, std::shared_ptr<const Object> after);
  void keep(Serial serial, const std::shared_ptr<const Object>& object);
  Change note(Serial serial, Change change);

  Revision revision_;
  std::unordered_map<Serial, Resident> resident_;
  absl::btree_map<Serial, Packed> packed_;
  ObjectPacker packer_;
  std::set<Serial> to_page_out_;
  mutable std::unordered_map<Serial, std::shared_ptr<const Object>> cache_;
  mutable ByteCount cached_bytes_;
  std::map<std::pair<Kind, NamespaceName>, absl::btree_map<ObjectName, Serial>> by_name_;
  std::map<Serial, Change> changes_;  // By age, so an object goes before another takes its name.
};

bool is_resident(const Object& object);
// What the object would count for in the state's size.
ByteCount state_size_of(const Object& object);

inline Ref ref_of(const NamespaceName& name) { return {Kind::kNamespace, {}, ObjectName(name.text)}; }
inline Ref ref_of(const NodeName& name) { return {Kind::kNode, {}, ObjectName(name.text)}; }
inline Ref ref_of(const QueueName& name) { return {Kind::kQueue, {}, ObjectName(name.text)}; }

// "jobs \"train\"", as refusals name an object.
std::string title_of(const Ref& ref);

// Fills in or drops the namespace, as the kind requires.
Ref completed(Ref ref);
// Takes a Ref that is not completed().
Verdict<const Object*> look_up(const Records& records, Ref ref);

}  // namespace picket::sched
