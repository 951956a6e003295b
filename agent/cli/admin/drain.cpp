

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "agent/api/logs/pod_notices.h"
#include "agent/api/objects/paths.h"
#include "agent/cli/admin/drain_volumes.h"
#include "agent/cli/admin/verbs.h"
#include "agent/cli/common/arguments.h"
#include "agent/cli/common/commands.h"
#include "agent/cli/common/lookup.h"
#include "agent/cli/common/progress.h"
#include "agent/cli/common/targets.h"
#include "agent/cli/common/terminal.h"
#include "agent/cli/objects/edit.h"
#include "agent/cluster/pod_names.h"
#include "agent/codec/json_bodies.h"
#include "sched/kinds/daemon_set/daemon_set.h"
#include "sched/state/expected_ends.h"

namespace picket::agent {
namespace {

using sched::Pod;

struct DrainFlags {
  std::vector<std::string> nodes;
  std::string selector;
  std::string pod_selector;
  std::int32_t grace_seconds = -1;
  Duration timeout{0};  // Zero for none.
  bool force = false;
  bool delete_empty_dirs = false;
  NodeRemoval removal;
  bool wait_for_jobs = false;
  bool ignore_daemon_sets = false;
  bool dry_run = false;
};

bool is_stuck_pod(const Pod& pod) { return pod.status.task == sched::TaskStatus::kReleasingFailed; }
bool is_on_its_way_out(const Pod& pod) { return sched::is_deleted(pod) || sched::has_outcome(pod); }

bool is_daemon(const Pod& pod) {
  return !is_on_its_way_out(pod) &&
         std::ranges::any_of(pod.metadata.owners, [](const sched::OwnerReference& owner) {
           return sched::find_kind(owner.api_version, owner.kind) == sched::kKindOf<sched::DaemonSet>;
         });
}

std::vector<Pod> only(std::vector<Pod> pods, const std::function<bool(const Pod&)>& test) {
  std::erase_if(pods, std::not_fn(test));
  return pods;
}

// Empties one cordoned node. It outlasts an election.
class Drain {
 public:
  Drain(Client& client, const DrainFlags& flags, sched::ObjectName node)
      : client_(client), flags_(flags), node_(std::move(node)) {}

  // Returns the pods that are stuck, which it has explained.
  Result<std::vector<Pod>> run() {
    std::vector<Pod> pods = PICKET_TRY(list());
    PICKET_TRY(check_evictable(pods));
    warn_of_volumes_on(client_, node_);
    if (flags_.dry_run) {
      for (const Pod& pod : only(pods, [&](const Pod& each) { return is_to_evict(each); }))
        print(fmt::format("evicting pod {} (dry run)\n", full_name(pod)));
      return std::vector<Pod>();
    }
    for (; !std::ranges::all_of(pods, is_stuck_pod); pods = PICKET_TRY(list())) {
      PICKET_TRY(check_evictable(pods));
      PICKET_TRY(advance(pods));
      progress_.show(
          fmt::format("draining {}, {} pod{} left", node_, pods.size(), pods.size() == 1 ? "" : "s"),
          waiting_for(pods));
      if (!pause())
        return fail("timed out; it still has " + full_names(pods) +
                    (held_back_.empty() ? "" : "; " + held_back_));
    }
    for (const Pod& pod : pods) {
      print_error(fmt::format("pod {} is {}", full_name(pod),
                              explain_stuck(pod.status.teardown.value_or(sched::Teardown()))));
    }
    return pods;
  }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] bool is_awaited(const Pod& pod) const {
    return flags_.wait_for_jobs && !is_on_its_way_out(pod) && sched::ends_by_itself(pod.spec);
  }
  [[nodiscard]] bool is_to_evict(const Pod& pod) const { return !is_on_its_way_out(pod) && !is_awaited(pod); }

  // What the drain waits for just now.
  [[nodiscard]] std::string waiting_for(const std::vector<Pod>& pods) const {
    if (!held_back_.empty()) return held_back_;
    const auto awaited = std::ranges::find_if(pods, [&](const Pod& pod) { return is_awaited(pod); });
    const Pod& first = awaited != pods.end() ? *awaited : *std::ranges::find_if_not(pods, is_stuck_pod);
    if (first.status.task == sched::TaskStatus::kUnknown) return "the node is silent";
    return full_name(first) + (is_awaited(first) ? " has yet to finish" : " is stopping");
  }

  // Those that hold room there. One that has finished keeps its output.
  Result<std::vector<Pod>> list() {
    const std::string path = path_of({sched::Kind::kPod}, flags_.pod_selector, "spec.nodeName=" + node_.text);
    HttpAnswer answer = PICKET_TRY(client_.call("GET", path));
    // A stale list may lack pods, and would pass for an empty node.
    while ((answer.is_retryable() || answer.stale) && pause()) {
      progress_.show(fmt::format("draining {}", node_), "the mesh has no leader");
      answer = PICKET_TRY(client_.call("GET", path));
    }
    if (answer.stale) return fail("timed out while the mesh had no leader");
    if (answer.refusal) return fail(describe(*answer.refusal));
    std::vector<Pod> pods;
    for (sched::Object& object : PICKET_TRY(read_objects_body(answer.body))) {
      Pod& pod = object_cast<Pod>(object);
      if (flags_.ignore_daemon_sets && is_daemon(pod)) continue;
      if (!sched::is_unplaced(pod) && !sched::is_gone(pod)) pods.push_back(std::move(pod));
    }
    return pods;
  }

