#include <fmt/core.h>

#include "agent/api/paths.h"
#include "agent/cli/commands.h"
#include "agent/cli/terminal.h"
#include "agent/cli/why_screen.h"
#include "agent/codec/json_bodies.h"

namespace picket::agent {
namespace {

Result<std::string> ask_why(Client& client, const WhyFlags& flags) {
  const std::string route = flags.format == Format::kWide ? "/why?allNodes=true" : "/why";
  if (!flags.any_kind) return client.get(path_of(flags.target) + route);
  for (const sched::Kind kind : {sched::Kind::kJob, sched::Kind::kPodGroup, sched::Kind::kPod}) {
    const std::string path = path_of({kind, flags.target.name_space, flags.target.name});
    HttpAnswer answer = PICKET_TRY(client.call("GET", path + route));
    if (!answer.refusal) return std::move(answer.body);
    if (!answer.is(sched::Reason::kNotFound)) return fail(describe(*answer.refusal));
  }
  return fail(fmt::format("job, podgroup or pod \"{}\" not found in namespace {}", flags.target.name,
                          flags.target.name_space));
}

}  // namespace

Result<int> why_command(Client& client, const WhyFlags& flags) {
  const std::string body = PICKET_TRY(ask_why(client, flags));
  if (flags.format == Format::kJson || flags.format == Format::kYaml) {
    const Syntax syntax = flags.format == Format::kYaml ? Syntax::kYaml : Syntax::kJson;
    print(PICKET_TRY(reprint({body}, syntax, /*as_list=*/false)));
  } else {
    print(why_screen(PICKET_TRY(read_outlook_body(body))));
  }
  return kExitDone;
}

Result<int> print_forecast(Client& client, const std::vector<sched::Object>& objects) {
  const auto is_work = [](const sched::Object& object) { return sched::can_be_gang(sched::kind_of(object)); };
  if (std::ranges::none_of(objects, is_work)) return kExitDone;
  const HttpAnswer answer = PICKET_TRY(client.call("POST", "/forecast", manifests_body(objects)));
  if (answer.refusal) {
    complain("warning: cannot tell what would start: " + describe(*answer.refusal));
    return kExitDone;
  }
  const sched::Forecast forecast = PICKET_TRY(read_forecast_body(answer.body));
  print(forecast_screen(forecast));
  for (const std::string& refusal : forecast.refusals) complain("after the objects before it, " + refusal);
  return forecast.refusals.empty() ? kExitDone : kExitFailed;
}

}  // namespace picket::agent
