#include "agent/codec/server_side_apply.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/codec/field_tree.h"
#include "agent/codec/patch_forms.h"
#include "base/text.h"

namespace picket::agent {
namespace {

using sched::ManagedFields;
using sched::ManagerOperation;

constexpr std::ptrdiff_t kUpdatersMax = 10;  // As in Kubernetes.

// Only what a caller can set.
Json settings_of(Json json, sched::Kind kind) {
  json.erase("apiVersion");
  json.erase("kind");
  if (const auto status = json.find("status"); status != json.end()) {
    // A queue's state is the one part of a status that a caller sets.
    const Json state =
        sched::info(kind).status_is_input && status->contains("state") ? status->at("state") : Json();
    state.is_null() ? void(json.erase("status")) : void(*status = object_of({{"state", state}}));
  }
  KeyedMembers metadata = keyed(std::move(json["metadata"]));
  std::erase_if(metadata, [](const auto& member) {
    return member.first != "labels" && member.first != "annotations" && member.first != "ownerReferences";
  });
  metadata.empty() ? void(json.erase("metadata")) : void(json["metadata"] = unkeyed(std::move(metadata)));
  return json;
}

FieldTree settings_tree(const sched::Object& object) {
  return FieldTree(settings_of(encode_object(object), object.kind()));
}

Json with_identity(Json settings, const sched::Object& object) {
  settings["apiVersion"] = sched::info(object.kind()).api_version;
  settings["kind"] = name_of(object.kind());
  settings["metadata"]["name"] = object.metadata().name.text;
  settings["metadata"]["namespace"] = object.metadata().name_space.text;
  return settings;
}

ManagedFields& entry_of(std::vector<ManagedFields>& all, sched::Kind kind, const sched::ManagerName& manager,
                        ManagerOperation operation) {
  const auto found = std::ranges::find_if(
      all, [&](const ManagedFields& each) { return each.manager == manager && each.operation == operation; });
  if (found != all.end()) return *found;
  return all.emplace_back(
      ManagedFields{manager, operation, std::string(sched::info(kind).api_version), "FieldsV1"});
}

// An entry with no text is being rewritten, and keeps its place.
void take_from_all(std::vector<ManagedFields>& all, const FieldSet& fields) {
  for (ManagedFields& each : all) {
    if (each.owned.empty()) continue;
    FieldSet owned = FieldSet::parse(each.owned);
    owned.remove(fields);
    each.owned = owned.text();
  }
  std::erase_if(all, [](const ManagedFields& each) { return each.owned == FieldSet().text(); });
}

// The same maps, with true for every other value.
Json outline_of(Json settings) {
  if (!settings.is_object()) return true;
  for (auto& [key, value] : settings.get_ref<Json::object_t&>()) value = outline_of(std::move(value));
  return settings;
}

// What the manager set before it applied on the server's side, as the annotation of its client has it.
FieldSet fields_inherited_by(const sched::ManagerName& manager, const sched::Object& current,
                             const FieldTree& live) {
  const sched::Metadata& metadata = current.metadata();
  const char* const key = manager.text == kOwnManager ? kAppliedAnnotation : kLastAppliedAnnotation;
  const auto noted = metadata.annotations.find(key);
  const auto is_own = [&](const ManagedFields& each) {
    return each.manager == manager && each.operation == ManagerOperation::kApply;
  };
  if (noted == metadata.annotations.end()) return {};
  const Json json = parse_json(noted->second).value_or(Json());
  if (!json.is_object()) return {};
  if (manager.text == kOwnManager) return live.beneath(json);
  if (manager.text != "kubectl" || std::ranges::any_of(metadata.managed, is_own)) return {};
  sched::Verdict<Decoded> last = decode_manifest(json, Validation::kIgnore);
  if (!last) return {};
  const sched::Object noted_object = Configuration(json, std::move(last->object)).to_create(manager);
  FieldSet fields = FieldSet::parse(noted_object.metadata().managed.front().owned);
  fields.children["f:metadata"].children["f:annotations"].put(fmt::format("f:{}", key), {.member = true});
  return fields;
}

// kubectl and Helm show the message as it is.
sched::Verdict<> check_no_conflict(const std::vector<ManagedFields>& others, const FieldSet& changed) {
  std::vector<std::string> conflicts;
  for (const ManagedFields& other : others) {
    for (const std::string& path : FieldSet::parse(other.owned).shared_with(changed).paths())
      conflicts.push_back(fmt::format(R"(conflict with "{}": {})", other.manager, path));
  }
  if (conflicts.empty()) return {};
  return sched::refuse(sched::Reason::kConflict,
                       fmt::format("Apply failed with {} conflict{}: {}", conflicts.size(),
                                   conflicts.size() > 1 ? "s" : "", join(conflicts, "; ")));
}

}  // namespace

Configuration::Configuration(Json written, sched::Object object) : object_(std::move(object)) {
  object_.metadata().annotations.erase(kAppliedAnnotation);
  object_.metadata().managed.clear();
  FieldTree stated = settings_tree(object_);
  // It is stored under `data`, which is where a later apply must remove it.
  if (auto* secret = object_cast<sched::Secret>(&object_);
      secret != nullptr && !secret->string_data.empty()) {
    sched::Secret stored = *secret;
    for (const auto& [key, text] : std::exchange(stored.string_data, {}))
      stored.data[key] = sched::Blob(text);
    written["data"] = encode_object(stored)["data"];
    stated = settings_tree(stored);
  }
  stated.keep_written(settings_of(std::move(written), object_.kind()));
  stated_ = std::make_shared<const FieldTree>(std::move(stated));
}

std::string Configuration::body_at(sched::Revision revision) const {
  Json body = with_identity(stated_->json(), object_);
  body["metadata"]["resourceVersion"] = std::to_string(revision.value);
  return print_json(body);
}

sched::Object Configuration::to_create(const sched::ManagerName& manager) const {
  sched::Object object = object_;
  entry_of(object.metadata().managed, object.kind(), manager, ManagerOperation::kApply).owned =
      stated_->stated().text();
  return object;
}

sched::Verdict<sched::Object> Configuration::applied_to(const sched::Object& current,
                                                        const sched::ManagerName& manager, bool force) const {
  const FieldTree live = settings_tree(current);
  std::vector<ManagedFields> managers = current.metadata().managed;
  const FieldSet lists = manager.text == kOwnManager ? live.lists_shared_with(*stated_) : FieldSet();
  const FieldSet inherited = fields_inherited_by(manager, current, live);
  if (managers.empty() && inherited.empty() && manager.text != kOwnManager) {
    entry_of(managers, current.kind(), sched::ManagerName("before-first-apply"), ManagerOperation::kUpdate)
        .owned = live.stated().text();
  }
  FieldSet dropped = FieldSet::parse(
      std::exchange(entry_of(managers, current.kind(), manager, ManagerOperation::kApply).owned, {}));
  dropped.add(lists);
  dropped.add(inherited);
  FieldSet kept = stated_->stated();
  for (const ManagedFields& other : managers) {
    FieldSet owned = FieldSet::parse(other.owned);
    if (other.operation == ManagerOperation::kUpdate) owned.remove(lists);
    kept.add(owned);
  }

  FieldTree wanted = live;
  wanted.remove(dropped, kept);
  wanted.merge(*stated_);
  if (!force) PICKET_TRY(check_no_conflict(managers, wanted.differing_from(live)));
  take_from_all(managers, live.differing_from(wanted));
  entry_of(managers, current.kind(), manager, ManagerOperation::kApply).owned = stated_->stated().text();

  sched::Object result =
      PICKET_TRY(decode_patched(current, with_identity(wanted.json(), current), Validation::kIgnore)).object;
  sched::Metadata& metadata = result.metadata();
  metadata.managed = std::move(managers);
  // A leader of format 1 stores this and not the managers. Any other drops it.
  if (manager.text == kOwnManager)
    metadata.annotations[kAppliedAnnotation] = print_json(outline_of(stated_->json()));
  metadata.generate_name = current.metadata().generate_name;
  metadata.uid = object_.metadata().uid.empty() ? current.metadata().uid : object_.metadata().uid;
  metadata.revision = object_.metadata().revision ? object_.metadata().revision : current.metadata().revision;
  return result;
}

std::vector<ManagedFields> managers_after_update(const sched::Object& before, const sched::Object& after,
                                                 const sched::ManagerName& manager) {
  const FieldTree was = settings_tree(before);
  const FieldTree is = settings_tree(after);
  std::vector<ManagedFields> managers = after.metadata().managed;
  take_from_all(managers, was.differing_from(is));
  FieldSet taken = is.differing_from(was);
  if (taken.empty()) return managers;
  ManagedFields& own = entry_of(managers, after.kind(), manager, ManagerOperation::kUpdate);
  taken.add(FieldSet::parse(own.owned));
  own.owned = taken.text();
  if (std::ranges::count(managers, ManagerOperation::kUpdate, &ManagedFields::operation) > kUpdatersMax)
    managers.erase(std::ranges::find(managers, ManagerOperation::kUpdate, &ManagedFields::operation));
  return managers;
}

}  // namespace picket::agent
