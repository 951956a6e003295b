#include "sched/records/records.h"

#include <algorithm>
#include <utility>

#include "base/check.h"
#include "sched/model/descriptor.h"
#include "sched/records/state_size.h"

namespace picket::sched {
namespace {

constexpr ByteCount kCacheMax = mebibytes(2);
// Smaller values stay in memory, where reading them costs no trip to the disk.
constexpr ByteCount kPageOutFrom = kibibytes(16);

bool has_name(const Object* object) {
  const Pod* pod = object_cast<Pod>(object);
  return object != nullptr && (pod == nullptr || !pod->status.tombstone);
}

}  // namespace

Change Records::load(Object object) {
  const Serial serial = metadata_of(object).created_in;
  PICKET_CHECK(serial && !contains(serial));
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
  const std::shared_ptr<const Object>* before = find_shared(serial);
  Change change{before != nullptr ? *before : nullptr, std::move(after)};
  PICKET_CHECK(change.before || change.after);
  keep(serial, change.after);

  const bool is_named = has_name(change.after.get());
  if (has_name(change.before.get()) == is_named) return change;
  const Metadata& metadata = change.latest().metadata();
  const auto names = by_name_.try_emplace({change.latest().kind(), metadata.name_space}).first;
  PICKET_CHECK(is_named ? names->second.emplace(metadata.name, serial).second
                        : names->second.erase(metadata.name) > 0);
  if (names->second.empty()) by_name_.erase(names);
  return change;
}

void Records::keep(Serial serial, const std::shared_ptr<const Object>& object) {
  if (object && is_resident(*object)) {
    const bool is_new = resident_.insert_or_assign(serial, Resident{object, state_size_of(*object)}).second;
    if (is_new && packed_.erase(serial) > 0) cache_.erase(serial);
    return;
  }
  resident_.erase(serial);
  to_page_out_.erase(serial);
  if (!object) {
    packed_.erase(serial);
    cache_.erase(serial);
    return;
  }
  auto packed = std::make_shared<const PackedObject>(packer_.pack(*object));
  if (info(packed->kind).holds_values && packed->stored_size >= kPageOutFrom) to_page_out_.insert(serial);
  const ByteCount size = size_when_packed(*object, packed->stored_size);
  packed_[serial] = {std::move(packed), size};
  cache(serial, object);
}

void Records::page_out(Revision stored) {
  std::erase_if(to_page_out_, [&](Serial serial) {
    std::shared_ptr<const PackedObject>& packed = packed_.at(serial).object;
    if (packed->revision > stored) return false;
    Object keys = at(serial);
    descriptor_of(keys).clear_values(keys);
    PackedObject stub = packer_.pack(keys);
    stub.paged_out = true;
    stub.stored_size = packed->stored_size;
    packed = std::make_shared<const PackedObject>(std::move(stub));
    cache_.erase(serial);
    return true;
  });
}

void Records::page_in(const Object& object) {
  const Serial serial = object.metadata().created_in;
  if (is_paged_out(serial) && revision_of(serial) == object.metadata().revision)
    keep(serial, std::make_shared<const Object>(object));
}

bool Records::is_paged_out(Serial serial) const {
  const auto found = packed_.find(serial);
  return found != packed_.end() && found->second.object->paged_out;
}

const std::shared_ptr<const Object>& Records::cache(Serial serial,
                                                    std::shared_ptr<const Object> object) const {
  cached_bytes_ += footprint_of(*object);
  return cache_[serial] = std::move(object);
}

void Records::shrink_cache() const {
  if (cached_bytes_ <= kCacheMax) return;
  cache_.clear();
  cached_bytes_ = {};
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

const std::shared_ptr<const Object>* Records::find_shared(Serial serial) const {
  if (const auto found = resident_.find(serial); found != resident_.end()) return &found->second.object;
  if (const auto found = cache_.find(serial); found != cache_.end()) return &found->second;
  const auto found = packed_.find(serial);
  if (found == packed_.end()) return nullptr;
  return &cache(serial, std::make_shared<const Object>(found->second.object->unpack()));
}

const Object* Records::find(Serial serial) const {
  const std::shared_ptr<const Object>* found = find_shared(serial);
  return found != nullptr ? found->get() : nullptr;
}

const Object* Records::find(const Uid& uid) const {
  const Object* object = find(serial_in(uid));
  return object != nullptr && object->metadata().uid == uid ? object : nullptr;
}

const Object& Records::at(Serial serial) const {
  const Object* object = find(serial);
  PICKET_CHECK(object != nullptr);
  return *object;
}

Serial Records::serial_of(const Ref& ref) const {
  const auto names = by_name_.find({ref.kind, ref.name_space});
  if (names == by_name_.end()) return {};
  const auto found = names->second.find(ref.name);
  return found == names->second.end() ? Serial() : found->second;
}

Revision Records::revision_of(Serial serial) const {
  const auto found = resident_.find(serial);
  return found != resident_.end() ? found->second.object->metadata().revision
                                  : packed_.at(serial).object->revision;
}

ByteCount Records::size_of(Serial serial) const {
  if (const auto found = resident_.find(serial); found != resident_.end()) return found->second.size;
  const auto found = packed_.find(serial);
  return found == packed_.end() ? ByteCount() : found->second.size;
}

const Pod* Records::resident_pod(Serial serial) const {
  const auto found = resident_.find(serial);
  return found == resident_.end() ? nullptr : object_cast<Pod>(found->second.object.get());
}

std::vector<Change> Records::resident() const {
  std::vector<Change> changes;
  changes.reserve(resident_.size());
  for (const auto& [serial, each] : resident_) changes.push_back({nullptr, each.object});
  std::ranges::sort(changes, {}, [](const Change& change) { return change.after->metadata().created_in; });
  return changes;
}

std::size_t Records::count(Kind kind, const NamespaceName& name_space) const {
  const auto names = by_name_.find({kind, name_space});
  return names == by_name_.end() ? 0 : static_cast<std::size_t>(names->second.size());
}

std::vector<Serial> Records::list(Kind kind, const NamespaceName& name_space, std::size_t most) const {
  std::vector<Serial> serials;
  walk(kind, name_space, {}, [&](const NamespaceName&, const ObjectName&, Serial serial) {
    if (serials.size() == most) return false;
    serials.push_back(serial);
    return true;
  });
  return serials;
}

void Records::walk(Kind kind, const NamespaceName& name_space, const Ref& after, const Visit& visit) const {
  for (auto names = by_name_.lower_bound({kind, std::max(name_space, after.name_space)});
       names != by_name_.end(); ++names) {
    const auto& [its_kind, its_namespace] = names->first;
    if (its_kind != kind || (!name_space.empty() && its_namespace != name_space)) return;
    const auto& serials = names->second;
    for (auto each = its_namespace == after.name_space ? serials.upper_bound(after.name) : serials.begin();
         each != serials.end(); ++each) {
      if (!visit(its_namespace, each->first, each->second)) return;
    }
  }
}

bool is_resident(const Object& object) {
  if (const Pod* pod = object_cast<Pod>(&object))
    return !is_gone(*pod) && (!is_managed(*pod) || pod->status.task != TaskStatus::kPending);
  return holds<PodGroup>(object) || info(object.kind()).tenants != TenantAccess::kWrite;
}

ByteCount state_size_of(const Object& object) {
  if (is_resident(object)) return size_when_resident(footprint_of(object));
  return size_when_packed(object, byte_count(Object::operations(object.kind()).encode(object).size()));
}

std::string title_of(const Ref& ref) {
  return fmt::format("{} {}", info(ref.kind).plural, in_quotes(ref.name.text));
}

Ref completed(Ref ref) {
  if (ref.name_space.empty()) ref.name_space = NamespaceName(kDefaultName);
  if (!info(ref.kind).namespaced) ref.name_space = {};
  return ref;
}

Verdict<const Object*> look_up(const Records& records, Ref ref) {
  ref = completed(std::move(ref));
  if (const Object* object = records.find(ref)) return object;
  return refuse(Reason::kNotFound, title_of(ref) + " not found");
}

}  // namespace picket::sched
