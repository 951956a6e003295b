#include <gtest/gtest.h>

#include "base/text.h"
#include "tests/sched/support/scenario.h"

namespace picket::sched {
namespace {

std::vector<AccessMode> access_modes_in(std::string_view text) {
  std::vector<AccessMode> modes;
  for (const std::string_view word : split(text, ',')) {
    for (std::size_t i = 0; i < names(AccessMode{}).size(); ++i) {
      if (modes_text({static_cast<AccessMode>(i)}) == word) modes.push_back(static_cast<AccessMode>(i));
    }
  }
  return modes;
}

template <class T>
std::vector<T> all_of_kind(const Scheduler& scheduler) {
  std::vector<T> all;
  for (const Object& object : scheduler.list(kKindOf<T>, {}, {})) all.push_back(object_cast<T>(object));
  return all;
}

std::string phase_and_message(const auto& object) {
  return fmt::format("{}{}{}{}",
                     object.metadata.deletion_deadline ? "Terminating" : name_of(object.status.phase),
                     object.status.node.empty() ? "" : " on " + object.status.node.text,
                     object.status.message.empty() ? "" : " | ", object.status.message);
}

bool may_have_files_open(const Pod& pod) {
  return !is_unplaced(pod) && !is_gone(pod) && (!pod.status.teardown || pod.status.teardown->live_threads);
}

void check_users_of(const Scheduler& scheduler, const Ref& ref, const std::vector<const Pod*>& users) {
  const Verdict<Object> stored = scheduler.get(ref);
  ASSERT_TRUE(stored) << ref.name.text << " was deleted while a pod used it";
  const auto& claim = object_cast<PersistentVolumeClaim>(*stored);
  EXPECT_EQ(claim.status.phase, ClaimPhase::kBound);
  std::set<NodeName> nodes;
  for (const Pod* pod : users) nodes.insert(pod->spec.node);
  if (!claim.status.node.empty()) {
    EXPECT_EQ(nodes, std::set{claim.status.node}) << ref.name.text << " is used away from its data";
  }
  if (claim.spec.access_modes == std::vector{AccessMode::kReadWriteOnce}) {
    EXPECT_EQ(nodes.size(), 1U) << ref.name.text << " is used on two nodes";
  }
  if (claim.spec.access_modes == std::vector{AccessMode::kReadWriteOncePod}) {
    EXPECT_EQ(users.size(), 1U) << ref.name.text << " is used by two pods";
  }
}

}  // namespace

void set_storage(PersistentVolumeClaim& claim, const std::string& key, const std::string& value) {
  ClaimSpec& spec = claim.spec;
  if (key == "class") {
    spec.storage_class = StorageClassName(value);
  } else if (key == "volume") {
    spec.volume = ObjectName(value);
  } else if (key == "select") {
    spec.selector = LabelSelector{{}, parse_selector(value).value()};
  } else if (key == "tenant") {
    spec.tenant = UserId(1000);
  } else {
    spec.access_modes = access_modes_in(key);
    spec.resources.requests[ResourceName("storage")] = Quantity::parse(value).value();
  }
}

void set_storage(PersistentVolume& volume, const std::string& key, const std::string& value) {
  PersistentVolumeSpec& spec = volume.spec;
  if (key == "class") {
    spec.storage_class = StorageClassName(value);
  } else if (key == "nfs") {
    spec.nfs = NfsExport{"nas", "/export"};
  } else if (key == "host") {
    spec.host_path = HostPath{"/data"};
  } else if (key == "local") {
    spec.local = LocalVolume{"/data"};
    spec.nodes = VolumeNodeAffinity{NodeSelector{{{parse_selector(value).value()}}}};
  } else if (key == "for") {
    spec.claim = ClaimReference{{.name = ObjectName(value)}};
  } else if (key == "reclaim") {
    spec.reclaim = named<ReclaimPolicy>(value).value();
  } else if (key.starts_with("label.")) {
    volume.metadata.labels[key.substr(key.find('.') + 1)] = value;
  } else {
    spec.access_modes = access_modes_in(key);
    spec.capacity[ResourceName("storage")] = Quantity::parse(value).value();
  }
}

void describe_storage(const Scheduler& scheduler, std::map<std::string, std::string>& described) {
  for (const auto& claim : all_of_kind<PersistentVolumeClaim>(scheduler)) {
    const bool is_static = claim.status.phase == ClaimPhase::kBound && claim.status.node.empty();
    described["claim " + claim.metadata.name.text] =
        (is_static ? "with " + claim.spec.volume.text + ", " : "") + phase_and_message(claim);
  }
  std::map<Serial, PersistentVolume> by_age;
  for (const auto& volume : all_of_kind<PersistentVolume>(scheduler))
    by_age[volume.metadata.created_in] = volume;
  for (const auto& [serial, volume] : by_age) {
    const std::string title = is_provisioned(volume) && volume.spec.claim
                                  ? "of " + volume.spec.claim->name.text
                                  : volume.metadata.name.text;
    described.try_emplace("volume " + title, fmt::format("{}, {}", storage_in(volume.spec.capacity).text(),
                                                         phase_and_message(volume)));
  }
}

void report_wipes(Scheduler& scheduler, const std::string& fault, Now now) {
  for (const auto& volume : all_of_kind<PersistentVolume>(scheduler)) {
    if (is_to_be_wiped(volume)) scheduler.volume_wiped(volume.status.node, volume.metadata.name, fault, now);
  }
}

void check_storage(const Scheduler& scheduler, const std::vector<Pod>& pods) {
  std::map<Ref, std::vector<const Pod*>> users;
  for (const Pod& pod : pods) {
    if (!may_have_files_open(pod)) continue;
    EXPECT_EQ(pod.status.volumes.size(), claims_named_by(pod.spec).size());
    for (const BoundVolume& bound : pod.status.volumes) {
      users[claim_ref(pod.metadata.name_space, bound.claim)].push_back(&pod);
      const Verdict<Object> volume = scheduler.get(volume_ref(bound.volume));
      EXPECT_TRUE(volume && object_cast<PersistentVolume>(*volume).status.phase == VolumePhase::kBound);
    }
  }
  for (const auto& [claim, its_users] : users) check_users_of(scheduler, claim, its_users);
  for (const auto& claim : all_of_kind<PersistentVolumeClaim>(scheduler)) {
    if (claim.status.phase != ClaimPhase::kBound) continue;
    const Verdict<Object> volume = scheduler.get(volume_ref(claim.spec.volume));
    ASSERT_TRUE(volume) << claim.metadata.name.text << " has lost its volume";
    EXPECT_EQ(object_cast<PersistentVolume>(*volume).spec.claim.value().uid, claim.metadata.uid);
  }
}

}  // namespace picket::sched
