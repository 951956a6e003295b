#include <fmt/core.h>

#include <map>
#include <set>

#include "agent/api/paths.h"
#include "agent/cli/commands.h"
#include "agent/cli/edit.h"
#include "agent/cli/manifests.h"
#include "agent/cli/terminal.h"
#include "agent/cli/words.h"
#include "agent/codec/json_bodies.h"
#include "agent/codec/merge_patch.h"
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

class Applier {
 public:
  Applier(Client& client, const ApplyFlags& flags)
      : client_(client), dry_run_(flags.dry_run), replace_(flags.replace) {}

  // False for a refusal, which it has reported.
  Result<bool> apply(const Manifest& manifest) {
    const sched::Ref ref = sched::ref_of(manifest.object);
    const std::string body = object_body(marked_as_applied(manifest.document, manifest.object));
    const std::string query = dry_run_ ? "?dryRun=All" : "";
    HttpAnswer answer = PICKET_TRY(client_.call("POST", path_of({ref.kind, ref.name_space}) + query, body));
    if (!answer.refusal) return report(sched::ref_of(PICKET_TRY(object_in(answer))), "created");
    if (lacks_only_imagined(ref, *answer.refusal)) return report(ref, "created");

    if (answer.is(Reason::kAlreadyExists)) {
      const sched::Verdict<Patched> outcome = PICKET_TRY(update(manifest));
      if (outcome) return report(ref, outcome->changed() ? "configured" : "unchanged");
      answer.refusal = outcome.error();
      if (replace_ && ref.kind == sched::Kind::kJob && answer.is(Reason::kInvalid)) {
        answer = PICKET_TRY(swap_job(manifest, body));
        if (!answer.refusal) return report(*replaced_.insert(ref).first, "replaced");
      }
    }
    complain(manifest.at(answer.refusal->field, describe(*answer.refusal)));
    return false;
  }

  // A forecast could only try to change such a job in place.
  [[nodiscard]] bool has_replaced(const Manifest& manifest) const {
    return replaced_.contains(sched::ref_of(manifest.object));
  }

 private:
  Result<sched::Verdict<Patched>> update(const Manifest& manifest) {
    const sched::Ref ref = sched::ref_of(manifest.object);
    const std::string query = dry_run_ ? "?fieldValidation=Ignore&dryRun=All" : "?fieldValidation=Ignore";
    auto outcome = patch_current(client_, ref, query, [&](const sched::Object& current) {
      return patch_to_apply(current, manifest.document, manifest.object);
    });
    if (outcome && *outcome && sched::metadata_of((*outcome)->after).deletion_deadline) {
      complain(fmt::format("warning: {} is being deleted; apply it again once it has gone", typed_name(ref)));
    }
    return outcome;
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
    PICKET_TRY(delete_command(client_, {.targets = {ref}, .ignore_not_found = true}));
    return client_.call("POST", jobs, body);
  }

  static Result<sched::Object> object_in(const HttpAnswer& answer) {
    std::vector<sched::Object> objects = PICKET_TRY(read_objects_body(answer.body));
    if (objects.empty()) return fail("the agent's answer has no object in it");
    return std::move(objects.front());
  }

  // Whether it was refused for want of a namespace, a queue or a class that this dry run would have made.
  [[nodiscard]] bool lacks_only_imagined(const sched::Ref& ref, const sched::Refusal& refusal) const {
    if (refusal.reason == Reason::kAlreadyExists || http_status(refusal.reason) >= 500) return false;
    for (const sched::Ref& made : imagined_) {
      if (made.kind == sched::Kind::kNamespace && made.name.text == ref.name_space.text) return true;
      if (made.kind == sched::Kind::kPriorityClass &&
          refusal.message.ends_with(fmt::format("with name {} was found", made.name))) {
        return true;
      }
      if (made.kind == sched::Kind::kQueue && refusal.message.find("queue") != std::string::npos &&
          refusal.message.find(fmt::format("\"{}\"", made.name)) != std::string::npos) {
        return true;
      }
    }
    return false;
  }

  bool report(const sched::Ref& ref, std::string_view outcome) {
    if (dry_run_ && outcome == "created") imagined_.insert(ref);
    print(fmt::format("{} {}{}\n", printable(typed_name(ref)), outcome, dry_run_ ? " (dry run)" : ""));
    return true;
  }

  Client& client_;
  bool dry_run_;
  bool replace_;
  std::set<sched::Ref> imagined_;
  std::set<sched::Ref> replaced_;
};

}  // namespace

Result<int> apply_command(Client& client, const ApplyFlags& flags) {
  const std::vector<Manifest> manifests =
      PICKET_TRY(load_manifests(flags.files, flags.name_space, flags.validation));
  PICKET_TRY(check_distinct(manifests));
  Applier applier(client, flags);
  int status = kExitDone;
  std::vector<sched::Object> rehearsed;
  for (const Manifest& manifest : manifests) {
    for (const Warning& warning : manifest.warnings) client.mute(warning.message);
    if (!PICKET_TRY(applier.apply(manifest))) {
      status = kExitFailed;
    } else if (flags.dry_run && !applier.has_replaced(manifest)) {
      rehearsed.push_back(manifest.object);
    }
    for (const Warning& warning : manifest.warnings) {
      complain(manifest.at(warning.field, "warning: " + warning.message));
    }
  }
  return std::max(status, PICKET_TRY(print_forecast(client, rehearsed)));
}

}  // namespace picket::agent
