#include "agent/cli/objects/apply.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <map>
#include <set>

#include "agent/api/objects/paths.h"
#include "agent/cli/common/arguments.h"
#include "agent/cli/common/commands.h"
#include "agent/cli/common/manifests.h"
#include "agent/cli/common/terminal.h"
#include "agent/cli/objects/delete.h"
#include "agent/cli/objects/edit.h"
#include "agent/cli/status/why.h"
#include "agent/codec/json.h"
#include "agent/codec/json_bodies.h"
#include "agent/codec/server_side_apply.h"
#include "base/text.h"

namespace picket::agent {
namespace {

using sched::Reason;

Result<> check_distinct(const std::vector<Manifest>& manifests) {
  std::map<sched::Ref, const Manifest*> seen;
  for (const Manifest& manifest : manifests) {
    const sched::Ref ref = sched::ref_of(manifest.object);
    if (ref.name.empty()) continue;  // Each gets a generated name.
    const auto [first, fresh] = seen.emplace(ref, &manifest);
    if (fresh) continue;
    return fail(manifest.at(
        "metadata.name", fmt::format("{} is named twice, first at {}:{}", typed_name(ref),
                                     first->second->file, first->second->document.line_of("metadata.name"))));
  }
  return {};
}

// Who makes such an object, if not its user. Made from a file too, a job's pod would run twice.
std::optional<std::string> controller_of(const Manifest& manifest) {
  if (manifest.exported_uid.empty()) return std::nullopt;
  const sched::Object& object = manifest.object;
  const sched::Kind kind = sched::kind_of(object);
  if (kind == sched::Kind::kEvent) return "picket";
  for (const sched::OwnerReference& owner : sched::metadata_of(object).owners) {
    const std::optional<sched::Kind> maker = sched::find_kind(owner.api_version, owner.kind);
    if (owner.controller == true && maker && sched::info(*maker).makes(kind)) {
      return fmt::format("{} {}", owner.kind, owner.name);
    }
  }
  return std::nullopt;
}

// The text at a refusal's field, such as spec.tasks[0].template.spec.priorityClassName. Empty if there is
// none.
std::string text_at_field(const sched::Object& object, std::string_view field) {
  const Json whole = encode_object(object);
  const Json* part = &whole;
  while (!field.empty()) {
    const bool bracketed = field.starts_with('[');
    if (bracketed || field.starts_with('.')) field.remove_prefix(1);
    const std::string key(field.substr(0, field.find_first_of(bracketed ? "]" : ".[")));
    field.remove_prefix(std::min(field.size(), key.size() + (bracketed ? 1 : 0)));
    const std::optional<std::size_t> index = parse_integer<std::size_t>(key);
    if (part->is_array() ? !index || *index >= part->size() : !part->contains(key)) return "";
    part = part->is_array() ? &part->at(*index) : &part->at(key);
  }
  return part->is_string() ? part->get<std::string>() : "";
}

// The queue or the priority class that an object names in that field, if the field names either.
std::optional<sched::Ref> named_in_field(const sched::Object& object, std::string_view field) {
  const bool is_queue =
      field.ends_with(".queue") || field.ends_with(fmt::format("[{}]", sched::kQueueAnnotation));
  if (!is_queue && !field.ends_with(".priorityClassName")) return std::nullopt;
  return sched::Ref{is_queue ? sched::Kind::kQueue : sched::Kind::kPriorityClass,
                    {},
                    sched::ObjectName(text_at_field(object, field))};
}

// A job's generated selector and labels hold its UID, and a job that was made from an export has a new one.
std::string with_own_uid(std::string patch, const Manifest& manifest, const sched::Object& current) {
  if (manifest.exported_uid.empty() || !sched::info(current.kind()).is_job) return patch;
  const std::string was = R"(controller-uid":)" + json_string(manifest.exported_uid.text);
  const std::string is = R"(controller-uid":)" + json_string(current.metadata().uid.text);
  for (std::size_t at = patch.find(was); at != std::string::npos; at = patch.find(was, at + is.size()))
    patch.replace(at, was.size(), is);
  return patch;
}

struct Applied {
  sched::Ref ref;
  std::string outcome;  // "created", "unchanged" and the like.
  std::vector<Warning> warnings;
};

class Applier {
 public:
  Applier(Client& client, bool dry_run, bool replace)
      : client_(client), dry_run_(dry_run), replace_(replace) {}

