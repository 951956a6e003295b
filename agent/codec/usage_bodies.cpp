#include "agent/codec/usage_bodies.h"

#include <nlohmann/json.hpp>

#include "agent/codec/json.h"

namespace picket::agent {
namespace {

Json encode_measured(const Measured& measured) {
  const sched::Metadata& metadata = sched::metadata_of(*measured.object);
  Json json = {{"apiVersion", kUsageApiVersion},
               {"kind", fmt::format("{}Metrics", name_of(sched::kind_of(*measured.object)))},
               {"metadata", {{"name", metadata.name.text}, {"creationTimestamp", print_time(measured.at)}}},
               {"timestamp", print_time(measured.at)},
               {"window", fmt::format("{}ms", measured.window.count())}};
  if (!metadata.name_space.empty()) json["metadata"]["namespace"] = metadata.name_space.text;
  if (!metadata.labels.empty())
    json["metadata"]["labels"] = object_of({metadata.labels.begin(), metadata.labels.end()});

  Json usage = Json::object();
  for (const auto& [name, amount] : measured.amounts) usage[name.text] = amount.text();
  if (const auto* pod = object_cast<sched::Pod>(measured.object)) {
    // A pod's containers share one cgroup, so the first stands for all.
    json["containers"].push_back({{"name", pod->spec.containers.at(0).name.text}, {"usage", usage}});
  } else {
    json["usage"] = usage;
  }
  return json;
}

}  // namespace

std::string usage_body(const Measured& measured) { return print_json(encode_measured(measured)) + '\n'; }

std::string usage_list_body(sched::Kind kind, const std::vector<Measured>& list) {
  Json json = {{"apiVersion", kUsageApiVersion},
               {"kind", fmt::format("{}MetricsList", name_of(kind))},
               {"metadata", Json::object()},
               {"items", Json::array()}};
  for (const Measured& each : list) json["items"].push_back(encode_measured(each));
  return print_json(json) + '\n';
}

}  // namespace picket::agent
