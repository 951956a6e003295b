// Manifests, from text through validation to each form that an object takes, and patches to them.
#include <nlohmann/json.hpp>

#include "agent/codec/json_bodies.h"
#include "agent/codec/kubernetes_protobuf.h"
#include "agent/codec/merge_patch.h"
#include "agent/codec/server_side_apply.h"
#include "agent/codec/yaml.h"
#include "agent/protocol/frames.h"
#include "base/check.h"
#include "base/wire_fields.h"
#include "sched/validation/validate.h"
#include "tests/fuzz/targets/targets.h"

namespace picket::fuzz {
namespace {

using agent::Json;
using agent::Syntax;
using agent::Validation;
using sched::Object;

// Stops at a refusal, with its message.
template <class T>
T accepted(sched::Verdict<T> verdict) {
  if (!verdict) detail::check_failed(("no refusal: " + verdict.error().message).c_str(), __FILE__, __LINE__);
  return detail::value_of(verdict);
}

Object normalized(Object object) {
  accepted(sched::normalize(object));
  return object;
}

Object sent_to_leader(const Object& object) {
  const agent::ToLeader sent{.body = agent::ForwardedRequest{.request = agent::Create{object}}};
  const agent::Frame received = agent::decode_frame(agent::encode_frame(sent)).value();
  return std::get<agent::Create>(
             std::get<agent::ForwardedRequest>(std::get<agent::ToLeader>(received).body).request)
      .object;
}

// Whatever is let in can be stored, shown, and applied again as it was shown.
bool check_object(Object& object) {
  if (const sched::Verdict<> verdict = sched::normalize(object); !verdict) {
    PICKET_CHECK(!verdict.error().field.empty());
    return false;
  }
  PICKET_CHECK(normalized(object) == object);
  PICKET_CHECK(sent_to_leader(object) == object);
  const Json shown = accepted(agent::parse_json(agent::object_body(object)));
  PICKET_CHECK(accepted(agent::decode_object(shown)) == object);
  PICKET_CHECK(accepted(agent::decode_manifest(shown, Validation::kStrict)).object == object);
  return true;
}

bool reads_as_document(std::string_view text, const Json& json) {
  if (text.size() > agent::kMaxDocumentBytes) return true;
  const auto documents = agent::parse_yaml(text);
  return documents && documents->size() == 1 && documents->front().json() == json;
}

bool check_document(const agent::YamlDocument& document) {
  const Json json = document.json();
  if (json.is_object()) {
    PICKET_CHECK(reads_as_document(agent::print_yaml(json), json));
    PICKET_CHECK(reads_as_document(agent::print_json(json), json));
  }
  sched::Verdict<agent::Decoded> decoded = document.decode(Validation::kWarn);
  if (!decoded) {
    PICKET_CHECK(document.line_of(decoded.error().field));
    return false;
  }
  const Object written = decoded->object;
  if (!check_object(decoded->object)) return false;

  // A second `picket apply` of one file changes nothing.
  const agent::Configuration stated(json, written);
  const sched::ManagerName manager(agent::kOwnManager);
  Object stored = stated.to_create(manager);
  if (!sched::normalize(stored)) return false;
  Object again = accepted(stated.applied_to(stored, manager, /*force=*/false));
  again.metadata().annotations.erase(agent::kAppliedAnnotation);
  again = normalized(std::move(again));
  again.metadata().created_at = stored.metadata().created_at;
  again.metadata().deletion_deadline = stored.metadata().deletion_deadline;
  again.metadata().deletion_grace = stored.metadata().deletion_grace;
  again.metadata().generation = stored.metadata().generation;
  sched::copy_status(stored, again);
  PICKET_CHECK(again == stored);
  return true;
}

bool check_yaml(std::string_view text) {
  const auto documents = agent::parse_yaml(text);
  if (!documents) {
    PICKET_CHECK(documents.error().line && !documents.error().message.empty());
    return false;
  }
  bool valid = true;
  for (const agent::YamlDocument& document : *documents) valid = check_document(document) && valid;
  return valid;
}

bool check_json(std::string_view text) {
  const sched::Verdict<Json> json = agent::parse_json(text);
  if (!json) return false;
  PICKET_CHECK(accepted(agent::parse_json(agent::print_json(*json))) == *json);
  std::ignore = agent::read_delete_body(text);
  std::ignore = agent::decode_object(*json);

  sched::Verdict<agent::Decoded> lenient = agent::decode_manifest(*json, Validation::kWarn);
  const sched::Verdict<agent::Decoded> strict = agent::decode_manifest(*json, Validation::kStrict);
  if (strict) PICKET_CHECK(lenient && lenient->object == strict->object);
  return lenient && check_object(lenient->object);
}

const std::vector<Object>& sample_objects() {
  static const std::vector<Object> objects = [] {
    std::vector<Object> all;
    for (const std::string& manifest : sample_manifests()) {
      PICKET_CHECK(
          agent::read_manifests_body(manifest, Syntax::kYaml, [&](Object object) -> sched::Verdict<> {
            all.push_back(normalized(std::move(object)));
            return {};
          }));
    }
    return all;
  }();
  return objects;
}

Inputs json_seeds() {
  Inputs seeds;
  for (const Object& object : sample_objects()) seeds.push_back(agent::object_body(object));
  return seeds;
}

std::optional<sched::Kind> kind_named(std::string_view word) {
  for (const sched::KindInfo& each : sched::all_kinds()) {
    if (word == each.name || word == each.qualified(each.name)) return each.kind;
  }
  return std::nullopt;
}

// A kind's name on one line, and then the patch.
bool check_patch(std::string_view input) {
  const std::size_t line_end = input.find('\n');
  const std::optional<sched::Kind> kind = kind_named(input.substr(0, line_end));
  if (!kind || line_end == input.npos) return false;
  const std::string_view typed = input.substr(line_end + 1);
  // The API is sent JSON, in which numbers stay numbers. The command line takes YAML too.
  const std::string patch =
      agent::parse_json(typed) ? std::string(typed) : agent::parse_patch(typed).value_or(std::string(typed));
  std::ignore = agent::check_patch(patch, *kind, Validation::kStrict);

  const Object& before = sample_of(*kind);
  bool taken = false;
  for (const agent::PatchType type : {agent::PatchType::kStrategic, agent::PatchType::kJson}) {
    std::ignore = agent::check_patch(patch, *kind, Validation::kStrict, type);
    sched::Verdict<agent::Decoded> other = agent::patched(before, patch, type, Validation::kWarn);
    taken = (other && check_object(other->object)) || taken;
  }
  sched::Verdict<Object> after = agent::patched(before, patch);
  if (!after) return taken;
  PICKET_CHECK(sched::ref_of(*after) == sched::ref_of(before));
  PICKET_CHECK(accepted(agent::patched(*after, patch)) == *after);
  if (!check_object(*after)) return taken;
  // A map is removed key by key, which leaves an empty node affinity. No command changes a pod's.
  if (kind == sched::Kind::kPod) return true;
  sched::metadata_of(*after).revision = sched::metadata_of(before).revision;
  PICKET_CHECK(normalized(accepted(agent::patched(before, agent::patch_between(before, *after)))) == *after);
  return true;
}

Inputs patch_seeds() {
  Inputs seeds = {"Queue\n{\"spec\": {\"weight\": 2, \"capability\": {\"memory\": null}}}",
                  "Node\nspec: {unschedulable: true, taints: [{key: a, effect: NoSchedule}]}",
                  "Job\n{\"metadata\": {\"labels\": {\"a\": \"b\"}}, \"spec\": {\"suspend\": true}}",
                  "Pod\n{\"spec\": {\"affinity\": null}}"};
  seeds.push_back(std::string("Job\n") + R"({"spec": {"$setElementOrder/tasks": [{"name": "a"}]},
      "metadata": {"$retainKeys": ["name", "namespace"], "$deleteFromPrimitiveList/finalizers": ["a"],
                   "ownerReferences": [{"$patch": "replace"}, {"$patch": "delete", "uid": "u"}]}})");
  seeds.push_back(std::string("Queue\n") + R"([{"op": "add", "path": "/metadata/labels", "value": {"a": "b"}},
      {"op": "copy", "from": "/metadata/labels/a", "path": "/metadata/labels/c~1d"},
      {"op": "move", "from": "/metadata/labels", "path": "/metadata/annotations"},
      {"op": "test", "path": "/kind", "value": "Queue"}, {"op": "remove", "path": "/metadata/annotations/a"}])");
  for (const sched::KindInfo& each : sched::all_kinds())
    seeds.push_back(
        fmt::format("{}\n{}", each.qualified(each.name), agent::object_body(sample_of(each.kind))));
  return seeds;
}

