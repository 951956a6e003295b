#include "sched/records/packed_object.h"

#include "base/wire_fields.h"

namespace picket::sched {
namespace {

constexpr int kSpecField = 2;  // Of a Resource.

}  // namespace

Object PackedObject::unpack() const {
  Object object = blank(kind);
  const auto decode = Object::operations(kind).decode;
  PICKET_CHECK(decode(other_fields, object) && decode(*spec, object));
  return object;
}

PackedObject ObjectPacker::pack(const Object& object) {
  const std::string bytes = Object::operations(object.kind()).encode(object);
  PackedObject packed{
      .kind = object.kind(), .revision = object.metadata().revision, .stored_size = byte_count(bytes.size())};
  std::string spec;
  const std::vector<wire::Field> fields = wire::split_fields(bytes).value();
  for (const wire::Field& field : fields)
    (field.number == kSpecField ? spec : packed.other_fields) += field.whole;
  packed.other_fields.shrink_to_fit();

  std::weak_ptr<const std::string>& recent =
      recent_specs_.at(std::hash<std::string>()(spec) % recent_specs_.size());
  packed.spec = recent.lock();
  if (!packed.spec || *packed.spec != spec) {
    spec.shrink_to_fit();
    recent = packed.spec = std::make_shared<const std::string>(std::move(spec));
  }
  return packed;
}

}  // namespace picket::sched
