#include "sched/state/records.h"

#include <algorithm>
#include <utility>

#include "base/check.h"

namespace picket::sched {
namespace {

bool has_name(const Object* object) {
  const Pod* pod = object_cast<Pod>(object);
  return object != nullptr && (pod == nullptr || !pod->status.tombstone);
}

}  // namespace

Change Records::load(Object object) {
  const Serial serial = metadata_of(object).created_in;
  PICKET_CHECK(serial && !objects_.contains(serial));
  revision_ = std::max(revision_, metadata_of(object).revision);
  return exchange(serial, std::make_shared<const Object>(std::move(object)));
}

Change Records::put(Object object) {
  Metadata& metadata = metadata_of(object);
  metadata.revision = revision_ = revision_.next();
  if (!metadata.created_in) metadata.created_in = revision_;
  const Serial serial = metadata.created_in;
  return note(serial, exchange(serial, std::make_shared<const Object>(std::move(object))));
}

Change Records::erase(Serial serial) {
  revision_ = revision_.next();
  return note(serial, exchange(serial, nullptr));
}

Change Records::exchange(Serial serial, std::shared_ptr<const Object> after) {
  Change change{std::exchange(objects_[serial], after), std::move(after)};
  const Object* object = change.after ? change.after.get() : change.before.get();
  PICKET_CHECK(object != nullptr);
  if (!change.before) by_uid_.emplace(metadata_of(*object).uid, serial);
  if (!change.after) {
    by_uid_.erase(metadata_of(*object).uid);
    objects_.erase(serial);
  }
  const bool was_named = has_name(change.before.get());
  const bool is_named = has_name(change.after.get());
  if (was_named && !is_named) by_name_.erase(ref_of(*object));
  if (is_named && !was_named) PICKET_CHECK(by_name_.emplace(ref_of(*object), serial).second);
  return change;
}

Change Records::note(Serial serial, Change change) {
  Change& whole = changes_.try_emplace(changes_.end(), serial, change)->second;
  whole.after = change.after;
  if (!change.after) whole.last = change.before;
  return change;
}

std::vector<Change> Records::take_changes() {
  std::vector<Change> changes;
  for (auto& [serial, change] : changes_) {
    if (change.before || change.after) changes.push_back(std::move(change));
  }
  changes_.clear();
  return changes;
}

const Object* Records::find(Serial serial) const {
  const auto found = objects_.find(serial);
  return found == objects_.end() ? nullptr : found->second.get();
}

const Object* Records::find(const Ref& ref) const {
  const auto found = by_name_.find(ref);
  return found == by_name_.end() ? nullptr : find(found->second);
}

const Object* Records::find(const Uid& uid) const {
  const auto found = by_uid_.find(uid);
  return found == by_uid_.end() ? nullptr : find(found->second);
}

const Object& Records::at(Serial serial) const { return *objects_.at(serial); }

std::vector<Serial> Records::list(Kind kind, const NamespaceName& name_space, std::size_t most) const {
  std::vector<Serial> serials;
  walk(kind, name_space, {}, [&](Serial serial) {
    if (serials.size() == most) return false;
    serials.push_back(serial);
    return true;
  });
  return serials;
}

void Records::walk(Kind kind, const NamespaceName& name_space, const Ref& from,
                   const std::function<bool(Serial)>& visit) const {
  const Ref first{kind, name_space, {}};
  for (auto each = by_name_.lower_bound(std::max(first, from)); each != by_name_.end(); ++each) {
    const bool within =
        each->first.kind == kind && (name_space.empty() || each->first.name_space == name_space);
    if (!within || !visit(each->second)) return;
  }
}

std::string title_of(const Ref& ref) {
  return fmt::format("{} {}", info(ref.kind).plural, in_quotes(ref.name.text));
}

Verdict<const Object*> look_up(const Records& records, Ref ref) {
  if (ref.name_space.empty()) ref.name_space = NamespaceName(kDefaultName);
  if (!info(ref.kind).namespaced) ref.name_space = {};
  if (const Object* object = records.find(ref)) return object;
  return refuse(Reason::kNotFound, title_of(ref) + " not found");
}

}  // namespace picket::sched
