#include "agent/leader/requests/watch_cache.h"

#include <algorithm>

#include "agent/cluster/event_loop.h"
#include "agent/leader/requests/reads.h"
#include "base/wire.h"
#include "sched/state/gang.h"

namespace picket::agent {
namespace {

using sched::Kind;

// A pod that was deleted by force is gone for callers, though its tombstone stays.
const sched::Object* visible(const std::shared_ptr<const sched::Object>& object) {
  const auto* pod = object_cast<sched::Pod>(object.get());
  return pod != nullptr && pod->status.tombstone ? nullptr : object.get();
}

std::optional<OrderedChange> as_watched(const sched::Change& change) {
  const sched::Object* before = visible(change.before);
  if (const sched::Object* after = visible(change.after)) {
    // All the events of a step bear its last revision.
    const bool numbered = sched::kind_of(*after) != Kind::kEvent;
    return OrderedChange{before != nullptr ? WatchType::kModified : WatchType::kAdded, after, before,
                         numbered ? sched::metadata_of(*after).revision : sched::Revision()};
  }
  if (before == nullptr) return std::nullopt;
  const sched::Object* last = change.after ? change.after.get() : change.last.get();
  return OrderedChange{WatchType::kDeleted, last != nullptr ? last : before, before};
}

std::size_t digest_of_shown(const sched::Object& object) {
  return std::hash<std::string>()(wire::encode(object));
}

bool is_within(const sched::Ref& ref, const sched::Ref& scope) {
  return (scope.name_space.empty() || ref.name_space == scope.name_space) &&
         (scope.name.empty() || ref.name == scope.name);
}

// Or a tenant could read what an earlier namespace of that name held.
bool predates_namespace(const sched::Scheduler& scheduler, const sched::Ref& scope, sched::Revision after) {
  if (scope.name_space.empty()) return false;
  const auto home = scheduler.get({Kind::kNamespace, {}, sched::ObjectName(scope.name_space.text)});
  return home && sched::metadata_of(*home).created_in > after;
}

}  // namespace

std::size_t WatchCache::Entry::bytes() const {
  return sizeof(Entry) + ref.name_space.text.size() + ref.name.text.size() + change.object.capacity() +
         change.before.capacity();
}

WatchCache::WatchCache(sched::Revision start) : revision_(start) {
  for (KindLog& kind_log : logs_) kind_log.whole_after = start;
}

std::size_t WatchCache::allowance(Kind kind) const {
  const KindLog& kind_log = logs_.at(static_cast<std::size_t>(kind));
  if (kind_log.watched_until) return kBytesMax;
  if (kind_log.listed_until) return kListedBytes;
  // The rest is for a watch from the revision of a write, and nobody writes events.
  return kind == Kind::kEvent ? 0 : kRestingBytes;
}

void WatchCache::note(const sched::Scheduler& scheduler, std::span<const sched::Change> changes,
                      std::span<const sched::Change> events, Instant now) {
  const bool new_period = now >= period_ends_;
  if (new_period) period_ends_ = now + kRestingPeriod;
  for (const sched::KindInfo& each : sched::all_kinds()) {
    KindLog& kind_log = log_of(each.kind);
    if (new_period) kind_log.bytes_in_period = 0;
    if (!kind_log.wanted()) continue;
    if (kind_log.listed_until <= now) kind_log.listed_until.reset();
    if (kind_log.watched_until <= now) kind_log.watched_until.reset();
    if (!kind_log.wanted()) kind_log.digests = decltype(kind_log.digests)();
    trim(each.kind);
  }
  std::map<Kind, std::pair<std::vector<OrderedChange>, std::set<sched::Ref>>> by_kind;
  for (const std::span<const sched::Change> some : {changes, events}) {
    for (const sched::Change& change : some) {
      if (const auto watched = as_watched(change))
        by_kind[sched::kind_of(*watched->object)].first.push_back(*watched);
    }
  }
  for (const sched::Ref& ref : dependents(scheduler, changes)) by_kind[ref.kind].second.insert(ref);
  for (auto& [kind, changed] : by_kind)
    record(scheduler, kind, std::move(changed.first), std::move(changed.second));
  revision_ = scheduler.revision();
}

// Of the kinds that are wanted, the objects whose derived fields these changes may have moved.
std::set<sched::Ref> WatchCache::dependents(const sched::Scheduler& scheduler,
                                            std::span<const sched::Change> changes) {
  std::set<sched::Ref> refs;
  std::set<sched::NamespaceName> name_spaces;
  for (const sched::Change& change : changes) {
    const sched::Object& object = change.after ? *change.after : *change.before;
    const sched::Metadata& metadata = sched::metadata_of(object);
    if (log_of(Kind::kResourceQuota).wanted() && !metadata.name_space.empty())
      name_spaces.insert(metadata.name_space);
    const auto* pod = object_cast<sched::Pod>(&object);
    if (pod == nullptr) continue;
    if (const std::optional<sched::Owner> owner = sched::owner_of(*pod);
        owner && log_of(owner->kind).wanted())
      refs.insert({owner->kind, metadata.name_space, owner->reference->name});
    if (log_of(Kind::kPodGroup).wanted())
      refs.insert({Kind::kPodGroup, metadata.name_space, sched::group_named_by(*pod)});
  }
  const auto add_all = [&](Kind kind, const sched::NamespaceName& name_space) {
    for (sched::Ref& ref : scheduler.refs(kind, name_space)) refs.insert(std::move(ref));
  };
  for (const sched::NamespaceName& each : name_spaces) add_all(Kind::kResourceQuota, each);
  if (log_of(Kind::kQueue).wanted() && !changes.empty()) add_all(Kind::kQueue, {});
  return refs;
}

void WatchCache::record(const sched::Scheduler& scheduler, Kind kind, std::vector<OrderedChange> changes,
                        std::set<sched::Ref> dependents) {
  KindLog& kind_log = log_of(kind);
  const std::size_t spent = kind_log.wanted() ? 0 : kind_log.bytes_in_period;
  if (spent + changes.size() * sizeof(Entry) > allowance(kind)) {
    while (!kind_log.entries.empty()) drop_oldest(kind_log);
    kind_log.digests.clear();
    kind_log.whole_after = scheduler.revision();
    return;
  }
  std::map<sched::Ref, std::size_t> stored;
  for (std::size_t i = 0; i < changes.size() && kind != Kind::kEvent; ++i) {
    if (changes[i].type == WatchType::kDeleted) continue;
    stored[sched::ref_of(*changes[i].object)] = i;
    dependents.insert(sched::ref_of(*changes[i].object));
  }
  const std::vector<sched::Object> shown =
      scheduler.show({dependents.begin(), dependents.end()}, /*with_reasons=*/kind_log.wanted());
  for (const sched::Object& object : shown) {
    bool differs = false;
    if (sched::info(kind).derived_status && kind_log.wanted()) {
      const std::size_t digest = digest_of_shown(object);
      differs = std::exchange(kind_log.digests[sched::metadata_of(object).created_in], digest) != digest;
    }
    if (const auto found = stored.find(sched::ref_of(object)); found != stored.end()) {
      changes[found->second].object = &object;
    } else if (differs) {
      changes.push_back({WatchType::kModified, &object});
    }
  }
  put_in_order(changes, revision_, scheduler.revision());
  for (const OrderedChange& change : changes) {
    add(kind_log, change);
    trim(kind);
  }
}

void WatchCache::add(KindLog& kind_log, const OrderedChange& change) {
  const sched::Metadata& metadata = sched::metadata_of(*change.object);
  Entry entry{change.revision, sched::ref_of(*change.object), {change.type}};
  if (metadata.revision == change.revision) {
    entry.change.object = wire::encode(*change.object);
  } else {
    sched::Object stamped = *change.object;
    sched::metadata_of(stamped).revision = change.revision;
    entry.change.object = wire::encode(stamped);
  }
  if (change.before != nullptr) entry.change.before = wire::encode(*change.before);
  if (change.type == WatchType::kDeleted) kind_log.digests.erase(metadata.created_in);
  const std::size_t bytes = kind_log.entries.emplace_back(std::move(entry)).bytes();
  kind_log.bytes += bytes;
  if (!kind_log.wanted()) kind_log.bytes_in_period += bytes;
  bytes_ += bytes;
}

void WatchCache::drop_oldest(KindLog& kind_log) {
  const Entry& oldest = kind_log.entries.front();
  kind_log.whole_after = oldest.revision;
  kind_log.bytes -= oldest.bytes();
  bytes_ -= oldest.bytes();
  kind_log.entries.pop_front();
}

// The kind with most entries loses one, so that a flood of one ends no watch of another.
void WatchCache::trim(Kind kind) {
  while (log_of(kind).bytes > allowance(kind)) drop_oldest(log_of(kind));
  while (bytes_ > kBytesMax) drop_oldest(*std::ranges::max_element(logs_, {}, &KindLog::bytes));
}

WatchCache::KindLog& WatchCache::want(const sched::Scheduler& scheduler, Kind kind) {
  KindLog& kind_log = log_of(kind);
  // Most changes leave most of these as they were, which their watchers need not hear.
  if (!kind_log.wanted() && (kind == Kind::kResourceQuota || kind == Kind::kQueue)) {
    for (const sched::Object& object : scheduler.list(kind, {}, {}))
      kind_log.digests[sched::metadata_of(object).created_in] = digest_of_shown(object);
  }
  return kind_log;
}

void WatchCache::expect_watch(const sched::Scheduler& scheduler, Kind listed, Instant now) {
  if (check_known(listed)) want(scheduler, listed).listed_until = now + kInterestLasts;
}

bool WatchCache::is_quiet(const Watch& watch) const {
  if (!check_known(watch.scope.kind) || watch.after > revision_) return false;
  const KindLog& kind_log = logs_.at(static_cast<std::size_t>(watch.scope.kind));
  return watch.after >= kind_log.whole_after &&
         (kind_log.entries.empty() || kind_log.entries.back().revision <= watch.after);
}

sched::Verdict<WatchResponse> WatchCache::read(const sched::Scheduler& scheduler, const Watch& watch,
                                               Instant now) {
  PICKET_TRY(check_known(watch.scope.kind));
  KindLog& kind_log = want(scheduler, watch.scope.kind);
  kind_log.watched_until = now + kInterestLasts;
  const sched::Revision after = watch.after ? watch.after : revision_;
  WatchResponse response{.revision = revision_};
  // A revision that is yet to come is from before a restore.
  response.expired = after < kind_log.whole_after || after > revision_ ||
                     (watch.for_tenant && predates_namespace(scheduler, watch.scope, after));
  if (response.expired) return response;

  std::size_t bytes = 0;
  for (auto entry = std::ranges::upper_bound(kind_log.entries, after, {}, &Entry::revision);
       entry != kind_log.entries.end(); ++entry) {
    if (bytes >= kReplyBytes && entry->revision != std::prev(entry)->revision) {
      response.revision = std::prev(entry)->revision;
      break;
    }
    if (!is_within(entry->ref, watch.scope)) continue;
    const WatchedChange& change = entry->change;
    response.changes.push_back({change.type, change.object, watch.selective ? change.before : std::string()});
    bytes += entry->bytes();
  }
  if (watch.for_tenant && !response.changes.empty()) response.name_spaces = name_spaces_in(scheduler);
  return response;
}

std::optional<Instant> WatchCache::wake_at() const {
  std::optional<Instant> at;
  for (const KindLog& kind_log : logs_) {
    if (kind_log.bytes > kRestingBytes)
      at = sooner(at, sooner(kind_log.listed_until, kind_log.watched_until));
  }
  return at;
}

}  // namespace picket::agent
