#include "agent/api/exec/input_route.h"

#include <algorithm>
#include <set>
#include <span>

#include "agent/api/exec/exec_route.h"
#include "agent/api/follow/follow_pages.h"
#include "agent/codec/json_bodies.h"

namespace picket::agent {
namespace {

bool takes_input(const sched::Container& container) {
  return container.input.value_or(false) && container.input_once.value_or(false) &&
         !container.terminal.value_or(false);
}

// In rounds: each finds the members that have yet to take the piece, and offers it to those that run.
class InputCall : public std::enable_shared_from_this<InputCall> {
 public:
  InputCall(Service& service, Permissions caller, sched::Ref job, sched::Uid uid, platform::InputWrite input,
            std::shared_ptr<Responder> responder)
      : service_(service),
        caller_(std::move(caller)),
        job_(std::move(job)),
        uid_(std::move(uid)),
        input_(std::move(input)),
        responder_(std::move(responder)) {}

  // With `seen`, it waits for a change.
  void begin_round(sched::Revision seen) {
    if (responder_->gone()) return;
    follow_in_pages(
        service_, Follow{job_, seen},
        [responder = responder_](const Reply<Follow>&) { return !responder->gone(); },
        std::bind_front(&InputCall::on_members, shared_from_this()));
  }

 private:
  using Member = std::pair<sched::PlacementId, sched::ContainerName>;

  static constexpr Duration kOfferAgainAfter{50};

  void try_again() {
    responder_->after(kOfferAgainAfter,
                      std::bind_front(&InputCall::begin_round, shared_from_this(), sched::Revision()));
  }

  void on_members(const Reply<Follow>& reply) {
    if (reply.stale || (!reply && is_retryable(reply.error()))) return try_again();
    if (!reply) return responder_->refuse(reply.error());
    const sched::Verdict<std::vector<Exec>> offers = offers_for(reply->objects);
    if (!offers) return responder_->refuse(offers.error());
    if (offers->empty()) return unfinished_ ? begin_round(reply->revision) : respond();
    offers_left_ = offers->size();
    for (const Exec& offer : *offers) {
      Member member{offer.task, sched::ContainerName(std::get<platform::InputWrite>(offer.step).container)};
      service_.ask(offer, std::bind_front(&InputCall::on_answer, shared_from_this(), std::move(member)));
    }
  }

  sched::Verdict<std::vector<Exec>> offers_for(std::span<const sched::Object> objects) {
    const sched::Object& job = objects.front();
    const sched::JobSummary summary = sched::job_summary_of(job).value();
    if (!uid_.empty() && job.metadata().uid != uid_)
      return sched::refuse(sched::Reason::kNotFound, fmt::format("job \"{}\" was deleted", job_.name));
    uid_ = job.metadata().uid;
    const auto has_reader = [](const sched::Submission::Template& pod) {
      return std::ranges::any_of(pod.spec->containers, takes_input);
    };
    if (std::ranges::none_of(sched::read_submission(job).value().templates, has_reader)) {
      return sched::refuse(
          sched::Reason::kBadRequest,
          fmt::format("job \"{}\" has no container with stdin and stdinOnce, and no tty", job_.name));
    }
    std::vector<Exec> offers;
    unfinished_ = !summary.is_finished() && summary.progress != sched::JobProgress::kRunning;
    for (const sched::Object& object : objects.subspan(1)) {
      const auto& pod = object_cast<sched::Pod>(object);
      PICKET_TRY(check_may_exec(caller_, pod));
      if (summary.is_finished() || sched::is_gone(pod) || sched::is_deleted(pod)) continue;
      unfinished_ |= !sched::has_started(pod);
      const sched::PlacementId task{pod.metadata.uid, pod.status.attempt};
      for (const sched::Container& container : pod.spec.containers) {
        if (sched::has_started(pod) && takes_input(container) && !taken_.contains({task, container.name}))
          offers.push_back({pod.spec.node,
                            task,
                            {},
                            platform::InputWrite{container.name.text, input_.piece, input_.leased}});
      }
    }
    return offers;
  }

  void on_answer(Member member, const Reply<Exec>& reply) {
    if (!reply && !is_retryable(reply.error())) {
      refusal_ = {sched::Reason::kConflict, "a member cannot take its input: " + reply.error().message};
    } else if (reply && reply->answer.taken) {
      taken_.insert(std::move(member));
    } else {
      unfinished_ = true;
    }
    if (--offers_left_ > 0 || responder_->gone()) return;
    if (refusal_) return responder_->refuse(*refusal_);
    unfinished_ ? try_again() : respond();
  }

  void respond() { responder_->respond({}, success_body()); }

  Service& service_;
  const Permissions caller_;
  const sched::Ref job_;
  sched::Uid uid_;
  const platform::InputWrite input_;  // For any container.
  const std::shared_ptr<Responder> responder_;
  std::set<Member> taken_;
  std::size_t offers_left_ = 0;
  bool unfinished_ = false;  // Some member will not have the piece by the end of this round.
  std::optional<sched::Refusal> refusal_;
};

}  // namespace

sched::Verdict<> serve_input(Service& service, const HttpRequest& request, const sched::Ref& job,
                             Parameters& query, const std::shared_ptr<Responder>& responder) {
  const std::int64_t offset = query.count<std::int64_t>("offset").value_or(0);
  platform::InputWrite input{.piece = {platform::Bytes(offset), request.body, query.flag("last")},
                             .leased = query.flag("leased")};
  sched::Uid uid(query.text("uid"));
  PICKET_TRY(query.finish());
  if (request.body.size() > platform::kMaxExecPiece || offset > INT64_MAX / 2) {
    return sched::refuse(
        sched::Reason::kBadRequest,
        fmt::format("a piece of input has at most {} bytes, and its offset is the size of all "
                    "that came before",
                    platform::kMaxExecPiece));
  }
  std::make_shared<InputCall>(service, request.principal.permissions, job, std::move(uid), std::move(input),
                              responder)
      ->begin_round({});
  return {};
}

}  // namespace picket::agent