  // It names all that stands in the way at once.
  [[nodiscard]] Result<> check_evictable(const std::vector<Pod>& pods) const {
    const auto is_controller = [](const sched::OwnerReference& owner) {
      const std::optional<sched::Kind> kind = sched::find_kind(owner.api_version, owner.kind);
      return kind && sched::info(*kind).owns == sched::Kind::kPod;
    };
    const std::vector<Pod> bare = only(pods, [&](const Pod& pod) {
      return !flags_.force && is_to_evict(pod) && std::ranges::none_of(pod.metadata.owners, is_controller);
    });
    const std::vector<Pod> with_data = only(pods, [&](const Pod& pod) {
      return !flags_.delete_empty_dirs && is_to_evict(pod) && !is_daemon(pod) &&
             sched::has_empty_dir(pod.spec);
    });
    std::vector<std::string> blockers;
    if (const std::vector<Pod> daemons = only(pods, is_daemon); !daemons.empty()) {
      blockers.push_back(
          fmt::format("a DaemonSet would start {} there again; use --ignore-daemonsets to leave them running",
                      full_names(daemons)));
    }
    if (!bare.empty()) {
      blockers.push_back(
          fmt::format("no job would replace {}; use --force to evict them all the same", full_names(bare)));
    }
    if (!with_data.empty()) {
      blockers.push_back(fmt::format(
          "evicting {} would delete the data in an emptyDir; use --delete-emptydir-data to allow that",
          full_names(with_data)));
    }
    return blockers.empty() ? Result<>() : fail(join(blockers, ". Also, "));
  }

  // Services go last, since the work that is awaited may need them.
  Result<> advance(const std::vector<Pod>& pods) {
    const std::vector<Pod> awaited = only(pods, [&](const Pod& pod) { return is_awaited(pod); });
    if (!awaited.empty()) {
      if (!std::exchange(said_waiting_, true)) print(fmt::format("waiting for {}\n", full_names(awaited)));
      return {};
    }
    held_back_.clear();
    for (const Pod& pod : pods) {
      if (is_to_evict(pod)) PICKET_TRY(evict(pod));
    }
    return {};
  }

  Result<> evict(const Pod& pod) {
    if (announced_.insert(pod.metadata.uid).second) print(fmt::format("evicting pod {}\n", full_name(pod)));
    sched::DeleteOptions options{.only_if_uid = pod.metadata.uid};
    // As with delete, a grace period of zero does not force it.
    if (flags_.grace_seconds >= 0) options.grace.emplace(std::max(flags_.grace_seconds, 1));
    const sched::Ref ref{sched::Kind::kPod, pod.metadata.name_space, pod.metadata.name};
    const HttpAnswer answer =
        PICKET_TRY(client_.call("POST", path_of(ref) + "/eviction", eviction_body(ref, options)));
    const bool gone = answer.is(sched::Reason::kNotFound) || answer.is(sched::Reason::kConflict);
    if (answer.is(sched::Reason::kTooManyRequests)) {
      const std::string& why = answer.refusal->message;
      held_back_ = fmt::format("{} must wait, since {}", full_name(pod), why.substr(why.find(": ") + 2));
      if (told_held_back_.insert(pod.metadata.uid).second) print_error(held_back_);
      return {};
    }
    if (answer.refusal && !gone && !answer.is_retryable()) return fail(describe(*answer.refusal));
    return {};
  }

  // False once the time is up.
  bool pause() {
    if (flags_.timeout > Duration(0) && Clock::now() - began_ >= flags_.timeout) return false;
    std::this_thread::sleep_for(pause_);
    pause_ = std::min(pause_ * 3 / 2, Progress::kRefreshInterval);
    return true;
  }