  Result<sched::Verdict<Applied>> apply(const Manifest& manifest) {
    const sched::Ref ref = sched::ref_of(manifest.object);
    if (const std::optional<std::string> maker = controller_of(manifest)) {
      const bool exists = ref.kind != sched::Kind::kEvent &&
                          !PICKET_TRY(client_.call("GET", path_of(ref))).is(Reason::kNotFound);
      if (exists) return update(manifest);
      return done(ref, fmt::format("skipped (made by {})", *maker));
    }
    const std::string body = object_body(
        Configuration(manifest.document.json(), manifest.object).to_create(sched::ManagerName(kOwnManager)));
    const std::string query = dry_run_ ? "?dryRun=All" : "";
    const HttpAnswer answer =
        PICKET_TRY(client_.call("POST", path_of({ref.kind, ref.name_space}) + query, body));
    if (!answer.refusal) return created(manifest, sched::ref_of(PICKET_TRY(answer.object())));
    if (needs_dry_run_object(manifest.object, *answer.refusal)) return created(manifest, ref);
    if (!answer.is(Reason::kAlreadyExists)) return refused(*answer.refusal);

    sched::Verdict<Applied> updated = PICKET_TRY(update(manifest));
    if (updated || !replace_ || !sched::info(ref.kind).is_job || updated.error().reason != Reason::kInvalid)
      return updated;
    const HttpAnswer swapped = PICKET_TRY(swap_job(manifest, body));
    if (swapped.refusal) return refused(*swapped.refusal);
    replaced_.insert(ref);
    return done(ref, "replaced");
  }

  // A forecast could only try to change such a job in place.
  [[nodiscard]] bool has_replaced(const Manifest& manifest) const {
    return replaced_.contains(sched::ref_of(manifest.object));
  }

 private:
  static sched::Verdict<Applied> done(const sched::Ref& ref, std::string outcome) {
    return Applied{ref, std::move(outcome), {}};
  }

  static sched::Verdict<Applied> refused(const sched::Refusal& refusal) { return fail(refusal); }

  sched::Verdict<Applied> created(const Manifest& manifest, const sched::Ref& ref) {
    if (dry_run_) created_in_dry_run_.insert(ref);
    Applied applied{ref, "created", {}};
    // Nothing says whether its user chose the node, or the scheduler did.
    const auto* pod = object_cast<sched::Pod>(&manifest.object);
    if (!manifest.exported_uid.empty() && pod != nullptr && !pod->spec.node.empty()) {
      applied.warnings.push_back(
          {"spec.nodeName",
           fmt::format("spec.nodeName ties the pod to {}; without it, any node may do", pod->spec.node)});
    }
    return applied;
  }

  Result<sched::Verdict<Applied>> update(const Manifest& manifest) {
    const sched::Ref ref = sched::ref_of(manifest.object);
    const std::string query = fmt::format("?fieldManager={}&force=true&fieldValidation=Ignore{}", kOwnManager,
                                          dry_run_ ? "&dryRun=All" : "");
    const Configuration stated(manifest.document.json(), manifest.object);
    const auto patch = [&](const sched::Object& current) {
      return with_own_uid(stated.body_at(current.metadata().revision), manifest, current);
    };
    const sched::Verdict<Patched> outcome =
        PICKET_TRY(patch_current(client_, ref, query, patch, kApplyPatchType));
    if (!outcome) return refused(outcome.error());
    sched::Verdict<Applied> applied = done(ref, outcome->changed() ? "configured" : "unchanged");
    if (sched::metadata_of(outcome->after).deletion_deadline) {
      applied->warnings.push_back(
          {"metadata.name",
           fmt::format("{} is being deleted; apply it again once it has gone", typed_name(ref))});
    }
    return applied;
  }

  // The new job is tried under another name first, so that a bad manifest does not cost the old one.
  Result<HttpAnswer> swap_job(const Manifest& manifest, const std::string& body) {
    const sched::Ref ref = sched::ref_of(manifest.object);
    const std::string jobs = path_of({ref.kind, ref.name_space});
    sched::Object trial = manifest.object;
    sched::metadata_of(trial).name = {};
    sched::metadata_of(trial).generate_name = ref.name.text.substr(0, 1);
    HttpAnswer tried = PICKET_TRY(client_.call("POST", jobs + "?dryRun=All", object_body(trial)));
    if (tried.refusal || dry_run_) return tried;
    // It waits for the old pods to stop or stick, so that the two jobs do not overlap.
    PICKET_TRY(delete_command(client_, {.targets = {ObjectTarget::of(ref)}, .ignore_not_found = true}));
    return client_.call("POST", jobs, body);
  }

