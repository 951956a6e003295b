#include "agent/cli/common/lookup.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "agent/api/objects/paths.h"
#include "agent/codec/json_bodies.h"
#include "base/text.h"
#include "sched/model/pod/spec_size.h"

namespace picket::agent {
namespace {

constexpr Duration kLeaderAwaited{4'500};  // As long as an agent holds a write for one.
constexpr Duration kLookAgainAfter{100};
constexpr int kObjectsPerPage = 500;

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

Result<sched::Verdict<>> read_list(Client& client, std::string path,
                                   const std::function<Result<>(const ListPage&)>& on_page) {
  path += fmt::format("{}limit={}", path.find('?') == std::string::npos ? '?' : '&', kObjectsPerPage);
  for (std::string next;;) {
    const HttpAnswer answer =
        PICKET_TRY(client.call("GET", next.empty() ? path : path + "&continue=" + percent_encode(next)));
    if (answer.refusal) return sched::Verdict<>(fail(*answer.refusal));
    const ListPage page = PICKET_TRY(ListPage::read(answer.body));
    PICKET_TRY(on_page(page));
    next = page.next_page;
    if (next.empty()) return sched::Verdict<>();
  }
}

std::function<Result<>(const ListPage&)> each_object(std::function<void(sched::Object)> visit) {
  return [visit = std::move(visit)](const ListPage& page) -> Result<> {
    for (sched::Object& object : PICKET_TRY(page.objects())) visit(std::move(object));
    return {};
  };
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

Result<sched::Verdict<>> read_pages(Client& client, const ObjectTarget& target, std::string_view selector,
                                    std::string_view fields,
                                    const std::function<Result<>(const ListPage&)>& on_page) {
  if (!target.name.empty()) {
    const HttpAnswer answer = PICKET_TRY(look_up(client, target)).answer;
    if (answer.refusal) return sched::Verdict<>(fail(*answer.refusal));
    PICKET_TRY(ListPage::read(answer.body).and_then(on_page));
    return sched::Verdict<>();
  }
  for (const sched::Kind kind : target.kinds) {
    sched::Verdict<> read =
        PICKET_TRY(read_list(client, path_of(target.as(kind), selector, fields), on_page));
    // A mesh that is being upgraded may not serve the newer kind yet.
    if (!read && (kind == target.first_kind() || read.error().reason != sched::Reason::kNotFound))
      return read;
  }
  return sched::Verdict<>();
}

Result<> for_each_object(Client& client, const ObjectTarget& target, std::string_view selector,
                         std::string_view fields, const std::function<void(sched::Object)>& visit) {
  const sched::Verdict<> read = PICKET_TRY(read_pages(client, target, selector, fields, each_object(visit)));
  if (!read) return fail(describe(read.error()));
  return {};
}

Result<std::vector<sched::Object>> read_objects(Client& client, const ObjectTarget& target,
                                                std::string_view selector, std::string_view fields) {
  std::vector<sched::Object> objects;
  PICKET_TRY(for_each_object(client, target, selector, fields,
                             [&](sched::Object object) { objects.push_back(std::move(object)); }));
  return objects;
}

Result<std::vector<sched::Object>> read_dependents(Client& client, const sched::Ref& owner,
                                                   const sched::Uid& uid) {
  std::vector<sched::Object> objects;
  const auto keep = each_object([&](sched::Object object) {
    if (std::ranges::count(object.metadata().owners, uid, &sched::OwnerReference::uid) == 0) return;
    if (auto* pod = object_cast<sched::Pod>(&object)) sched::drop_start_details(pod->spec);
    objects.push_back(std::move(object));
  });
  sched::Verdict<> read = PICKET_TRY(read_list(client, path_of_dependents(owner, uid), keep));
  // An agent of picket 0.1.0, which may still run just after an upgrade, cannot select by owner.
  if (!read && read.error().reason == sched::Reason::kBadRequest)
    read = PICKET_TRY(read_list(client, path_of({sched::info(owner.kind).owns, owner.name_space}), keep));
  if (!read) return fail(Error{describe(read.error()), is_retryable(read.error()) ? EAGAIN : 0});
  return objects;
}

Result<std::vector<sched::Object>> read_pods_of(Client& client, const sched::Ref& owner,
                                                const sched::Uid& uid) {
  std::vector<sched::Object> dependents = PICKET_TRY(read_dependents(client, owner, uid));
  if (sched::info(owner.kind).owns == sched::Kind::kPod) return dependents;
  std::vector<sched::Object> pods;
  for (const sched::Object& each : dependents) {
    std::vector<sched::Object> more =
        PICKET_TRY(read_pods_of(client, sched::ref_of(each), each.metadata().uid));
    std::ranges::move(more, std::back_inserter(pods));
  }
  return pods;
}

Result<sched::Pod> find_running_pod(Client& client, const ObjectTarget& target) {
  std::vector<sched::Object> found = PICKET_TRY(read_objects(client, target));
  const sched::Ref ref = sched::ref_of(found.at(0));
  if (ref.kind == sched::Kind::kPod) return object_cast<sched::Pod>(std::move(found.at(0)));
  found = PICKET_TRY(read_pods_of(client, ref, found.at(0).metadata().uid));
  for (sched::Object& object : found) {
    if (auto& pod = object_cast<sched::Pod>(object); pod.status.task == sched::TaskStatus::kRunning)
      return std::move(pod);
  }
  return fail(fmt::format("{} \"{}\" has no pod that is running", lower(name_of(ref.kind)), ref.name));
}

}  // namespace picket::agent
