#include "agent/api/objects/list_stream.h"

#include "agent/api/auth/redaction.h"

namespace picket::agent {
namespace {

// A shorter list is sent whole, with its length.
constexpr std::size_t kListPieceBytes = std::size_t{128} << 10;
// A client that sets a limit wants bounded pages, so it gets fewer objects if they are large.
constexpr std::size_t kLimitedListBytes = std::size_t{4} << 20;
constexpr int kPageTriesMax = 3;

class ListStream : public std::enable_shared_from_this<ListStream> {
 public:
  ListStream(Service& service, ListQuery query, Permissions caller, std::shared_ptr<Responder> responder)
      : service_(service),
        query_(std::move(query)),
        caller_(std::move(caller)),
        responder_(std::move(responder)) {}

  void ask_for_page() {
    if (responder_->gone()) return;
    List request = query_.request;
    // One more than is wanted shows whether there is a next page.
    if (request.page.limit > 0) request.page.limit = request.page.limit - count_ + 1;
    service_.ask(std::move(request), std::bind_front(&ListStream::on_page, shared_from_this()));
  }

 private:
  void on_page(Reply<List> reply) {
    redact(caller_, reply);
    // A copy may be older than the pages before.
    const bool goes_back = has_page_ && reply.stale && !head_.stale;
    if (!reply || goes_back) {
      if (has_page_ && (goes_back || is_retryable(reply.error())) && ++failures_ < kPageTriesMax)
        return ask_for_page();
      return give_up(reply
                         ? sched::Refusal{sched::Reason::kServiceUnavailable, "the mesh has lost its leader"}
                         : reply.error(),
                     reply.stale);
    }
    if (!std::exchange(has_page_, true)) {
      head_ = {.warnings = std::move(reply.warnings), .stale = reply.stale};
      place_.revision = query_.first_revision ? query_.first_revision : reply->revision;
    }
    failures_ = 0;
    const std::uint32_t limit = query_.request.page.limit;
    for (const sched::Object& object : reply->objects) {
      if (limit > 0 && count_ == limit) return finish(continue_token(place_.revision, last_));
      if (count_++ > 0) unsent_ += ',';
      unsent_ += query_.table ? table_row(object, *query_.table) : list_item(object);
      last_ = sched::ref_of(object);
    }
    if (!reply->resume_after) return finish({});
    query_.request.page.after = *reply->resume_after;
    if (limit > 0 && bytes_sent_ + unsent_.size() >= kLimitedListBytes)
      return finish(continue_token(place_.revision, *reply->resume_after));
    if (unsent_.size() < kListPieceBytes) return ask_for_page();

    if (bytes_sent_ == 0) {
      responder_->begin_body(head_);
      unsent_.insert(0, opening(nullptr));
    }
    bytes_sent_ += unsent_.size();
    responder_->write(std::exchange(unsent_, {}),
                      std::bind_front(&ListStream::ask_for_page, shared_from_this()));
  }

  [[nodiscard]] std::string opening(const ListPlace* place) const {
    return query_.table ? table_opening(query_.request.kind, place)
                        : list_opening(query_.request.kind, place);
  }

  void finish(std::string next_page) {
    place_.next_page = std::move(next_page);
    if (bytes_sent_ == 0)
      return responder_->respond(head_, opening(&place_) + unsent_ + list_closing(nullptr) + '\n');
    responder_->write(unsent_ + list_closing(&place_) + '\n', nullptr);
    responder_->end();
  }

  void give_up(const sched::Refusal& refusal, bool stale) {
    if (bytes_sent_ > 0) return responder_->abort();
    const int status = http_status(refusal.reason);
    responder_->respond({.status = status, .stale = stale}, refusal_body(refusal, status));
  }

  Service& service_;
  ListQuery query_;
  const Permissions caller_;
  std::shared_ptr<Responder> responder_;
  bool has_page_ = false;
  int failures_ = 0;  // In a row.
  HttpHead head_;
  ListPlace place_;
  std::uint32_t count_ = 0;
  sched::Ref last_;
  std::string unsent_;
  std::size_t bytes_sent_ = 0;
};

}  // namespace

void stream_list(Service& service, ListQuery query, Permissions caller,
                 std::shared_ptr<Responder> responder) {
  std::make_shared<ListStream>(service, std::move(query), std::move(caller), std::move(responder))
      ->ask_for_page();
}

}  // namespace picket::agent