  // Whether the refusal is for want of a namespace, a queue or a class that this dry run would have created.
  [[nodiscard]] bool needs_dry_run_object(const sched::Object& object, const sched::Refusal& refusal) const {
    if (refusal.reason == Reason::kAlreadyExists || http_status(refusal.reason) >= 500) return false;
    const sched::ObjectName name_space(sched::metadata_of(object).name_space.text);
    const std::optional<sched::Ref> named = named_in_field(object, refusal.field);
    return created_in_dry_run_.contains({sched::Kind::kNamespace, {}, name_space}) ||
           (named && created_in_dry_run_.contains(*named));
  }

  Client& client_;
  bool dry_run_;
  bool replace_;
  std::set<sched::Ref> created_in_dry_run_;
  std::set<sched::Ref> replaced_;
};

// Some documents only the agent can call invalid, such as one that names no queue of this mesh or changes
// what is immutable. One forecast finds the suspects, where a dry run of each would copy the cluster each
// time.
Result<> check_with_agent(Client& client, const std::vector<Manifest>& manifests, bool replace) {
  std::vector<sched::Object> objects;
  std::multimap<sched::Ref, const Manifest*> by_ref;  // Those that get generated names share one.
  for (const Manifest& manifest : manifests) {
    if (controller_of(manifest)) continue;
    objects.push_back(manifest.object);
    by_ref.emplace(sched::ref_of(manifest.object), &manifest);
  }
  if (objects.size() < 2) return {};
  const HttpAnswer answer = PICKET_TRY(client.call("POST", "/forecast", manifests_body(objects)));
  if (answer.refusal) return {};  // Each object will get its own answer.

  const sched::DryRunResult forecast = PICKET_TRY(read_forecast_body(answer.body));
  for (const sched::RefusedObject& refusal : forecast.refusals) {
    if (refusal.reason != Reason::kInvalid) continue;
    const auto [first, last] = by_ref.equal_range({refusal.kind, refusal.name_space, refusal.name});
    for (auto each = first; each != last; ++each) {
      // A forecast replaces an object whole, and apply only patches it. NotFound is of a namespace yet to be
      // made.
      const sched::Verdict<Applied> tried =
          PICKET_TRY(Applier(client, /*dry_run=*/true, replace).apply(*each->second));
      if (tried || (tried.error().reason != Reason::kInvalid && tried.error().reason != Reason::kNotFound))
        continue;
      return fail(each->second->at(refusal.field, refusal.message + "; nothing was applied"));
    }
  }
  return {};
}

}  // namespace

Result<int> apply_command(Client& client, const ApplyFlags& flags) {
  const std::vector<Manifest> manifests =
      PICKET_TRY(load_manifests(flags.files, flags.name_space, flags.validation));
  PICKET_TRY(check_distinct(manifests));
  for (const Manifest& manifest : manifests) {
    for (const Warning& warning : manifest.warnings) client.mute(warning.message);
  }
  if (!flags.dry_run) PICKET_TRY(check_with_agent(client, manifests, flags.replace));

  Applier applier(client, flags.dry_run, flags.replace);
  int status = kExitDone;
  std::vector<sched::Object> to_forecast;
  for (const Manifest& manifest : manifests) {
    const sched::Verdict<Applied> applied = PICKET_TRY(applier.apply(manifest));
    if (applied) {
      print(printable(fmt::format("{} {}", typed_name(applied->ref), applied->outcome)) +
            (flags.dry_run ? " (dry run)\n" : "\n"));
      for (const Warning& warning : applied->warnings) manifest.show(warning);
      if (flags.dry_run && !controller_of(manifest) && !applier.has_replaced(manifest))
        to_forecast.push_back(manifest.object);
    } else {
      print_error(manifest.at(applied.error().field, describe(applied.error())));
      status = kExitFailed;
    }
    for (const Warning& warning : manifest.warnings) manifest.show(warning);
  }
  return std::max(status, PICKET_TRY(print_forecast(client, to_forecast)));
}

}  // namespace picket::agent
