#include "agent/api/reviews.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "agent/codec/json.h"
#include "base/text.h"

namespace picket::agent {
namespace {

struct ApiVerb {
  std::string_view name;
  std::string_view method;
  bool of_collection = false;
};
constexpr std::array<ApiVerb, 8> kApiVerbs = {{{"create", "POST", true},
                                               {"delete", "DELETE"},
                                               {"deletecollection", "DELETE", true},
                                               {"get", "GET"},
                                               {"list", "GET", true},
                                               {"patch", "PATCH"},
                                               {"update", "PUT"},
                                               {"watch", "GET", true}}};

std::string attribute(const Json& attributes, const char* name) {
  const auto found = attributes.find(name);
  return found != attributes.end() && found->is_string() ? found->get<std::string>() : "";
}

bool may_use(const ApiVerb& verb, const sched::Ref& ref, std::string_view subresource, const MayCall& may,
             std::string_view prefix = {}) {
  const bool everywhere = sched::info(ref.kind).namespaced && ref.name_space.empty();
  const std::string_view whole = !verb.of_collection ? "PLURAL/NAME" : everywhere ? "EVERYWHERE" : "PLURAL";
  return may(verb.method, {subresource.empty() ? fmt::format("{}{}", prefix, whole)
                                               : fmt::format("PLURAL/NAME/{}", subresource),
                           ref});
}

bool may_access(const Json& wanted, const MayCall& may) {
  const bool of_usage = attribute(wanted, "group") == "metrics.k8s.io";
  const auto kind = std::ranges::find_if(sched::all_kinds(), [&](const sched::KindInfo& each) {
    return each.plural == attribute(wanted, "resource") &&
           each.group() == (of_usage ? "" : attribute(wanted, "group"));
  });
  const auto* verb = std::ranges::find(kApiVerbs, attribute(wanted, "verb"), &ApiVerb::name);
  if (kind == sched::all_kinds().end() || verb == kApiVerbs.end()) return false;
  const sched::Ref ref{kind->kind,
                       sched::NamespaceName(kind->namespaced ? attribute(wanted, "namespace") : ""),
                       sched::ObjectName(attribute(wanted, "name"))};
  return may_use(*verb, ref, attribute(wanted, "subresource"), may, of_usage ? "USAGE " : "");
}

bool may_access_path(const Json& wanted, const MayCall& may) {
  const std::string path = attribute(wanted, "path");
  std::vector<std::string> parts;
  for (const std::string_view part : split(path, '/')) {
    if (!part.empty()) parts.emplace_back(part);
  }
  const auto is_method = [&](const ApiVerb& verb) { return lower(verb.method) == attribute(wanted, "verb"); };
  const auto* verb = std::ranges::find_if(kApiVerbs, is_method);
  return verb != kApiVerbs.end() && may(verb->method, shape_of(parts));
}

sched::Verdict<Json> spec_of_review(std::string_view sent) {
  sched::Verdict<Json> json = parse_json(sent);
  if (!json) return json;
  if (!json->contains("spec") || !json->at("spec").is_object())
    return sched::refuse(sched::Reason::kBadRequest, "a review needs a spec", "spec");
  return sched::Verdict<Json>(tl::in_place, json->at("spec"));
}

std::string review_body(const char* group, const char* kind, Json spec, Json status) {
  Json review = object_of(
      {{"apiVersion", fmt::format("{}.k8s.io/v1", group)}, {"kind", kind}, {"metadata", Json::object()}});
  if (!spec.is_null()) review["spec"] = std::move(spec);
  review["status"] = std::move(status);
  return print_json(review) + '\n';
}

}  // namespace

sched::Verdict<std::string> access_review_body(std::string_view sent, const Permissions& caller,
                                               const MayCall& may) {
  const sched::Verdict<Json> spec = spec_of_review(sent);
  if (!spec) return fail(spec.error());
  // An admin lacks no right, even for what is not served.
  const bool allowed = caller.access == Access::kAdmin ||
                       may_access(spec->value("resourceAttributes", Json()), may) ||
                       may_access_path(spec->value("nonResourceAttributes", Json()), may);
  return review_body("authorization", "SelfSubjectAccessReview", *spec, object_of({{"allowed", allowed}}));
}

sched::Verdict<std::string> rules_review_body(std::string_view sent, const MayCall& may) {
  const sched::Verdict<Json> spec = spec_of_review(sent);
  if (!spec) return fail(spec.error());
  const sched::NamespaceName name_space(attribute(*spec, "namespace"));
  Json rules = Json::array();
  for (const sched::KindInfo& kind : sched::all_kinds()) {
    for (const std::string_view part :
         {"", "attach", "eviction", "exec", "log", "portforward", "scale", "status"}) {
      Json verbs;
      for (const ApiVerb& verb : kApiVerbs) {
        const bool applies = part.empty() || !verb.of_collection || verb.method == "POST";
        if (applies && may_use(verb, {kind.kind, name_space}, part, may)) verbs.push_back(verb.name);
      }
      if (verbs.empty()) continue;
      const std::string resource =
          part.empty() ? std::string(kind.plural) : fmt::format("{}/{}", kind.plural, part);
      rules.push_back(object_of({{"verbs", verbs},
                                 {"apiGroups", Json::array({kind.group()})},
                                 {"resources", Json::array({resource})}}));
    }
  }
  return review_body(
      "authorization", "SelfSubjectRulesReview", *spec,
      object_of({{"resourceRules", rules}, {"nonResourceRules", Json::array()}, {"incomplete", false}}));
}

std::string self_review_body(const Permissions& caller) {
  Json user = object_of({{"username", caller.access == Access::kAdmin ? "admin" : "viewer"}});
  if (caller.access == Access::kTenant) {
    user["username"] = fmt::format("tenant:{}", caller.tenant.user);
    user["uid"] = std::to_string(caller.tenant.user.value);
    for (const sched::NamespaceName& each : caller.own) user["groups"].push_back("namespace:" + each.text);
  }
  return review_body("authentication", "SelfSubjectReview", {}, object_of({{"userInfo", user}}));
}

}  // namespace picket::agent
