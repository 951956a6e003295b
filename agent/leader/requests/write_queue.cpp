#include "agent/leader/requests/write_queue.h"

#include "sched/records/records.h"

namespace picket::agent {
namespace {

constexpr ByteCount kWrittenPerStep = mebibytes(2);
constexpr ByteCount kWaitingWritesMax = mebibytes(48);
constexpr ByteCount kSmallestWrite = kibibytes(8);

// A Create has one too, since its retry is answered with the stored object.
std::optional<sched::Ref> target_of(const Request& request) {
  return std::visit(
      []<class R>(const R& write) -> std::optional<sched::Ref> {
        if constexpr (OneOf<R, Patch, Delete>) return write.ref;
        if constexpr (OneOf<R, Create, Replace>) return sched::ref_of(write.object);
        return std::nullopt;
      },
      request);
}

ByteCount size_of_write(const Request& request) {
  return std::visit(
      []<class R>(const R& write) {
        if constexpr (OneOf<R, Create, Replace>) return footprint_of(write.object);
        if constexpr (std::same_as<R, Patch>) return byte_count(write.text.size());
        return ByteCount();
      },
      request);
}

}  // namespace

bool WriteQueue::add(Write write) {
  const ByteCount size = size_of_write(write.forwarded.request);
  // A delete takes no room, and is how a caller relieves the mesh.
  if (size && waiting_size_ > kWaitingWritesMax) return false;
  waiting_size_ += size;
  waiting_.push_back({std::move(write), size});
  apply_waiting();
  return true;
}

void WriteQueue::on_step() {
  applied_size_ = {};
  apply_waiting();
}

void WriteQueue::apply_waiting() {
  while (!waiting_.empty() && !paging_in_ && applied_size_ < kWrittenPerStep) {
    const sched::Ref target = target_of(waiting_.front().write.forwarded.request).value();
    if (const std::optional<sched::Uid> uid = scheduler_.paged_out(target)) return page_in(target, *uid);
    apply_first();
  }
}

void WriteQueue::apply_first() {
  Waiting first = std::move(waiting_.front());
  waiting_.pop_front();
  waiting_size_ -= first.size;
  // The reply is a copy of the object, however small the request.
  applied_size_ +=
      std::max({first.size, scheduler_.size_of(*target_of(first.write.forwarded.request)), kSmallestWrite});
  hooks_.apply(std::move(first.write));
}

// Only a write changes a paged-out object, and the others wait behind this one. But its namespace may be
// deleted.
void WriteQueue::page_in(const sched::Ref& ref, const sched::Uid& uid) {
  paging_in_ = true;
  storage_.read_objects(
      {key_of(ref.kind, uid)}, lifetime_.guard([this, ref](const Result<std::vector<sched::Object>>& read) {
        if (read) scheduler_.page_in(read->front());
        if (scheduler_.paged_out(ref))
          return hooks_.on_read_failed(
              read ? Error{"the store has another version of " + sched::title_of(ref)} : read.error());
        paging_in_ = false;
        apply_first();
        apply_waiting();
      }));
}

}  // namespace picket::agent
