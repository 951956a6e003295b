#include "agent/api/objects/discovery.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/api/objects/paths.h"
#include "agent/protocol/version.h"
#include "base/text.h"
#include "platform/linux/host.h"
#include "sched/model/object.h"

// Every word here is our own constant, so none needs escaping.
namespace picket::agent {
namespace {

struct ApiResource {
  std::string_view group_version;
  std::string name;  // A plural, or PLURAL/SUBRESOURCE.
  std::string_view kind;
  bool namespaced = true;
  std::string verbs;  // With commas between them.
  std::string more_members;
};

std::string word_array(std::string_view words) {
  std::vector<std::string> items;
  for (const std::string_view word : split(words, ',')) items.push_back(fmt::format(R"("{}")", word));
  return fmt::format("[{}]", join(items, ","));
}

ApiResource resource_of(const sched::KindInfo& kind) {
  using enum sched::Kind;
  return {kind.api_version,
          std::string(kind.plural),
          name_of(kind.kind),
          kind.namespaced,
          fmt::format("{}{}{}get,list{},watch", is_writable(kind.kind) ? "create," : "",
                      kind.kind == kEvent ? "" : "delete,",
                      is_deletable_in_bulk(kind.kind) ? "deletecollection," : "",
                      is_writable(kind.kind) ? ",patch,update" : ""),
          fmt::format(R"(,"shortNames":{},"categories":{})", word_array(kind.short_names),
                      word_array(kind.is_in_all() ? "all" : ""))};
}

std::vector<ApiResource> api_resources() {
  constexpr std::string_view kMetrics = "metrics.k8s.io/v1beta1";
  std::vector<ApiResource> all = {
      {"authentication.k8s.io/v1", "selfsubjectreviews", "SelfSubjectReview", false, "create"},
      {"authorization.k8s.io/v1", "selfsubjectaccessreviews", "SelfSubjectAccessReview", false, "create"},
      {"authorization.k8s.io/v1", "selfsubjectrulesreviews", "SelfSubjectRulesReview", false, "create"},
      {"v1", "pods/attach", "PodAttachOptions", true, "create,get"},
      {"v1", "pods/eviction", "Eviction", true, "create", R"(,"group":"policy","version":"v1")"},
      {"v1", "pods/exec", "PodExecOptions", true, "create,get"},
      {"v1", "pods/log", "Pod", true, "get"},
      {"v1", "pods/portforward", "PodPortForwardOptions", true, "create,get"},
      {kMetrics, "nodes", "NodeMetrics", false, "get,list"},
      {kMetrics, "pods", "PodMetrics", true, "get,list"},
  };
  for (const EmptyKind& kind : kEmptyKinds)
    all.push_back({kind.api_version, std::string(kind.plural), kind.name, true, "list"});
  for (const sched::KindInfo& kind : sched::all_kinds()) {
    all.push_back(resource_of(kind));
    if (has_status(kind.kind))
      all.push_back(
          {kind.api_version, fmt::format("{}/status", kind.plural), kind.name, kind.namespaced, "get"});
    if (kind.has_scale) {
      all.push_back({kind.api_version, fmt::format("{}/scale", kind.plural), "Scale", true,
                     "get,patch,update", R"(,"group":"autoscaling","version":"v1")"});
    }
    if (kind.is_job)
      all.push_back({kind.api_version, fmt::format("{}/log", kind.plural), kind.name, true, "get"});
  }
  std::ranges::stable_sort(all, {}, &ApiResource::name);
  return all;
}

struct ApiGroup {
  std::string_view name;  // Empty for the core group.
  std::string_view version;
  std::vector<std::string> resources;

  void add(const ApiResource& resource) {
    const bool has_singular = resource.name.find('/') == std::string::npos && !name.starts_with("metrics");
    const std::string singular = has_singular ? lower(resource.kind) : "";
    resources.push_back(fmt::format(
        R"({{"name":"{}","singularName":"{}","kind":"{}","namespaced":{},"verbs":{}{}}})", resource.name,
        singular, resource.kind, resource.namespaced, word_array(resource.verbs), resource.more_members));
  }
};

std::map<std::string, DiscoveryDocument> write_discovery() {
  // By the group's name, so that `jobs` means batch/v1 to kubectl, which takes the first group that has them.
  const auto by_group = [](std::string_view a, std::string_view b) { return split(a, '/') < split(b, '/'); };
  std::map<std::string_view, ApiGroup, decltype(by_group)> groups;
  for (const ApiResource& resource : api_resources()) {
    const std::vector<std::string_view> parts = split(resource.group_version, '/');
    const ApiGroup empty{parts.size() == 2 ? parts.front() : "", parts.back()};
    groups.try_emplace(resource.group_version, empty).first->second.add(resource);
  }

  std::map<std::string, DiscoveryDocument> documents;
  const auto put = [&](const std::string& path, std::string_view kind, const std::string& members) {
    documents[path].body = fmt::format(R"({{"kind":"{}","apiVersion":"v1",{}}})", kind, members);
  };
  std::vector<std::string> named_groups;
  std::vector<std::string> openapi_paths;
  for (const auto& [group_version, group] : groups) {
    const std::string root = root_of(group_version);
    put("/" + root, "APIResourceList",
        fmt::format(R"("groupVersion":"{}","resources":[{}])", group_version, join(group.resources, ",")));
    documents["/openapi/v3/" + root].openapi_of = group_version;
    openapi_paths.push_back(fmt::format(R"("{0}":{{"serverRelativeURL":"/openapi/v3/{0}"}})", root));
    if (group.name.empty()) continue;
    const std::string members =
        fmt::format(R"("name":"{0}","versions":[{1}],"preferredVersion":{1})", group.name,
                    fmt::format(R"({{"groupVersion":"{}","version":"{}"}})", group_version, group.version));
    put(fmt::format("/apis/{}", group.name), "APIGroup", members);
    named_groups.push_back(fmt::format("{{{}}}", members));
  }
  put("/api", "APIVersions", R"("versions":["v1"],"serverAddressByClientCIDRs":[])");
  put("/apis", "APIGroupList", fmt::format(R"("groups":[{}])", join(named_groups, ",")));
  documents["/openapi/v3"].body = fmt::format(R"({{"paths":{{{}}}}})", join(openapi_paths, ","));
  // An empty protobuf message. kubectl wants one to check a file of `kind: List`.
  documents["/openapi/v2"].content_type = "application/octet-stream";
  documents["/version"].body = fmt::format(
      R"({{"major":"1","minor":"{}","gitVersion":"{}","gitCommit":"","gitTreeState":"","buildDate":"",)"
      R"("goVersion":"","compiler":"","platform":"linux/{}"}})",
      kKubernetesMinor, kubernetes_version(), platform::own_architecture());
  return documents;
}

}  // namespace

const std::map<std::string, DiscoveryDocument>& discovery_documents() {
  static const std::map<std::string, DiscoveryDocument> documents = write_discovery();
  return documents;
}

}  // namespace picket::agent
