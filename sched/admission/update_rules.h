#pragma once

#include <algorithm>

#include "sched/model/descriptor.h"

// What the kinds' rules for updates have in common.
namespace picket::sched {

tl::unexpected<Refusal> forbid(const Object& object, std::string_view why, std::string field = {});
// Adds the object's name to a refusal that says only what is wrong.
Verdict<> forbid_unless(const Verdict<>& verdict, const Object& object);

// Refuses the update because `field` is immutable. Passes if there is no such field.
Verdict<> refuse_change(const Object& object, const std::optional<std::string>& field);

// For a kind whose whole spec may change.
template <IsKind T>
Verdict<> take_spec(T& kept, T& given) {
  given.spec.unread = kept.spec.unread;
  kept.spec = std::move(given.spec);
  return {};
}

template <IsKind T>
Verdict<> take_spec_as_new_generation(T& kept, T& given) {
  given.spec.unread = kept.spec.unread;
  if (given.spec != kept.spec) kept.metadata.generation = kept.metadata.generation.next();
  return take_spec(kept, given);
}

// Fills in what admission added to the stored spec, so that a manifest that has not changed still equals it.
void inherit_admitted(const PodSpec& kept, PodSpec& given);

// The stored entry that given[index] updates: the one with its name, or else the one at its index if that was
// renamed or has no name. Null if there is neither.
template <class Named>
const Named* counterpart_in(const std::vector<Named>& stored, const std::vector<Named>& given,
                            std::size_t index) {
  const auto same = std::ranges::find(stored, given[index].name, &Named::name);
  if (same != stored.end() && !same->name.empty()) return &*same;
  const bool renamed =
      index < stored.size() &&
      (stored[index].name.empty() || std::ranges::count(given, stored[index].name, &Named::name) == 0);
  return renamed ? &stored[index] : nullptr;
}

inline constexpr const char* kImageRemoved =
    "an image cannot be removed, since the command would then run on the node itself; if that is meant, "
    "delete the object and create it again";

// The path of an `image` that `stored` sets and `given` leaves empty, if there is one.
std::optional<Field> removed_image(const PodSpec& stored, const PodSpec& given, const Field& at);

}  // namespace picket::sched