  Client& client_;
  const DrainFlags& flags_;
  const sched::ObjectName node_;
  const Clock::time_point began_ = Clock::now();
  Progress progress_;
  Duration pause_{4};
  std::set<sched::Uid> announced_;
  std::set<sched::Uid> told_held_back_;
  std::string held_back_;  // Why a disruption budget has refused an eviction of the latest round.
  bool said_waiting_ = false;
};

Result<std::vector<ObjectTarget>> cordon_for_drain(Client& client, const DrainFlags& flags) {
  Result<Edit> cordon = parse_cordon({.words = flags.nodes, .selector = flags.selector});
  if (!cordon) usage_error(cordon.error().message);
  std::vector<ObjectTarget> nodes;
  for (const ObjectTarget& target : cordon->targets) {
    for (const sched::Object& node : PICKET_TRY(read_objects(client, target, flags.selector)))
      nodes.push_back(ObjectTarget::of(sched::ref_of(node)));
  }
  if (nodes.empty()) return fail("no node has such labels");
  // All first, or pods would move from one to the next.
  if (!flags.dry_run && PICKET_TRY(edit_command(client, *cordon, nodes, /*dry_run=*/false)) != kExitDone)
    return fail("nothing was evicted");
  return nodes;
}

Result<int> drain_command(Client& client, const DrainFlags& flags) {
  int status = kExitDone;
  for (const ObjectTarget& target : PICKET_TRY(cordon_for_drain(client, flags))) {
    const sched::Ref node = target.as(sched::Kind::kNode);
    const Result<std::vector<Pod>> stuck = Drain(client, flags, node.name).run();
    if (stuck && stuck->empty()) {
      print(fmt::format("{} drained{}\n", typed_name(node), flags.dry_run ? " (dry run)" : ""));
      continue;
    }
    print_error(fmt::format("{} is not drained: {}", typed_name(node),
                            stuck ? "it has pods that will not die" : stuck.error().message));
    status = kExitFailed;
  }
  return status;
}

// The agent closes its socket only after it has wiped its data directory.
Result<> await_agent_exit(Client& client) {
  constexpr int kLooksMax = 1200;
  for (int looks = 0; looks < kLooksMax; ++looks) {
    if (!client.call("GET", "/readyz")) return {};
    std::this_thread::sleep_for(Duration(50));
  }
  return fail("the node was removed, but its agent has yet to hear so, and still has its keys");
}

Result<int> leave_command(Client& client, DrainFlags flags) {
  const sched::NodeName name = PICKET_TRY(client.get("/status").and_then(read_overview_body)).node;
  const sched::Ref node{sched::Kind::kNode, {}, sched::ObjectName(name.text)};
  PICKET_TRY(remove_from_mesh(client, node, flags.removal, /*dry_run=*/true));
  flags.nodes = {name.text};
  flags.ignore_daemon_sets = true;  // They are stopped when the node is removed.
  PICKET_TRY(cordon_for_drain(client, flags));
  const auto still_here = [&](const Error& error) {
    return error.while_doing(fmt::format("{} is cordoned, and has not left", typed_name(node)));
  };
  const std::vector<Pod> stuck = PICKET_TRY(Drain(client, flags, node.name).run().map_error(still_here));
  if (!stuck.empty() && !flags.force)
    return fail(still_here({"it has pods that will not die; use --force to leave them behind"}));
  PICKET_TRY(remove_from_mesh(client, node, flags.removal, /*dry_run=*/false).map_error(still_here));
  PICKET_TRY(await_agent_exit(client));
  print(fmt::format("{} left the mesh\n", typed_name(node)));
  return kExitDone;
}

void add_emptying_flags(CLI::App& verb, DrainFlags& flags) {
  verb.add_flag("--force", flags.force, "Also evict pods that no job would replace");
  verb.add_flag("--delete-emptydir-data", flags.delete_empty_dirs, "Also evict pods that have an emptyDir");
  verb.add_flag("--wait-for-jobs", flags.wait_for_jobs,
                "Let pods finish, and evict only those that never would");
  option(verb, "--grace-period", "SECONDS", "For each pod to stop in (its own)",
         parsed_into(flags.grace_seconds, whole_number(-1)));
  option(verb, "--timeout", "DURATION", "Give up after this long (never)",
         parsed_into(flags.timeout, parse_duration));
}

}  // namespace

void add_drain_verbs(const AddVerb& add_verb) {
  const auto flags = std::make_shared<DrainFlags>();
  CLI::App& drain = add_verb("drain", "Cordon nodes and evict their pods, at no cost in retries",
                             "picket drain n2\npicket drain n2 --wait-for-jobs --timeout 8h",
                             [flags](Client& client) { return drain_command(client, *flags); });
  drain.add_option("NODE", flags->nodes, "Nodes, by name");
  selector_option(drain, flags->selector, "The nodes with such labels");
  selector_option(drain, flags->pod_selector, "Only the pods with such labels", "--pod-selector");
  add_emptying_flags(drain, *flags);
  dry_run_flag(drain, flags->dry_run, "Change nothing, and say what would be evicted");
  drain.add_flag("--ignore-daemonsets", flags->ignore_daemon_sets, "Leave the pods of DaemonSets running");

  CLI::App& leave = add_verb("leave", "Drain this node, take it out of the mesh, and wipe its secrets",
                             "picket leave\npicket leave --wait-for-jobs",
                             [flags](Client& client) { return leave_command(client, *flags); });
  add_emptying_flags(leave, *flags);
  leave.add_flag("--delete-output", flags->removal.delete_output,
                 "Also delete finished pods' output and files");
  leave.add_flag("--abandon-volumes", flags->removal.abandon_volumes,
                 "Leave claims' data on its disk, out of reach");
}

}  // namespace picket::agent
