#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "agent/api/http.h"
#include "agent/api/paths.h"
#include "agent/api/pod_news.h"
#include "agent/cli/commands.h"
#include "agent/cli/manifests.h"
#include "agent/cli/terminal.h"
#include "agent/cli/words.h"
#include "agent/codec/json_bodies.h"
#include "base/text.h"

namespace picket::agent {
namespace {

using sched::Reason;

struct Doomed {
  sched::Ref ref;
  sched::Uid uid;  // Where it is known. Another object may take the name meanwhile.
  bool may_be_gone = false;
};

Result<std::vector<Doomed>> find_doomed(Client& client, const DeleteFlags& flags) {
  std::vector<Doomed> doomed;
  if (!flags.files.empty()) {
    const auto manifests = PICKET_TRY(load_manifests(flags.files, flags.name_space, Validation::kIgnore));
    for (const Manifest& manifest : manifests) {
      const sched::Ref ref = sched::ref_of(manifest.object);
      if (ref.name.empty()) return fail(manifest.at("metadata", "with no name, it stands for no one object"));
      doomed.push_back({ref, {}, flags.ignore_not_found});
    }
    // A file lists a namespace or a queue before what is in it, and deleting goes the other way.
    std::ranges::reverse(doomed);
  }
  for (const sched::Ref& target : flags.targets) {
    if (!target.name.empty()) {
      doomed.push_back({target, {}, flags.ignore_not_found});
      continue;
    }
    const auto objects = PICKET_TRY(client.get_objects(path_of(target, flags.selector)));
    for (const sched::Object& object : objects) {
      doomed.push_back({sched::ref_of(object), sched::metadata_of(object).uid, true});
    }
  }
  return doomed;
}

// Nothing if there is no such thing, and EAGAIN while the mesh cannot say.
Result<std::vector<sched::Object>> look_up(Client& client, const std::string& path) {
  const HttpAnswer answer = PICKET_TRY(client.call("GET", path));
  if (!answer.refusal) return read_objects_body(answer.body);
  if (answer.is(Reason::kNotFound)) return std::vector<sched::Object>();
  const bool may_pass = answer.is(Reason::kServiceUnavailable) || answer.is(Reason::kTimeout);
  return fail(Error{describe(*answer.refusal), may_pass ? EAGAIN : 0});
}

// What is left of an object, and of the pods that go with it.
Result<std::vector<sched::Object>> remains_of(Client& client, const Doomed& doomed) {
  const sched::Ref& ref = doomed.ref;
  std::vector<sched::Object> left = PICKET_TRY(look_up(client, path_of(ref)));
  std::erase_if(left, [&](const sched::Object& each) { return sched::metadata_of(each).uid != doomed.uid; });

  std::vector<sched::Object> pods;
  if (ref.kind == sched::Kind::kJob) {
    const std::string members = fmt::format("{}={}", sched::kJobNameLabel, ref.name);
    pods = PICKET_TRY(look_up(client, path_of({sched::Kind::kPod, ref.name_space}, members)));
    std::erase_if(pods, [&](const sched::Object& pod) {
      return std::ranges::count(sched::metadata_of(pod).owners, doomed.uid, &sched::OwnerReference::uid) == 0;
    });
  } else if (ref.kind == sched::Kind::kNamespace && !left.empty()) {
    pods = PICKET_TRY(look_up(client, path_of({sched::Kind::kPod, sched::NamespaceName(ref.name.text)})));
  }
  left.insert(left.end(), pods.begin(), pods.end());
  return left;
}

// False once all the pods that are left are stuck, which it has then explained.
Result<bool> wait_until_gone(Client& client, const Doomed& doomed) {
  constexpr int kMaxUnanswered = 50;
  int unanswered = 0;
  for (Duration pause{2};; pause = std::min(pause * 3 / 2, Duration(200))) {
    const Result<std::vector<sched::Object>> left = remains_of(client, doomed);
    if (!left && (left.error().code != EAGAIN || ++unanswered > kMaxUnanswered)) return fail(left.error());
    if (left && left->empty()) return true;

    std::vector<const sched::Pod*> pods;
    for (std::size_t i = 0; left && i < left->size(); ++i) {
      if (const auto* pod = std::get_if<sched::Pod>(&left->at(i))) pods.push_back(pod);
    }
    const auto is_stuck = [](const sched::Pod* pod) {
      return pod->status.task == sched::TaskStatus::kReleasingFailed;
    };
    if (!pods.empty() && std::ranges::all_of(pods, is_stuck)) {
      for (const sched::Pod* pod : pods) {
        complain(fmt::format("pod \"{}\" on {} is {}", pod->metadata.name, pod->spec.node,
                             explain_stuck(pod->status.teardown.value_or(sched::Teardown()))));
      }
      return false;
    }
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace

Result<int> delete_command(Client& client, const DeleteFlags& flags) {
  std::vector<Doomed> doomed = PICKET_TRY(find_doomed(client, flags));
  if (doomed.empty()) complain("nothing to delete");
  int status = kExitDone;
  std::vector<Doomed> going;
  for (Doomed& each : doomed) {
    std::string target = fmt::format("{}?uid={}", path_of(each.ref), percent_encode(each.uid.text));
    if (flags.grace) target += fmt::format("&gracePeriodSeconds={}", flags.grace->count());
    const HttpAnswer answer = PICKET_TRY(client.call("DELETE", target));
    if (each.may_be_gone &&
        (answer.is(Reason::kNotFound) || (answer.is(Reason::kConflict) && !each.uid.empty()))) {
      continue;
    }
    if (answer.refusal) {
      complain(describe(*answer.refusal));
      status = kExitFailed;
      continue;
    }
    print(fmt::format("{} \"{}\" {}\n", kind_word(each.ref.kind), printable(each.ref.name.text),
                      flags.grace == sched::Seconds(0) ? "force deleted" : "deleted"));
    const std::vector<sched::Object> objects = PICKET_TRY(read_objects_body(answer.body));
    if (!objects.empty()) each.uid = sched::metadata_of(objects.front()).uid;
    // A node goes at once, and may be the one whose agent would be asked.
    if (flags.wait && each.ref.kind != sched::Kind::kNode) going.push_back(std::move(each));
  }
  bool all_gone = true;
  for (const Doomed& each : going) all_gone &= PICKET_TRY(wait_until_gone(client, each));
  if (all_gone) return status;
  complain("not waiting any longer: a stuck pod holds up no other work, and goes once its processes do");
  return kExitFailed;
}

}  // namespace picket::agent
