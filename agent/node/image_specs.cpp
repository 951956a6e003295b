#include "agent/node/image_specs.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "agent/codec/base64.h"
#include "agent/codec/json.h"
#include "sched/state/configs.h"
#include "sched/state/pod_requirements.h"

namespace picket::agent {
namespace {

platform::PullPolicy pull_policy_of(const sched::Container& container) {
  using enum platform::PullPolicy;
  if (container.image_pull_policy == "Always") return kAlways;
  if (container.image_pull_policy == "Never") return kNever;
  return container.image_pull_policy.empty() ? kDefault : kIfNotPresent;
}

// Only names and passwords are passed on: credHelpers would have root run a program.
std::optional<std::string> login_in(const sched::Config& secret) {
  const bool is_dockercfg = !secret.data.contains(".dockerconfigjson");  // The older form is `auths` alone.
  const auto file = secret.data.find(is_dockercfg ? ".dockercfg" : ".dockerconfigjson");
  if (file == secret.data.end()) return std::nullopt;
  const sched::Verdict<Json> json = parse_json(file->second.text);
  if (!json || (!is_dockercfg && !json->contains("auths"))) return std::nullopt;
  const Json& entries = is_dockercfg ? *json : json->at("auths");
  if (!entries.is_object()) return std::nullopt;
  JsonMembers auths;
  for (const auto& each : entries.items()) {
    const auto text = [&](const char* key) {
      const Json& entry = each.value();
      return entry.contains(key) && entry.at(key).is_string() ? entry.at(key).get<std::string>() : "";
    };
    std::string auth = text("auth");
    if (auth.empty()) auth = to_base64(fmt::format("{}:{}", text("username"), text("password")));
    auths.emplace_back(each.key(), object_of({{"auth", auth}, {"identitytoken", text("identitytoken")}}));
  }
  return print_json(object_of({{"auths", object_of(std::move(auths))}}));
}

}  // namespace

bool runs_in_image(const sched::Container& container, const NodeContext& context) {
  const std::vector<sched::Image> host_images(context.host_images.begin(), context.host_images.end());
  return !container.image.empty() && !sched::Image(container).is_among(host_images);
}

void add_images(platform::PodSpec& spec, const sched::Assignment& assignment, const NodeContext& context) {
  std::size_t index = 0;
  bool any = false;
  for (const auto* list : {&assignment.spec.init_containers, &assignment.spec.containers}) {
    for (const sched::Container& container : *list) {
      platform::ContainerSpec& each = spec.containers[index++];
      if (!runs_in_image(container, context)) continue;
      each.image = platform::ImageSpec{.name = platform::ImageName(container.image.text),
                                       .policy = pull_policy_of(container)};
      any = true;
    }
  }
  if (!any) return;
  spec.pull_credentials.owner = platform::ImageOwner(assignment.name_space.text);
  for (const sched::PullSecret& named : assignment.spec.pull_secrets) {
    const sched::Config* secret = sched::find_config(assignment, /*secret=*/true, named.name);
    if (std::optional<std::string> login = secret != nullptr ? login_in(*secret) : std::nullopt) {
      spec.pull_credentials.logins.push_back(std::move(*login));
    } else {
      spec.pull_credentials.unusable.push_back(named.name.text);
    }
  }
}

}  // namespace picket::agent
