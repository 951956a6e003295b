#include "sched/model/object.h"

#include "base/check.h"

namespace picket::sched {
namespace {

template <std::size_t kIndex = 0>
Object blank_at(std::size_t index) {
  if constexpr (kIndex + 1 < std::variant_size_v<Object>) {
    if (index != kIndex) return blank_at<kIndex + 1>(index);
  }
  PICKET_CHECK(index == kIndex);
  return Object(std::in_place_index<kIndex>);
}

template <class Pointer>
Pointer find_setback(auto& object) {
  return std::visit(
      [](auto& each) -> Pointer {
        if constexpr (requires { each.status.start_backoff; }) return &each.status.start_backoff;
        return nullptr;
      },
      object);
}

}  // namespace

Object blank(Kind kind) { return blank_at(static_cast<std::size_t>(kind)); }

Metadata& metadata_of(Object& object) {
  return std::visit([](auto& each) -> Metadata& { return each.metadata; }, object);
}

const Metadata& metadata_of(const Object& object) {
  return std::visit([](const auto& each) -> const Metadata& { return each.metadata; }, object);
}

Ref ref_of(const Object& object) {
  return {kind_of(object), metadata_of(object).name_space, metadata_of(object).name};
}

ObjectReference reference_to(const Object& object) {
  const Metadata& metadata = metadata_of(object);
  return {std::string(info(kind_of(object)).api_version), std::string(name_of(kind_of(object))),
          metadata.name_space, metadata.name, metadata.uid};
}

std::optional<StartBackoff>* start_backoff_of(Object& object) {
  return find_setback<std::optional<StartBackoff>*>(object);
}

const StartBackoff* start_backoff_in(const Object& object) {
  const auto* start_backoff = find_setback<const std::optional<StartBackoff>*>(object);
  return start_backoff != nullptr && *start_backoff ? &**start_backoff : nullptr;
}

}  // namespace picket::sched
