#include <fmt/core.h>

#include "agent/api/http.h"
#include "agent/api/paths.h"
#include "agent/cli/commands.h"
#include "agent/cli/job_output.h"
#include "agent/cli/terminal.h"

namespace picket::agent {
namespace {

Result<sched::Ref> find_target(Client& client, const LogsFlags& flags) {
  if (!flags.or_job) return flags.target;
  for (const sched::Kind kind : {sched::Kind::kPod, sched::Kind::kJob}) {
    sched::Ref ref{kind, flags.target.name_space, flags.target.name};
    if (!PICKET_TRY(client.call("GET", path_of(ref))).is(sched::Reason::kNotFound)) return ref;
  }
  return fail(
      fmt::format("pod or job \"{}\" not found in namespace {}", flags.target.name, flags.target.name_space));
}

}  // namespace

Result<int> logs_command(Client& client, const LogsFlags& flags) {
  const sched::Ref ref = PICKET_TRY(find_target(client, flags));
  std::string target = fmt::format("{}/log?follow={}&timestamps={}&container={}", path_of(ref), flags.follow,
                                   flags.timestamps, percent_encode(flags.container.text));
  if (flags.previous) target += "&previous=true";
  if (flags.tail_lines) target += fmt::format("&tailLines={}", *flags.tail_lines);

  if (ref.kind == sched::Kind::kPod) {
    PICKET_TRY(client.stream(target, [](std::string_view bytes) -> Result<> {
      if (!write_all(STDOUT_FILENO, bytes)) return fail(Error::from_errno("cannot write the pod's output"));
      return {};
    }));
    return kExitDone;
  }
  JobOutput output(JobOutput::Style::kLabelled);
  const Result<> streamed = client.stream(target, std::bind_front(&JobOutput::feed, &output));
  PICKET_TRY(output.finish());
  PICKET_TRY(streamed);
  return output.incomplete() ? kExitFailed : kExitDone;
}

}  // namespace picket::agent
