#include "agent/cli/usage.h"

#include "agent/cli/words.h"
#include "sched/validate.h"

namespace picket::agent {

void misuse(Text message) { throw CLI::ValidationError(message); }

CLI::Option* option(CLI::App& verb, Text name, Text value_name, Text help, Take take) {
  const auto take_all = [name, take = std::move(take)](const CLI::results_t& values) {
    for (Text value : values) {
      const Result<> taken = take(value);
      if (!taken) misuse(fmt::format("{}: {}", split(name, ',').back(), taken.error().message));
    }
    return true;
  };
  return verb.add_option(name, take_all, help)->type_name(value_name)->take_all();
}

Take text_into(std::string& target) {
  return [&target](Text text) {
    target = text;
    return Result<>();
  };
}

Result<Duration> positive_duration(Text text) {
  const Duration duration = PICKET_TRY(parse_duration(text));
  if (duration <= Duration::zero()) return fail("it must be at least 1ms");
  return duration;
}

Result<sched::NodeName> node_name(Text text) {
  PICKET_TRY(sched::check_node_name(text));
  return sched::NodeName(text);
}

Result<std::string> path(Text text) {
  if (text.empty()) return fail("the path is empty");
  return text;
}

}  // namespace picket::agent
