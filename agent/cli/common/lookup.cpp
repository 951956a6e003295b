#include "agent/cli/common/lookup.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "agent/api/objects/paths.h"
#include "agent/codec/json_bodies.h"
#include "base/text.h"

namespace picket::agent {
namespace {

constexpr Duration kLeaderAwaited{4'500};  // As long as an agent holds a write for one.
constexpr Duration kLookAgainAfter{100};

// The shortest way to name an object that leaves no doubt of its kind.
std::string exact_name(const sched::Ref& ref) {
  for (const std::string_view word : split(sched::info(ref.kind).short_names, ',')) {
    if (parse_kinds(word) == std::vector{ref.kind}) return fmt::format("{}/{}", word, ref.name);
  }
  return typed_name(ref);
}

sched::Refusal ambiguity(const sched::Ref& one, const sched::Ref& other) {
  return {sched::Reason::kConflict,
          fmt::format("{}/{} is ambiguous, since {} and {} each have one: say {} or {}",
                      lower(name_of(one.kind)), one.name, sched::info(one.kind).api_version,
                      sched::info(other.kind).api_version, exact_name(one), exact_name(other))};
}

// Without `confirm_first`, the first kind is taken unasked when no other has the object.
Result<Lookup> search_kinds(Client& client, const ObjectTarget& target, bool confirm_first) {
  Lookup found{target.as(target.first_kind())};
  bool exists = false;
  bool stale = false;
  for (auto kind = target.kinds.rbegin(); kind != target.kinds.rend(); ++kind) {
    if (*kind == target.first_kind() && !exists && !confirm_first) {
      found.answer = {};
      break;
    }
    const sched::Ref ref = target.as(*kind);
    HttpAnswer answer = PICKET_TRY(client.call("GET", path_of(ref)));
    stale |= answer.stale;
    if (answer.is(sched::Reason::kNotFound)) {
      if (!exists) found.answer = std::move(answer);
      continue;
    }
    if (exists && !answer.refusal) answer.refusal = ambiguity(ref, found.ref);
    if (answer.refusal) return Lookup{target.as(target.first_kind()), std::move(answer)};
    found = {ref, std::move(answer)};
    exists = true;
  }
  found.answer.stale = stale;
  return found;
}

}  // namespace

Result<Lookup> look_up(Client& client, const ObjectTarget& target) {
  return search_kinds(client, target, /*confirm_first=*/true);
}

Result<sched::Verdict<sched::Ref>> resolve(Client& client, const ObjectTarget& target, Intent intent) {
  using Outcome = sched::Verdict<sched::Ref>;
  const auto deadline = std::chrono::steady_clock::now() + kLeaderAwaited;
  while (std::chrono::steady_clock::now() < deadline) {
    const Lookup found = PICKET_TRY(search_kinds(client, target, /*confirm_first=*/false));
    if (found.answer.refusal) return Outcome(fail(*found.answer.refusal));
    if (!found.answer.stale || intent == Intent::kReading) return Outcome(found.ref);
    std::this_thread::sleep_for(kLookAgainAfter);
  }
  return Outcome(
      sched::refuse(sched::Reason::kServiceUnavailable,
                    "the mesh has no leader, so nothing was changed: most of its voters must be up"));
}

Result<sched::Verdict<std::vector<std::string>>> read_bodies(Client& client, const ObjectTarget& target,
                                                             std::string_view selector,
                                                             std::string_view fields) {
  using Outcome = sched::Verdict<std::vector<std::string>>;
  std::vector<std::string> bodies;
  if (!target.name.empty()) {
    HttpAnswer answer = PICKET_TRY(look_up(client, target)).answer;
    if (answer.refusal) return Outcome(fail(*answer.refusal));
    bodies.push_back(std::move(answer.body));
    return Outcome(std::move(bodies));
  }
  for (const sched::Kind kind : target.kinds) {
    HttpAnswer answer = PICKET_TRY(client.call("GET", path_of(target.as(kind), selector, fields)));
    // A mesh that is being upgraded may not serve the newer kind yet.
    if (kind != target.first_kind() && answer.is(sched::Reason::kNotFound)) continue;
    if (answer.refusal) return Outcome(fail(*answer.refusal));
    bodies.push_back(std::move(answer.body));
  }
  return Outcome(std::move(bodies));
}

Result<std::vector<sched::Object>> objects_in_bodies(const std::vector<std::string>& bodies) {
  std::vector<sched::Object> objects;
  for (const std::string& body : bodies) {
    for (sched::Object& object : PICKET_TRY(read_objects_body(body))) objects.push_back(std::move(object));
  }
  return objects;
}

Result<std::vector<sched::Object>> read_objects(Client& client, const ObjectTarget& target,
                                                std::string_view selector, std::string_view fields) {
  const auto bodies = PICKET_TRY(read_bodies(client, target, selector, fields));
  if (!bodies) return fail(describe(bodies.error()));
  return objects_in_bodies(*bodies);
}

Result<std::vector<sched::Object>> read_dependents(Client& client, const sched::Ref& owner,
                                                   const sched::Uid& uid) {
  HttpAnswer answer = PICKET_TRY(client.call("GET", path_of_dependents(owner, uid)));
  // An agent of picket 0.1.0, which may still run just after an upgrade, cannot select by owner.
  if (answer.is(sched::Reason::kBadRequest))
    answer = PICKET_TRY(client.call("GET", path_of({sched::info(owner.kind).owns, owner.name_space})));
  if (answer.refusal) return fail(Error{describe(*answer.refusal), answer.is_retryable() ? EAGAIN : 0});
  std::vector<sched::Object> objects = PICKET_TRY(read_objects_body(answer.body));
  std::erase_if(objects, [&](const sched::Object& each) {
    return std::ranges::count(each.metadata().owners, uid, &sched::OwnerReference::uid) == 0;
  });
  return objects;
}

}  // namespace picket::agent
