#include "agent/api/auth/redaction.h"

#include <algorithm>

#include "base/text.h"
#include "sched/admission/tenant_confinement.h"

namespace picket::agent {
namespace {

class Redactor {
 public:
  explicit Redactor(const Permissions& caller) : caller_(caller) {}

  // It goes by the text, since events and conditions are stored as sentences.
  void cover(std::string& text) const {
    std::vector<std::string> words;
    for (const std::string_view word : split(text, ' ')) {
      std::string& shown = words.emplace_back(word);
      const std::size_t slash = word.find('/');
      if (slash == std::string_view::npos ||
          !std::ranges::binary_search(caller_.others, sched::NamespaceName(word.substr(0, slash)))) {
        continue;
      }
      const std::size_t end = word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.", slash + 1);
      shown.replace(slash + 1, std::min(end, word.size()) - slash - 1, kHidden);
    }
    text = join(words, " ");
  }

  void cover(sched::Object& object) const {
    sched::redact_for(caller_.tenant.user, object);
    if (auto* pod = object_cast<sched::Pod>(&object)) {
      cover(pod->status.message);
      cover(pod->status.rerun_cause);
      cover(pod->status.conditions);
    }
    if (auto* job = object_cast<sched::VolcanoJob>(&object)) {
      cover(job->status.state.message);
      cover(job->status.reruns);
    }
    if (auto* group = object_cast<sched::PodGroup>(&object)) cover(group->status.conditions);
    if (auto* cron_job = object_cast<sched::VolcanoCronJob>(&object)) cover(cron_job->status.message);
    if (auto* event = object_cast<sched::Event>(&object)) cover(event->message);
  }

  void cover(sched::Condition& condition) const { cover(condition.message); }
  void cover(sched::Rerun& rerun) const { cover(rerun.message); }
  void cover(sched::Refusal& refusal) const { cover(refusal.message); }
  void cover(sched::PodSummary& pod) const { hide_if_foreign(pod); }

  void cover(sched::ReportedReason& hindrance) const {
    cover(hindrance.message);
    cover(hindrance.holders.first);
    // Its remedy names processes and files.
    if (hindrance.reason == "StuckPod" && !hindrance.holders.first.empty() &&
        hindrance.holders.first.front().name.text == kHidden) {
      hindrance.message = "a pod that will not die keeps room that is promised to nobody; an admin sees why";
    }
  }

  void cover(sched::PodSetFit& need) const {
    for (sched::NodeFit& offer : need.nodes) {
      cover(offer.obstacle);
      cover(offer.holders.first);
    }
    for (const auto& [obstacle, count] : std::exchange(need.other_nodes, {})) {
      std::string shown = obstacle;
      cover(shown);
      need.other_nodes[shown] += count;
    }
  }

  void cover(sched::GangReport& outlook) const {
    cover(outlook.obstacles);
    cover(outlook.summary);
    cover(outlook.reruns);
    if (outlook.line) cover(outlook.line->ahead);
    cover(outlook.needs);
    cover(outlook.victims.first);
  }

  void cover(sched::DryRunResult& forecast) const {
    cover(forecast.gangs);
    for (sched::RefusedObject& refusal : forecast.refusals) cover(refusal.message);
  }

  void cover(sched::Overview& overview) const {
    for (sched::StuckPod& pod : overview.stuck) {
      if (hide_if_foreign(pod))
        pod.teardown = {pod.teardown.cause, pod.teardown.since, "An admin sees more."};
    }
    for (sched::WaitingGang& gang : overview.waiting) {
      if (hide_if_foreign(gang)) gang.message = gang.reason;
      cover(gang.message);
    }
    std::erase_if(overview.quotas, [this](const auto& quota) {
      return std::ranges::count(caller_.own, quota.name_space) == 0;
    });
  }

  template <class T>
  void cover(std::vector<T>& list) const {
    for (T& each : list) cover(each);
  }

  template <class T>
  void cover(std::optional<T>& value) const {
    if (value) cover(*value);
  }

 private:
  static constexpr const char* kHidden = "*";

  bool hide_if_foreign(auto& named) const {
    const bool foreign = std::ranges::count(caller_.own, named.name_space) == 0;
    if (foreign) named.name.text = kHidden;
    return foreign;
  }

  const Permissions& caller_;
};

}  // namespace

void redact(const Permissions& caller, Reply& reply) {
  if (caller.access == Access::kAdmin) return;
  const Redactor over(caller);
  over.cover(reply.refusal);
  over.cover(reply.objects);
  over.cover(reply.overview);
  over.cover(reply.outlook);
  over.cover(reply.forecast);
}

void learn_name_spaces(Permissions& caller, const Reply& reply) {
  if (reply.name_spaces.empty()) return;
  std::vector<sched::NamespaceName> known;
  std::ranges::set_union(reply.name_spaces, caller.others, std::back_inserter(known));
  caller.others.clear();
  std::ranges::set_difference(known, caller.own, std::back_inserter(caller.others));
}

}  // namespace picket::agent
