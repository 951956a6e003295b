#include "agent/api/objects/request_body.h"

#include <nlohmann/json.hpp>

#include "agent/codec/kubernetes_protobuf.h"

namespace picket::agent {
namespace {

using sched::Reason;
using sched::refuse;
using sched::Verdict;

std::string_view content_type_of(const HttpRequest& request) {
  const auto header = request.headers.find("content-type");
  if (header == request.headers.end()) return "application/json";
  return trim(std::string_view(header->second).substr(0, header->second.find(';')));
}

bool is_protobuf(const HttpRequest& request) {
  return content_type_of(request) == kProtobufType && !request.body.empty();
}

// Fills in the name and the namespace that the path gives, where the body leaves them out.
Verdict<> place(sched::Object& object, const sched::Ref& ref) {
  if (sched::kind_of(object) != ref.kind) {
    return refuse(Reason::kBadRequest,
                  fmt::format("a {} does not belong among the {}", name_of(sched::kind_of(object)),
                              sched::info(ref.kind).plural),
                  "kind");
  }
  sched::Metadata& metadata = sched::metadata_of(object);
  if (metadata.name_space.empty() || ref.name_space.empty()) metadata.name_space = ref.name_space;
  if (metadata.name.empty()) metadata.name = ref.name;
  const auto mismatch = [](const char* field, const auto& in_body, const auto& in_path) {
    return refuse(Reason::kBadRequest,
                  fmt::format(R"({} is "{}", but the path says "{}")", field, in_body, in_path), field);
  };
  if (metadata.name_space != ref.name_space) {
    return mismatch("metadata.namespace", metadata.name_space, ref.name_space);
  }
  if (!ref.name.empty() && metadata.name != ref.name)
    return mismatch("metadata.name", metadata.name, ref.name);
  return {};
}

Deletion delete_options_in(Parameters& query, sched::Kind kind) {
  Deletion deletion;
  sched::DeleteOptions& options = deletion.options;
  if (const auto grace = query.count<std::int32_t>("gracePeriodSeconds")) options.grace.emplace(*grace);
  options.only_if_uid = sched::Uid(query.text("uid"));
  options.only_if_revision = sched::Revision(query.count<std::uint64_t>("resourceVersion").value_or(0));
  const std::string policy = query.one_of("propagationPolicy", {"Background", "Foreground", "Orphan"});
  const bool orphans = query.flag("orphanDependents") || policy == "Orphan";
  // They differ only for a kind that has dependents.
  if (sched::info(kind).owns == sched::Kind::kNone) return deletion;
  options.orphan = orphans;
  deletion.foreground = policy == "Foreground";
  return deletion;
}

}  // namespace

Verdict<std::string> json_sent(const HttpRequest& request) {
  if (is_protobuf(request)) return protobuf_as_json(request.body, request.method == "POST");
  if (request.body.empty() || PICKET_TRY(body_syntax(request)) == Syntax::kJson) return request.body;
  return refuse(Reason::kUnsupportedMediaType, "this body must be JSON");
}

bool is_apply(const HttpRequest& request) {
  return content_type_of(request).starts_with("application/apply-patch+");
}

sched::ManagerName manager_of(const HttpRequest& request, Parameters& query) {
  constexpr std::size_t kLengthMax = 128;
  std::string name = query.text("fieldManager");
  if (const auto agent = request.headers.find("user-agent"); name.empty() && agent != request.headers.end())
    name = agent->second.substr(0, agent->second.find('/'));
  return sched::ManagerName(name.empty() ? "unknown" : printable(name.substr(0, kLengthMax)));
}

Verdict<Syntax> body_syntax(const HttpRequest& request) {
  const std::string_view type = content_type_of(request);
  // The second is what `curl -d` sends unless it is told otherwise.
  if (type == "application/json" || type == "application/x-www-form-urlencoded") return Syntax::kJson;
  if (type == "application/yaml") return Syntax::kYaml;
  if (is_apply(request)) return request.body.starts_with("{\"") ? Syntax::kJson : Syntax::kYaml;
  return refuse(Reason::kUnsupportedMediaType,
                fmt::format("a body is application/json or application/yaml, not {}", type));
}

Verdict<PatchType> patch_type_of(const HttpRequest& request) {
  const std::string_view type = content_type_of(request);
  if (const std::optional<PatchType> known = named<PatchType>(type)) return *known;
  constexpr auto kAll = names(PatchType{});
  return refuse(Reason::kUnsupportedMediaType,
                fmt::format("a patch needs Content-Type: {} or {}", join({kAll.begin(), kAll.end()}, " or "),
                            kApplyPatchType));
}

Verdict<Decoded> object_sent(const HttpRequest& request, const sched::Ref& ref, Validation validation) {
  Decoded decoded = PICKET_TRY(
      is_protobuf(request)
          ? read_manifest_body(PICKET_TRY(json_sent(request)), Syntax::kJson, validation, ref.kind)
          : read_manifest_body(request.body, PICKET_TRY(body_syntax(request)), validation, ref.kind));
  PICKET_TRY(place(decoded.object, ref));
  return decoded;
}

Verdict<ApplyBody> configuration_sent(const HttpRequest& request, const sched::Ref& ref,
                                      Validation validation) {
  Verdict<Json> json = read_manifest_json(request.body, PICKET_TRY(body_syntax(request)), ref.kind);
  if (!json) return fail(json.error());
  Decoded decoded = PICKET_TRY(decode_manifest(*json, validation));
  PICKET_TRY(place(decoded.object, ref));
  return ApplyBody{Configuration(std::move(*json), std::move(decoded.object)), std::move(decoded.warnings)};
}

Verdict<Deletion> deletion_sent(const HttpRequest& request, const sched::Ref& ref, Parameters& query) {
  query.override_with(PICKET_TRY(read_delete_body(PICKET_TRY(json_sent(request)))));
  return delete_options_in(query, ref.kind);
}

Verdict<sched::DeleteOptions> eviction_sent(const HttpRequest& request, const sched::Ref& ref,
                                            Parameters& query) {
  query.override_with(PICKET_TRY(read_eviction_body(PICKET_TRY(json_sent(request)), ref)));
  sched::DeleteOptions options = delete_options_in(query, ref.kind).options;
  options.evict = true;
  return options;
}

}  // namespace picket::agent
