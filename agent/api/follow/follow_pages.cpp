#include "agent/api/follow/follow_pages.h"

#include <span>

namespace picket::agent {
namespace {

class PagedFollow : public std::enable_shared_from_this<PagedFollow> {
 public:
  PagedFollow(RequestHandler& mesh, Follow request, std::function<bool(Reply<Follow>&)> on_page,
              OnReply<Follow> done)
      : mesh_(mesh), request_(std::move(request)), on_page_(std::move(on_page)), done_(std::move(done)) {
    request_.paged = true;
  }

  void ask(sched::Serial after) {
    if (!after) whole_.reset();
    request_.after = after;
    mesh_.ask(request_, std::bind_front(&PagedFollow::take, shared_from_this()));
  }

 private:
  void take(Reply<Follow> page) {
    if (!on_page_(page)) return;
    // An older leader gives all the pods at once, in order and with no ranks.
    if (!page || page->ranks.size() + 1 != page->objects.size()) return done_(std::move(page));
    const sched::Serial resume_after = page->resume_after;
    if (!whole_) {
      whole_ = std::move(page);
    } else if (continues(page)) {
      std::ranges::move(std::span(page->objects).subspan(1), std::back_inserter((*whole_)->objects));
      std::ranges::copy(page->ranks, std::back_inserter((*whole_)->ranks));
    } else {
      return ask({});
    }
    if (resume_after) return ask(resume_after);
    sched::sort_by_rank(std::span((*whole_)->objects).subspan(1), (*whole_)->ranks);
    done_(std::move(*whole_));
  }

  // Not so if the job was made anew, or the leader came or went.
  [[nodiscard]] bool continues(const Reply<Follow>& page) const {
    return page.stale == whole_->stale &&
           page->objects.front().metadata().uid == (*whole_)->objects.front().metadata().uid;
  }

  RequestHandler& mesh_;
  Follow request_;
  const std::function<bool(Reply<Follow>&)> on_page_;
  const OnReply<Follow> done_;
  std::optional<Reply<Follow>> whole_;
};

}  // namespace

void follow_in_pages(RequestHandler& mesh, Follow request, std::function<bool(Reply<Follow>&)> on_page,
                     OnReply<Follow> done) {
  std::make_shared<PagedFollow>(mesh, std::move(request), std::move(on_page), std::move(done))->ask({});
}

}  // namespace picket::agent