bool check_protobuf(std::string_view body) {
  const sched::Verdict<std::string> text = agent::protobuf_as_json(body);
  if (text) PICKET_CHECK(accepted(agent::parse_json(*text)).is_object());
  return text && check_json(*text);
}

Inputs protobuf_seeds() {
  const auto field = [](int number, const std::string& bytes) {
    std::string message;
    wire::append_bytes(message, number, bytes);
    return message;
  };
  const auto body = [&](const std::string& kind, const std::string& rest) {
    return std::string("k8s\0", 4) + field(1, field(1, kind == "Job" ? "batch/v1" : "v1") + field(2, kind)) +
           field(2, field(1, field(1, "a")) + rest);
  };
  const std::string probe = field(1, field(3, field(1, "\x08\x01" + field(3, "http"))));
  const std::string pod = field(2, field(1, "main") + field(2, "a") + field(3, "date") +
                                       field(6, field(1, "http") + "\x18\x50") + field(10, probe)) +
                          field(3, "Never");
  return {body("Namespace", ""), body("Job", field(2, field(6, field(2, pod)))),
          body("Secret", field(2, field(1, "key") + field(2, "\xff"))),
          body("ResourceQuota",
               field(2, field(1, field(1, "cpu") + field(2, field(1, "2"))) + field(2, "Terminating")))};
}

}  // namespace

const Object& sample_of(sched::Kind kind) {
  const auto found = std::ranges::find(sample_objects(), kind, sched::kind_of);
  PICKET_CHECK(found != sample_objects().end());
  return *found;
}

const Target kYaml{"yaml", check_yaml, sample_manifests};
const Target kJson{"json", check_json, json_seeds};
const Target kPatch{"patch", check_patch, patch_seeds};
const Target kProtobuf{"protobuf", check_protobuf, protobuf_seeds};

}  // namespace picket::fuzz
