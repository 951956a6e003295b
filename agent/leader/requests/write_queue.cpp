#include "agent/leader/requests/write_queue.h"

#include "sched/records/records.h"

namespace picket::agent {
namespace {

constexpr ByteCount kWrittenPerStep = mebibytes(2);
constexpr Duration kWritingPerStep{15};
// By then the write's caller has been told that it may or may not take effect.
constexpr Duration kWriteDroppedAfter{10'000};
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
  const sched::Ref target = target_of(write.forwarded.request).value();
  waiting_.push(target.name_space, {std::move(write), size, loop_.now()});
  apply_waiting();
  return true;
}

void WriteQueue::on_step() {
  applied_size_ = {};
  time_is_up_ = nullptr;
  apply_waiting();
}

void WriteQueue::apply_waiting() {
  while (!waiting_.empty() && !paging_in_ && applied_size_ < kWrittenPerStep &&
         !(time_is_up_ && time_is_up_())) {
    Waiting next = waiting_.pop().value();
    waiting_size_ -= next.size;
    if (loop_.now() - next.since > kWriteDroppedAfter) continue;
    const std::optional<sched::Uid> uid = scheduler_.paged_out(*target_of(next.write.forwarded.request));
    uid ? page_in(std::move(next), *uid) : apply(std::move(next));
  }
}

void WriteQueue::apply(Waiting next) {
  if (!time_is_up_) time_is_up_ = loop_.time_budget(kWritingPerStep);
  // The reply is a copy of the object, however small the request.
  applied_size_ +=
      std::max({next.size, scheduler_.size_of(*target_of(next.write.forwarded.request)), kSmallestWrite});
  hooks_.apply(std::move(next.write));
}

// Only a write changes a paged-out object, and the others wait behind this one. But its namespace may be
// deleted.
void WriteQueue::page_in(Waiting next, const sched::Uid& uid) {
  const sched::Ref ref = target_of(next.write.forwarded.request).value();
  paging_in_ = std::move(next);
  storage_.read_objects(
      {key_of(ref.kind, uid)}, lifetime_.guard([this, ref](Result<std::vector<sched::Object>> read) {
        copier_.when_idle(std::bind_front(&WriteQueue::finish_paging_in, this, ref, std::move(read)));
      }));
}

void WriteQueue::finish_paging_in(const sched::Ref& ref, const Result<std::vector<sched::Object>>& read) {
  if (read) scheduler_.page_in(read->front());
  if (scheduler_.paged_out(ref))
    return hooks_.on_read_failed(read ? Error{"the store has another version of " + sched::title_of(ref)}
                                      : read.error());
  apply(*std::exchange(paging_in_, std::nullopt));
  apply_waiting();
}

}  // namespace picket::agent
