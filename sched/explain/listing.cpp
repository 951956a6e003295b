#include "sched/explain/listing.h"

#include <algorithm>

#include "base/footprint.h"

namespace picket::sched {
namespace {

// Of a bounded page: the memory of its objects, and how many objects may be read to find them.
constexpr ByteCount kPageBytes = kibibytes(768);
constexpr std::size_t kReadForPageMax = 2'000;
// Up to this many dependents, decoding them all for their names is quicker than passing every name of the
// kind.
constexpr std::size_t kFewDependents = 64;

const std::string* required_value(const Selector& fields, std::string_view field) {
  for (const LabelRequirement& each : fields) {
    if (each.key == field && each.test == Operator::kIn && each.values.size() == 1)
      return &each.values.front();
  }
  return nullptr;
}

// Null unless the request is for one owner's dependents in one namespace. The owner may be gone.
const std::set<Serial>* wanted_dependents(const Cluster& cluster, const ListRequest& request) {
  const std::string* uid = required_value(request.page.field_selector, kOwnerField);
  if (uid == nullptr || uid->empty() || request.name_space.empty()) return nullptr;
  const std::set<Serial>* dependents = nullptr;
  for (const KindInfo& owner : all_kinds()) {
    if (owner.makes(request.kind) && (dependents == nullptr || dependents->empty()))
      dependents = &cluster.owners().dependents_of(owner.kind, request.name_space, Uid(*uid));
  }
  return dependents;
}

// As Records::walk(), but it leaves out what it can tell from the indexes that the request does not select.
void walk_candidates(const Cluster& cluster, const ListRequest& request, const Ref& after,
                     const Records::Visit& visit) {
  const Records& records = cluster.records();
  const NamespaceName within = info(request.kind).namespaced ? request.name_space : NamespaceName();
  const std::string* only_name = required_value(request.page.field_selector, "metadata.name");
  const std::set<Serial>* only_these = wanted_dependents(cluster, request);

  std::set<ObjectName> names;
  if (only_name != nullptr && (!within.empty() || !info(request.kind).namespaced)) {
    names.emplace(*only_name);
  } else if (only_these != nullptr && only_these->size() <= kFewDependents) {
    for (const Serial serial : *only_these) names.insert(records.at(serial).metadata().name);
  } else {
    return records.walk(request.kind, within, after,
                        [&](const NamespaceName& name_space, const ObjectName& name, Serial serial) {
                          return (only_name != nullptr && name.text != *only_name) ||
                                 (only_these != nullptr && !only_these->contains(serial)) ||
                                 visit(name_space, name, serial);
                        });
  }
  for (const ObjectName& name : names) {
    const Serial serial = records.serial_of({request.kind, within, name});
    if (serial && std::tie(within, name) > std::tie(after.name_space, after.name) &&
        !visit(within, name, serial))
      return;
  }
}

}  // namespace

Listing list_page(const Cluster& cluster, View& view, const ListRequest& request,
                  const TimeIsUp& time_is_up) {
  const Records& records = cluster.records();
  const Page& page = request.page;
  Listing listing;
  ByteCount bytes;
  std::size_t read = 0;
  walk_candidates(cluster, request, page.after,
                  [&](const NamespaceName& name_space, const ObjectName& name, Serial serial) {
                    cluster.shrink_caches();
                    const Object& object = records.at(serial);
                    if (matches(request.labels, metadata_of(object).labels) && page.admits(object)) {
                      listing.objects.push_back(view.show(object));
                      bytes += records.is_paged_out(serial) ? records.size_of(serial) : footprint_of(object);
                      if (listing.objects.size() == page.limit) return false;
                    }
                    if (page.bounded &&
                        (bytes >= kPageBytes || ++read == kReadForPageMax || (time_is_up && time_is_up())))
                      listing.resume_after = {request.kind, name_space, name};
                    return !listing.resume_after;
                  });
  if (listing.resume_after) {
    bool has_more = false;
    walk_candidates(cluster, request, *listing.resume_after,
                    [&](const auto&...) { return !(has_more = true); });
    if (!has_more) listing.resume_after.reset();
  }
  return listing;
}

}  // namespace picket::sched
