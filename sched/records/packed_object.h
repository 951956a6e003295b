#pragma once

#include <array>
#include <memory>
#include <string>

#include "sched/model/object.h"

namespace picket::sched {

// An object in its stored encoding, which takes about a tenth of the memory.
struct PackedObject {
  Kind kind = Kind::kNone;
  bool paged_out = false;  // Its values are empty here, and whole in the store.
  Revision revision;
  ByteCount stored_size;                    // Of the whole object, values included.
  std::shared_ptr<const std::string> spec;  // Shared with other objects that have the same.
  std::string other_fields;

  [[nodiscard]] Object unpack() const;
};

class ObjectPacker {
 public:
  PackedObject pack(const Object& object);

 private:
  // By hash. Like jobs and the pods of one job come close together, so a few slots find nearly every repeat.
  std::array<std::weak_ptr<const std::string>, 64> recent_specs_;
};

}  // namespace picket::sched
