#include "agent/api/logs/log_query.h"

#include "agent/codec/json.h"

namespace picket::agent {
namespace {

sched::Verdict<std::optional<WallTime>> log_start_in(Parameters& query) {
  const std::optional<std::uint32_t> seconds = query.count<std::uint32_t>("sinceSeconds");
  const std::string time = query.text("sinceTime");
  if (seconds && !time.empty())
    return sched::refuse(sched::Reason::kBadRequest, "give sinceSeconds or sinceTime, not both");
  if (seconds)
    return std::chrono::floor<Duration>(std::chrono::system_clock::now()) - sched::Seconds(*seconds);
  const std::optional<WallTime> parsed = parse_time(time);
  if (parsed || time.empty()) return parsed;
  return sched::refuse(sched::Reason::kBadRequest,
                       fmt::format("sinceTime={} is not a time such as 2025-01-31T12:00:00Z", time));
}

}  // namespace

sched::Verdict<LogOptions> log_asked_by(Parameters& query, const sched::Ref& ref, const Permissions& reader) {
  LogOptions options{.ref = ref,
                     .container = sched::ContainerName(query.text("container")),
                     .follow = query.flag("follow"),
                     .tail_lines = query.count<std::uint64_t>("tailLines"),
                     .previous = query.flag("previous"),
                     .reader = reader};
  options.since = PICKET_TRY(log_start_in(query));
  options.timestamps = query.flag("timestamps");
  options.follow &= !options.previous;
  if (ref.kind == sched::Kind::kPod) {
    options.bytes_left = query.count<std::uint64_t>("limitBytes");
    options.in_frames = query.flag("frames");
  } else {
    options.attach = query.flag("attach");
  }
  PICKET_TRY(query.finish());
  if (options.attach && (!options.follow || options.tail_lines))
    return sched::refuse(sched::Reason::kBadRequest, "attach=true needs follow=true, and no tailLines");
  return options;
}

}  // namespace picket::agent
