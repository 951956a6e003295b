#include "agent/leader/requests/writes.h"

#include <algorithm>

#include "agent/codec/patch.h"
#include "agent/codec/server_side_apply.h"
#include "agent/leader/requests/reads.h"
#include "sched/admission/tenant_confinement.h"

namespace picket::agent {
namespace {

using Written = sched::Verdict<sched::Object>;
using Warnings = std::vector<std::string>;

Written write(sched::Scheduler& scheduler, const Create& create, sched::Now now, Warnings& /*warnings*/) {
  return scheduler.create(create.object, now, create.author, sched::DryRun{create.dry_run});
}

// As in Kubernetes, a write with no managedFields keeps the stored ones, and one blank entry clears them.
Written replace_object(sched::Scheduler& scheduler, Replace replace, const sched::Object& current,
                       sched::Now now) {
  sched::Metadata& metadata = replace.object.metadata();
  if (metadata.managed.empty()) metadata.managed = current.metadata().managed;
  std::erase_if(metadata.managed, [](const sched::ManagedFields& each) { return each.manager.empty(); });
  if (!metadata.managed.empty() && !replace.manager.empty()) {
    // With its defaults, or each that the caller left out would count as changed.
    const sched::Object admitted =
        PICKET_TRY(scheduler.replace(replace.object, now, replace.author, sched::DryRun::kYes));
    metadata.managed =
        managers_after_update(PICKET_TRY(scheduler.peek(sched::ref_of(current))), admitted, replace.manager);
  }
  return scheduler.replace(std::move(replace.object), now, replace.author, sched::DryRun{replace.dry_run});
}

Written write(sched::Scheduler& scheduler, const Replace& replace, sched::Now now, Warnings& /*warnings*/) {
  Replace wanted = replace;
  sched::Metadata& metadata = wanted.object.metadata();
  const auto is_own_apply = [](const sched::ManagedFields& each) {
    return each.manager.text == kOwnManager && each.operation == sched::ManagerOperation::kApply;
  };
  if (wanted.manager.empty() && std::ranges::any_of(metadata.managed, is_own_apply))
    metadata.annotations.erase(kAppliedAnnotation);
  const sched::Object current = PICKET_TRY(scheduler.peek(sched::ref_of(wanted.object)));
  return replace_object(scheduler, std::move(wanted), current, now);
}

Written write(sched::Scheduler& scheduler, const Patch& patch, sched::Now now, Warnings& warnings) {
  PICKET_TRY(check_known(patch.ref.kind));
  sched::Object current = PICKET_TRY(scheduler.peek(patch.ref));
  // A patch can copy a value into a field whose refusal quotes it.
  if (patch.author) sched::redact_for(patch.author->user, current);
  Decoded wanted = PICKET_TRY(patched(current, patch.text, patch.type, patch.validation));
  if (patch.validation != Validation::kIgnore) {
    for (Warning& warning : wanted.warnings) warnings.push_back(std::move(warning.message));
  }
  return replace_object(scheduler, {std::move(wanted.object), patch.dry_run, patch.author, patch.manager},
                        current, now);
}

Written write(sched::Scheduler& scheduler, const Delete& removal, sched::Now now, Warnings& /*warnings*/) {
  PICKET_TRY(check_known(removal.ref.kind));
  return scheduler.remove(removal.ref, removal.options, now, sched::DryRun{removal.dry_run});
}

template <class R>
Reply<R> reply_to_write(Written written, Warnings warnings = {}) {
  Reply<R> reply =
      std::move(written).map([](sched::Object object) { return typename R::Response{std::move(object)}; });
  reply.warnings = std::move(warnings);
  return reply;
}

// The object as it is now or, if it has gone since, what is known of it.
sched::Object recall(const sched::Scheduler& scheduler, const AppliedWrite& outcome) {
  const sched::Verdict<sched::Object> current = scheduler.peek(outcome.ref);
  if (current && sched::metadata_of(*current).uid == outcome.uid) return *current;
  sched::Object gone = sched::blank(outcome.ref.kind);
  sched::metadata_of(gone) = {
      .name = outcome.ref.name, .name_space = outcome.ref.name_space, .uid = outcome.uid};
  return gone;
}

}  // namespace

template <WriteRequest R>
std::optional<Reply<R>> WriteApplier::apply(sched::Scheduler& scheduler, const WriteId& id, const R& request,
                                            sched::Now now) {
  Warnings warnings;
  if (request.dry_run) {
    Written written = write(scheduler, request, now, warnings);
    return reply_to_write<R>(std::move(written), std::move(warnings));
  }
  AppliedWrites& applied = applied_[id.member];
  if (applied.run != id.request.run) applied = {.member = id.member, .run = id.request.run};
  applied.oldest_write = std::max(applied.oldest_write, id.oldest_write);
  if (id.request.serial < applied.oldest_write) return std::nullopt;
  std::erase_if(applied.writes, [&](const AppliedWrite& each) { return each.serial < applied.oldest_write; });

  const auto earlier = std::ranges::find(applied.writes, id.request.serial, &AppliedWrite::serial);
  if (earlier != applied.writes.end()) return reply_to_write<R>(recall(scheduler, *earlier));
  if (!no_new_work_.empty() && std::same_as<R, Create>)
    return reply_to_write<R>(sched::refuse(sched::Reason::kServiceUnavailable, no_new_work_));

  const sched::Revision before = scheduler.revision();
  Written written = write(scheduler, request, now, warnings);
  if (written && scheduler.revision() != before) {
    applied.writes.push_back({id.request.serial, sched::ref_of(*written), sched::metadata_of(*written).uid});
    changed_.insert(id.member);
  }
  return reply_to_write<R>(std::move(written), std::move(warnings));
}

template std::optional<Reply<Create>> WriteApplier::apply(sched::Scheduler&, const WriteId&, const Create&,
                                                          sched::Now);
template std::optional<Reply<Replace>> WriteApplier::apply(sched::Scheduler&, const WriteId&, const Replace&,
                                                           sched::Now);
template std::optional<Reply<Patch>> WriteApplier::apply(sched::Scheduler&, const WriteId&, const Patch&,
                                                         sched::Now);
template std::optional<Reply<Delete>> WriteApplier::apply(sched::Scheduler&, const WriteId&, const Delete&,
                                                          sched::Now);

void WriteApplier::forget(MemberId member) {
  applied_.erase(member);
  changed_.erase(member);
}

void WriteApplier::take_changes(store::Batch& batch) {
  for (const MemberId id : std::exchange(changed_, {})) batch.puts.push_back(record_of(applied_.at(id)));
}

}  // namespace picket::agent
