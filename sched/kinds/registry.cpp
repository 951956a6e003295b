#include "sched/kinds/registry.h"

#include <array>

#include "base/footprint.h"
#include "base/wire.h"

namespace picket::sched {
namespace {

template <IsKind T>
constexpr Object::Operations kOperationsOf = {
    .blank = []() -> Object { return T{}; },
    .copy = [](const Object& object) -> Object { return object_cast<T>(object); },
    .destroy = [](void* value) { delete static_cast<T*>(value); },
    .equal = [](const Object& a, const Object& b) { return object_cast<T>(a) == object_cast<T>(b); },
    .copy_status =
        []([[maybe_unused]] const Object& from, [[maybe_unused]] Object& to) {
          if constexpr (requires(T object) { object.status; })
            object_cast<T>(to).status = object_cast<T>(from).status;
        },
    .encode = [](const Object& object) { return wire::encode(object_cast<T>(object)); },
    .decode = [](std::string_view bytes,
                 Object& object) { return wire::decode_into(bytes, object_cast<T>(object)); },
    .footprint = [](const Object& object) { return picket::footprint_of(object_cast<T>(object)); },
};

// An array with `make(std::type_identity<T>)` for each kind's type T, by number.
constexpr auto for_each_kind(auto make) {
  return [&]<std::uint8_t... kNumbers>(std::integer_sequence<std::uint8_t, kNumbers...>) {
    return std::array{make(std::type_identity<TypeOfKind<kNumbers>>())...};
  }(std::make_integer_sequence<std::uint8_t, kKindCount>());
}

template <class T>
const Descriptor& descriptor_for(std::type_identity<T> /*type*/) {
  return Registration<kKindOf<T>>::descriptor();
}

}  // namespace

const Object::Operations& Object::operations(Kind kind) {
  static constexpr auto kAll = for_each_kind([]<class T>(std::type_identity<T>) { return kOperationsOf<T>; });
  return kAll.at(static_cast<std::size_t>(kind));
}

const Descriptor& descriptor_of(Kind kind) {
  static const auto all = for_each_kind([](auto type) { return &descriptor_for(type); });
  return *all.at(static_cast<std::size_t>(kind));
}

std::span<const KindInfo> all_kinds() {
  static const auto all = for_each_kind([](auto type) { return descriptor_for(type).info; });
  return all;
}

std::span<const std::string_view> names(Kind /*kind*/) {
  static const auto all = for_each_kind([](auto type) { return descriptor_for(type).info.name; });
  return all;
}

}  // namespace picket::sched
