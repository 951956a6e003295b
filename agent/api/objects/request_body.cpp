#include "agent/api/objects/request_body.h"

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

Verdict<Decoded> decode_body(const HttpRequest& request, Validation validation) {
  if (is_protobuf(request))
    return read_manifest_body(PICKET_TRY(protobuf_as_json(request.body)), Syntax::kJson, validation);
  return read_manifest_body(request.body, PICKET_TRY(body_syntax(request)), validation);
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

Verdict<sched::DeleteOptions> delete_options_in(Parameters& query, sched::Kind kind) {
  sched::DeleteOptions options;
  if (const auto grace = query.count<std::int32_t>("gracePeriodSeconds")) options.grace.emplace(*grace);
  options.only_if_uid = sched::Uid(query.text("uid"));
  options.only_if_revision = sched::Revision(query.count<std::uint64_t>("resourceVersion").value_or(0));
  // They differ only for a kind that has dependents.
  const std::string policy = query.one_of("propagationPolicy", {"Background", "Foreground", "Orphan"});
  const sched::Kind owned = sched::info(kind).owns;
  if (owned == sched::Kind::kNone || policy.empty() || policy == "Background") return options;
  return refuse(Reason::kBadRequest,
                fmt::format("propagationPolicy={} is not supported for a {}: it goes at once and its {} "
                            "follow, which is Background",
                            policy, name_of(kind), sched::info(owned).plural),
                "propagationPolicy");
}

Verdict<> check_is_json(const HttpRequest& request) {
  if (PICKET_TRY(body_syntax(request)) == Syntax::kJson) return {};
  return sched::refuse(sched::Reason::kUnsupportedMediaType, "this body must be JSON");
}

}  // namespace

Verdict<Syntax> body_syntax(const HttpRequest& request) {
  const std::string_view type = content_type_of(request);
  // The second is what `curl -d` sends unless it is told otherwise.
  if (type == "application/json" || type == "application/x-www-form-urlencoded") return Syntax::kJson;
  if (type == "application/yaml") return Syntax::kYaml;
  return refuse(Reason::kUnsupportedMediaType,
                fmt::format("a body is application/json or application/yaml, not {}", type));
}

Verdict<PatchType> patch_type_of(const HttpRequest& request) {
  const std::string_view type = content_type_of(request);
  if (const std::optional<PatchType> known = named<PatchType>(type)) return *known;
  if (type.starts_with("application/apply-patch")) {
    return refuse(Reason::kUnsupportedMediaType,
                  "picket has no server-side apply, since it does not record who set each field: apply "
                  "without --server-side");
  }
  constexpr auto kAll = names(PatchType{});
  return refuse(Reason::kUnsupportedMediaType,
                "a patch needs Content-Type: " + join({kAll.begin(), kAll.end()}, " or "));
}

Verdict<Decoded> object_sent(const HttpRequest& request, const sched::Ref& ref, Validation validation) {
  Decoded decoded = PICKET_TRY(decode_body(request, validation));
  PICKET_TRY(place(decoded.object, ref));
  return decoded;
}

Verdict<sched::DeleteOptions> deletion_sent(const HttpRequest& request, const sched::Ref& ref,
                                            Parameters& query) {
  std::string body = request.body;
  if (is_protobuf(request)) {
    body = PICKET_TRY(protobuf_as_json(body));
  } else if (!body.empty()) {
    PICKET_TRY(check_is_json(request));
  }
  query.override_with(PICKET_TRY(read_delete_body(body)));
  return delete_options_in(query, ref.kind);
}

Verdict<sched::DeleteOptions> eviction_sent(const HttpRequest& request, const sched::Ref& ref,
                                            Parameters& query) {
  PICKET_TRY(check_is_json(request));
  query.override_with(PICKET_TRY(read_eviction_body(request.body, ref)));
  sched::DeleteOptions options = PICKET_TRY(delete_options_in(query, ref.kind));
  options.evict = true;
  return options;
}

}  // namespace picket::agent
