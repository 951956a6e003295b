#include "sched/events/event_log.h"

#include <algorithm>

#include "sched/model/values/names.h"
#include "sched/validation/validate.h"

namespace picket::sched {
namespace {

constexpr std::size_t kMessageBytesMax = 1024;
constexpr std::size_t kSubjectNameMax = kNameLengthMax - 17;  // Leaves room for a dot and a number.
// Events are numbered from their step's revision, so that a new leader repeats no number.
constexpr unsigned kNumberBitsPerRevision = 16;

// Kubernetes keeps the events of nodes in `default` too.
NamespaceName event_namespace_for(const Object& subject) {
  const NamespaceName& own = metadata_of(subject).name_space;
  return own.empty() ? NamespaceName(kDefaultName) : own;
}

Event event_about(const Object& subject, Serial number, WallTime now) {
  Event event{.subject = reference_to(subject), .count = 0, .first_at = now, .source = {"picket"}};
  Metadata& metadata = event.metadata;
  std::string name = event.subject.name.text.substr(0, kSubjectNameMax);
  name.erase(name.find_last_not_of(".-") + 1);
  metadata.name = ObjectName(fmt::format("{}.{:x}", name, number.value));
  metadata.name_space = event_namespace_for(subject);
  metadata.uid =
      Uid(fmt::format("{:08x}-0000-8000-8000-{:012x}", number.value >> 32U, number.value & 0xFFFF'FFFFU));
  metadata.created_at = now;
  if (const auto* pod = object_cast<Pod>(&subject)) event.source.host = pod->spec.node;
  return event;
}

std::size_t digest_of(const Uid& subject, const std::string& message) {
  return std::hash<Uid>()(subject) ^ std::hash<std::string>()(message);
}

}  // namespace

EventLog::EventLog(std::vector<Event> stored) {
  std::ranges::sort(stored, {}, &Event::order);
  for (Event& event : stored) {
    last_ = event.order;
    std::vector<Entry>& entries = buckets_[{event.metadata.name_space, event.reason}].entries;
    const std::size_t digest = digest_of(event.subject.uid, event.message);
    entries.push_back({digest, std::make_shared<const Object>(std::move(event)), /*stored=*/true});
  }
}

std::vector<Change> EventLog::note(const std::vector<Change>& changes, Revision revision, Now now) {
  revision_ = revision;
  shown_.clear();
  last_ = std::max(last_, Serial(revision.value << kNumberBitsPerRevision));
  Writes writes;
  std::vector<std::pair<const Object*, std::vector<Occurrence>>> by_subject;
  for (const Change& change : changes) {
    if (std::vector<Occurrence> found = occurrences_in(change); !found.empty())
      by_subject.emplace_back(change.after ? change.after.get() : change.before.get(), std::move(found));
  }
  std::ranges::stable_partition(by_subject, [](const auto& each) {
    return std::ranges::count(each.second, Origin::kNode, &Occurrence::origin) > 0;
  });
  for (auto& [subject, occurrences] : by_subject) {
    for (Occurrence& found : occurrences) add(*subject, std::move(found), now, writes);
  }
  for (const Change& change : changes) {
    if (!change.after && kind_of(*change.before) == Kind::kNamespace)
      forget(NamespaceName(metadata_of(*change.before).name.text), writes);
  }
  std::vector<Change> to_store;
  to_store.reserve(writes.size());
  for (auto& [uid, change] : writes) to_store.push_back(std::move(change));
  return to_store;
}

void EventLog::add(const Object& subject, Occurrence found, Now now, Writes& writes) {
  if (found.message.size() > kMessageBytesMax)
    found.message.replace(kMessageBytesMax - 3, std::string::npos, "...");
  last_ = last_.next();
  Bucket& bucket = buckets_[{event_namespace_for(subject), found.reason}];
  std::vector<Entry>& entries = bucket.entries;
  const Uid& subject_uid = metadata_of(subject).uid;
  const std::size_t digest = digest_of(subject_uid, found.message);
  const auto same = std::ranges::find_if(entries, [&](const Entry& each) {
    return each.digest == digest && each.event().subject.uid == subject_uid &&
           each.event().message == found.message;
  });
  Event event = same != entries.end() ? same->event() : event_about(subject, last_, now.wall);
  const Uid uid = event.metadata.uid;
  if (same != entries.end()) {
    shown_.try_emplace(uid, Change{same->object});
    std::rotate(same, same + 1, entries.end());
  } else {
    entries.push_back({digest});
    event.type = found.severity == Severity::kWarning ? EventType::kWarning : EventType::kNormal;
    event.reason = std::move(found.reason);
    event.message = std::move(found.message);
  }
  if (event.count < INT32_MAX) ++event.count;
  event.last_at = now.wall;
  event.order = last_;
  event.metadata.revision = revision_;
  shown_[uid].after = entries.back().object = std::make_shared<const Object>(std::move(event));

  const Instant burst_refilled_at = std::max(bucket.burst_refilled_at, now.boot) + kStoredEvery;
  if (found.severity != Severity::kRoutine && burst_refilled_at <= now.boot + kStoredBurst * kStoredEvery) {
    bucket.burst_refilled_at = burst_refilled_at;
    entries.back().stored = true;
    writes[uid] = {nullptr, entries.back().object};
  }
  if (entries.size() <= kKeptPerReason) return;
  // Stored events have half the shelf to themselves, or a flood would leave none on disk.
  const bool crowded = std::ranges::count(entries, true, &Entry::stored) > std::ptrdiff_t{kKeptPerReason / 2};
  const auto oldest = crowded ? entries.begin() : std::ranges::find(entries, false, &Entry::stored);
  drop(*oldest, writes);
  entries.erase(oldest);
}

// Or whoever gets the name next would read them.
void EventLog::forget(const NamespaceName& name_space, Writes& writes) {
  auto bucket = buckets_.lower_bound({name_space, ""});
  for (; bucket != buckets_.end() && bucket->first.first == name_space; bucket = buckets_.erase(bucket)) {
    for (const Entry& entry : bucket->second.entries) drop(entry, writes);
  }
}

void EventLog::drop(const Entry& entry, Writes& writes) {
  const Change gone{entry.object, nullptr};
  shown_.try_emplace(entry.event().metadata.uid, gone).first->second.after = nullptr;
  if (entry.stored) writes[entry.event().metadata.uid] = gone;
}

std::vector<Change> EventLog::take_shown() {
  std::vector<Change> changes;
  for (auto& [uid, change] : std::exchange(shown_, {})) {
    if (change.before || change.after) changes.push_back(std::move(change));
  }
  return changes;
}

Verdict<Object> EventLog::get(const Ref& ref) const {
  for (Object& event : list(ref.name_space, {})) {
    if (metadata_of(event).name == ref.name) return std::move(event);
  }
  return refuse(Reason::kNotFound, fmt::format("events {} not found", in_quotes(ref.name.text)));
}

std::vector<Object> EventLog::list(const NamespaceName& name_space, const Selector& selector) const {
  std::map<Serial, const Event*> found;
  for (const auto& [key, bucket] : buckets_) {
    for (const Entry& entry : bucket.entries) {
      const Metadata& metadata = entry.event().metadata;
      if ((name_space.empty() || metadata.name_space == name_space) && matches(selector, metadata.labels))
        found[entry.event().order] = &entry.event();
    }
  }
  std::vector<Object> events;
  events.reserve(found.size());
  for (const auto& [order, event] : found) events.emplace_back(*event);
  return events;
}

}  // namespace picket::sched
