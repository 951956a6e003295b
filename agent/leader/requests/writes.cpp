#include "agent/leader/requests/writes.h"

#include <algorithm>

#include "agent/codec/patch.h"
#include "agent/leader/requests/reads.h"
#include "sched/admission/tenant_confinement.h"

namespace picket::agent {
namespace {

bool is_dry_run(const Request& request) {
  return std::visit(
      [](const auto& each) {
        if constexpr (requires { each.dry_run; }) return each.dry_run;
        return false;
      },
      request);
}

sched::Verdict<sched::Object> write(sched::Scheduler& scheduler, const Request& request, sched::Now now,
                                    std::vector<std::string>& warnings) {
  if (const auto* create = std::get_if<Create>(&request))
    return scheduler.create(create->object, now, create->author);
  if (const auto* replace = std::get_if<Replace>(&request))
    return scheduler.replace(replace->object, now, replace->author);
  if (const auto* patch = std::get_if<Patch>(&request)) {
    PICKET_TRY(check_known(patch->ref.kind));
    sched::Object current = PICKET_TRY(scheduler.peek(patch->ref));
    // A patch can copy a value into a field whose refusal quotes it.
    if (patch->author) sched::redact_for(patch->author->user, current);
    Decoded wanted = PICKET_TRY(patched(current, patch->text, patch->type, patch->validation));
    if (patch->validation != Validation::kIgnore) {
      for (Warning& warning : wanted.warnings) warnings.push_back(std::move(warning.message));
    }
    return scheduler.replace(std::move(wanted.object), now, patch->author);
  }
  const auto& removal = std::get<Delete>(request);
  PICKET_TRY(check_known(removal.ref.kind));
  return scheduler.remove(removal.ref, removal.options, now);
}

Reply answer_to_write(sched::Scheduler& scheduler, const Request& request, sched::Now now) {
  std::vector<std::string> warnings;
  Reply reply = reply_with(write(scheduler, request, now, warnings));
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

std::optional<Reply> WriteApplier::apply(sched::Scheduler& scheduler, MemberId from,
                                         const ForwardedRequest& ask, sched::Now now) {
  if (is_dry_run(ask.request)) {
    sched::Scheduler copy(scheduler);
    return answer_to_write(copy, ask.request, now);
  }
  AppliedWrites& outcomes = outcomes_[from];
  if (outcomes.run != ask.id.run) outcomes = {.member = from, .run = ask.id.run};
  outcomes.oldest_write = std::max(outcomes.oldest_write, ask.oldest_write);
  if (ask.id.serial < outcomes.oldest_write) return std::nullopt;
  std::erase_if(outcomes.writes,
                [&](const AppliedWrite& each) { return each.serial < outcomes.oldest_write; });

  const auto earlier = std::ranges::find(outcomes.writes, ask.id.serial, &AppliedWrite::serial);
  if (earlier != outcomes.writes.end()) return reply_with(recall(scheduler, *earlier));
  if (!no_new_work_.empty() && std::holds_alternative<Create>(ask.request))
    return refused(sched::Reason::kServiceUnavailable, no_new_work_);

  const sched::Revision before = scheduler.revision();
  Reply reply = answer_to_write(scheduler, ask.request, now);
  if (!reply.refusal && scheduler.revision() != before) {
    const sched::Object& written = reply.objects.front();
    outcomes.writes.push_back({ask.id.serial, sched::ref_of(written), sched::metadata_of(written).uid});
    changed_.insert(from);
  }
  return reply;
}

void WriteApplier::forget(MemberId member) {
  outcomes_.erase(member);
  changed_.erase(member);
}

void WriteApplier::take_changes(store::Batch& batch) {
  for (const MemberId id : std::exchange(changed_, {})) batch.puts.push_back(record_of(outcomes_.at(id)));
}

}  // namespace picket::agent
