#pragma once

#include <functional>
#include <map>
#include <unordered_map>
#include <vector>

#include "sched/model/step.h"
#include "sched/model/values/refusal.h"

namespace picket::sched {

// The objects, exactly as they are stored, and what has changed since the last step.
class Records {
 public:
  explicit Records(Revision revision) : revision_(revision) {}

  // Each returns the one change that it made. put() stamps the object with a new revision.
  Change load(Object object);
  Change put(Object object);
  Change erase(Serial serial);
  void mark_pruned(Serial erased) { changes_.at(erased).pruned = true; }
  std::vector<Change> take_changes();

  [[nodiscard]] Revision revision() const { return revision_; }
  // Null if there is none. A pointer lasts until its object changes. A tombstone is not found by name.
  [[nodiscard]] const Object* find(Serial serial) const;
  [[nodiscard]] const Object* find(const Ref& ref) const;
  [[nodiscard]] const Object* find(const Uid& uid) const;
  [[nodiscard]] const Object& at(Serial serial) const;
  [[nodiscard]] const Pod& pod(Serial serial) const { return object_cast<Pod>(at(serial)); }
  // In order of namespace and name. An empty namespace stands for all.
  [[nodiscard]] std::vector<Serial> list(Kind kind, const NamespaceName& name_space,
                                         std::size_t most = SIZE_MAX) const;
  // In the same order, starting no earlier than `from`, for as long as `visit` returns true.
  void walk(Kind kind, const NamespaceName& name_space, const Ref& from,
            const std::function<bool(Serial)>& visit) const;

 private:
  Change exchange(Serial serial, std::shared_ptr<const Object> after);
  Change note(Serial serial, Change change);

  Revision revision_;
  std::unordered_map<Serial, std::shared_ptr<const Object>> objects_;
  std::map<Ref, Serial> by_name_;
  std::unordered_map<Uid, Serial> by_uid_;
  std::map<Serial, Change> changes_;  // By age, so an object goes before another takes its name.
};

inline Ref ref_of(const NamespaceName& name) { return {Kind::kNamespace, {}, ObjectName(name.text)}; }
inline Ref ref_of(const NodeName& name) { return {Kind::kNode, {}, ObjectName(name.text)}; }
inline Ref ref_of(const QueueName& name) { return {Kind::kQueue, {}, ObjectName(name.text)}; }

// "jobs \"train\"", as refusals name an object.
std::string title_of(const Ref& ref);
// Fills in or drops the namespace, as the kind requires.
Verdict<const Object*> look_up(const Records& records, Ref ref);

}  // namespace picket::sched
