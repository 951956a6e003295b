#include "agent/leader/requests/forecasts.h"

#include "agent/cluster/records.h"
#include "store/database.h"

namespace picket::agent {
namespace {

constexpr Duration kForecastWithin{4'000};  // The asking agent waits a little longer.
constexpr ByteCount kStateWorthTrimming = mebibytes(4);
constexpr std::size_t kObjectsWorthTrimming = 500;

sched::UserId caller_of(const GetForecast& request) {
  return request.author ? request.author->user : sched::UserId();
}

// Whether an immutable object is given unchanged depends on its values. If the stored one is much larger, it
// is not.
Result<> page_in_replaced(sched::Scheduler& scheduler, const GetForecast& request,
                          const std::string& data_dir) {
  std::unique_ptr<store::RecordReader> reader;
  for (const sched::EncodedObject& encoded : request.objects) {
    const std::optional<sched::Object> object =
        sched::info(encoded.kind()).holds_values ? encoded.decode() : std::nullopt;
    const std::optional<sched::Uid> uid = object ? scheduler.paged_out(sched::ref_of(*object)) : std::nullopt;
    if (!uid || scheduler.size_of(sched::ref_of(*object)) > byte_count(encoded.to_wire().size()) * 2)
      continue;
    if (!reader) reader = PICKET_TRY(store::RecordReader::open(data_dir));
    const store::Key key = key_of(encoded.kind(), *uid);
    scheduler.page_in(PICKET_TRY(stored_object(key, reader->find(key))));
  }
  return {};
}

tl::unexpected<sched::Refusal> refuse_as_too_slow() {
  return sched::refuse(sched::Reason::kServiceUnavailable,
                       "the dry run did not finish in time: others were running, or it has too many objects");
}

Reply<GetForecast> run_forecast(sched::Scheduler copy, const GetForecast& request,
                                const std::string& data_dir, const sched::TimeIsUp& time_is_up) {
  if (const Result<> read = page_in_replaced(copy, request, data_dir); !read)
    return sched::refuse(sched::Reason::kServiceUnavailable, read.error().message);
  sched::DryRunResult forecast = std::move(copy).dry_run(request.objects, request.author, time_is_up);
  if (time_is_up()) return refuse_as_too_slow();
  return ForecastResponse{std::move(forecast)};
}

}  // namespace

void Forecasts::add(GetForecast request, OnReply<GetForecast> done) {
  waiting_.push_back({std::move(request), std::move(done), loop_.now() + kForecastWithin});
  if (!running_for_) start_next();
}

void Forecasts::start_next() {
  const std::optional<sched::UserId> previous = std::exchange(running_for_, std::nullopt);
  for (; !waiting_.empty() && waiting_.front().deadline <= loop_.now(); waiting_.pop_front())
    waiting_.front().done(refuse_as_too_slow());
  if (waiting_.empty()) return;
  // Callers take turns.
  auto next = std::ranges::find_if(waiting_,
                                   [&](const Waiting& each) { return caller_of(each.request) != previous; });
  if (next == waiting_.end()) next = waiting_.begin();
  const auto turn = std::make_shared<Waiting>(std::move(*next));
  waiting_.erase(next);
  running_for_ = caller_of(turn->request);

  auto finish = lifetime_.guard([this, turn](Reply<GetForecast> reply) {
    turn->done(std::move(reply));
    if (scheduler_.state_size() > kStateWorthTrimming || turn->request.objects.size() > kObjectsWorthTrimming)
      loop_.trim_heap();
    start_next();
  });
  loop_.post_read([&loop = loop_, data_dir = data_dir_, copy = std::make_shared<sched::Scheduler>(scheduler_),
                   turn, finish = std::move(finish)]() mutable {
    Reply<GetForecast> reply =
        run_forecast(std::move(*copy), turn->request, data_dir, [&] { return loop.now() >= turn->deadline; });
    loop.post([finish, reply = std::move(reply)]() mutable { finish(std::move(reply)); });
  });
}

}  // namespace picket::agent
