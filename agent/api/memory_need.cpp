#include "agent/api/memory_need.h"

#include "agent/api/objects/paths.h"
#include "agent/http/message.h"

namespace picket::agent {
namespace {

// A body is held as text, as an object, as that object's copy for the leader, and as the response.
constexpr std::int64_t kCopiesOfBody = 6;
constexpr ByteCount kLargeBody = kibibytes(128);
// The largest ConfigMap, a page of a list, or a chunk of a backup.
constexpr ByteCount kResponse = kibibytes(1280);

}  // namespace

MemoryNeed memory_need_of(std::string_view method, std::string_view target, ByteCount body) {
  MemoryNeed need{body * kCopiesOfBody, body >= kLargeBody};
  const sched::Verdict<Target> parsed =
      method == "POST" || method == "PUT" ? sched::Verdict<Target>() : Target::parse(target);
  if (!parsed || parsed->path.empty()) return need;
  const std::string shape = shape_of(parsed->path).shape;
  const bool is_list = shape.ends_with("PLURAL") || shape.ends_with("EVERYWHERE") || shape == "/backup";
  if (is_list || shape == "PLURAL/NAME") need.bytes += kResponse;
  need.bulk = need.bulk || is_list;
  return need;
}

}  // namespace picket::agent
