#include "agent/api/decode_queue.h"

namespace picket::agent {
namespace {

// Either may be passed by one body.
constexpr ByteCount kDecodedForEachCaller = mebibytes(4);
constexpr ByteCount kDecodedForAll = mebibytes(8);

}  // namespace

DecodeQueue::Ticket::~Ticket() {
  if (length_ == Length::kLong) queue_->decoding_long_ = false;
  queue_->count(caller_, ByteCount() - size_);
}

void DecodeQueue::Ticket::set_decoded(ByteCount size) {
  if (std::exchange(length_, Length::kShort) == Length::kLong) queue_->decoding_long_ = false;
  queue_->count(caller_, size_ = size);
}

void DecodeQueue::add(Caller caller, Length length, Start start) {
  Body body{caller, length, std::move(start)};
  // A long one does not pass those that wait.
  if (may_start(caller, length) && (length == Length::kShort || waiting_.empty())) return this->start(body);
  waiting_.push(caller, std::move(body));
  count(caller, {});
}

void DecodeQueue::stop() {
  post_ = [](const std::function<void()>&) {};
  waiting_ = {};
}

bool DecodeQueue::may_start(Caller caller, Length length) const {
  const auto held = by_caller_.find(caller);
  if (held != by_caller_.end() && held->second >= kDecodedForEachCaller) return false;
  return length == Length::kShort || (!decoding_long_ && total_ < kDecodedForAll);
}

void DecodeQueue::start(const Body& body) {
  decoding_long_ = decoding_long_ || body.length == Length::kLong;
  body.start(std::make_shared<Ticket>(shared_from_this(), body.caller, body.length));
}

// Each start ends in another count, which lets the next body go.
void DecodeQueue::count(Caller caller, ByteCount difference) {
  total_ += difference;
  by_caller_[caller] += difference;
  if (!by_caller_[caller]) by_caller_.erase(caller);
  if (waiting_.empty() || std::exchange(start_posted_, true)) return;
  post_([self = shared_from_this()] {
    self->start_posted_ = false;
    const auto may_go = [&](Caller each, const Body& body) { return self->may_start(each, body.length); };
    const std::optional<Body> next = self->waiting_.pop(may_go);
    if (next) self->start(*next);
  });
}

}  // namespace picket::agent
