#include "agent/api/objects/openapi.h"

#include <fmt/core.h>

#include "agent/api/objects/paths.h"
#include "agent/codec/patch.h"
#include "agent/codec/schema.h"
#include "base/text.h"

namespace picket::agent {
namespace {

std::string query_parameters(std::initializer_list<std::string_view> names) {
  std::vector<std::string> all;
  for (const std::string_view name : names)
    all.push_back(fmt::format(R"({{"name":"{}","in":"query","schema":{{"type":"string"}}}})", name));
  return join(all, ",");
}

// kubectl learns here which kind a resource has, which patches it takes, and that the agent checks its
// fields.
std::string path_item(const sched::KindInfo& kind, const std::string& schema) {
  const std::string common =
      fmt::format(R"("responses":{{"200":{{"description":"OK","content":{{"application/json":{{"schema":)"
                  R"({{"$ref":"#/components/schemas/{}"}}}}}}}}}},)"
                  R"("x-kubernetes-group-version-kind":{{"group":"{}","version":"{}","kind":"{}"}})",
                  schema, kind.group(), split(kind.api_version, '/').back(), kind.name);
  std::string operations = fmt::format(R"("get":{{{}}})", common);
  if (is_writable(kind.kind)) {
    std::vector<std::string> types = {fmt::format(R"("{}":{{}})", kApplyPatchType)};
    for (const std::string_view type : names(PatchType{})) types.push_back(fmt::format(R"("{}":{{}})", type));
    operations += fmt::format(R"(,"patch":{{"parameters":[{}],"requestBody":{{"content":{{{}}}}},{}}})",
                              query_parameters({"dryRun", "fieldManager", "fieldValidation", "force"}),
                              join(types, ","), common);
  }
  const auto in_path = [](const char* name) {
    return fmt::format(R"({{"name":"{}","in":"path","required":true,"schema":{{"type":"string"}}}})", name);
  };
  return fmt::format(R"("/{}{}/{}/{{name}}":{{"parameters":[{}{}],{}}})", root_of(kind.api_version),
                     kind.namespaced ? "/namespaces/{namespace}" : "", kind.plural, in_path("name"),
                     kind.namespaced ? "," + in_path("namespace") : "", operations);
}

}  // namespace

std::string openapi_document(std::string_view api_version) {
  std::vector<std::string> paths;
  std::vector<std::string> schemas;
  for (const sched::KindInfo& kind : sched::all_kinds()) {
    if (kind.api_version != api_version) continue;
    const std::string name = fmt::format("{}.{}", split(api_version, '/').back(), kind.name);
    paths.push_back(path_item(kind, name));
    schemas.push_back(fmt::format(R"("{}":{})", name, schema_of(kind.kind)));
  }
  return fmt::format(R"({{"openapi":"3.0.0","info":{{"title":"picket","version":"{}"}},"paths":{{{}}},)"
                     R"("components":{{"schemas":{{{}}}}}}})",
                     PICKET_VERSION, join(paths, ","), join(schemas, ","));
}

}  // namespace picket::agent
