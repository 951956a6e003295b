#include "agent/api/server.h"

#include <asio/io_context.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/post.hpp>
#include <fcntl.h>
#include <unistd.h>

#include "agent/api/auth/authentication.h"
#include "agent/api/memory_need.h"
#include "agent/api/routes.h"
#include "agent/http/connection.h"
#include "agent/http/unix_socket.h"
#include "agent/net/https.h"

namespace picket::agent {
namespace {

using Local = asio::local::stream_protocol;

class SocketServer final : public ApiServer {
 public:
  SocketServer(asio::io_context& loop, int fd, std::string path, Service& service, const HttpLimits& limits)
      : acceptor_(loop, Local(), fd),
        pause_(loop),
        path_(std::move(path)),
        service_(service),
        limits_(limits),
        review_timer_(loop),
        bodies_(std::make_shared<DecodeQueue>(
            [&loop](std::function<void()> work) { asio::post(loop, std::move(work)); })) {
    accept();
  }
  ~SocketServer() override {
    budget_->stop();
    bodies_->stop();
    unlink(path_.c_str());
  }

  void take_over(HttpsClient& client) override {
    const auto connection =
        connect(std::move(client.stream), https_authenticator(service_, limiter_, client.slot));
    client.slot->evict = [weak = std::weak_ptr(connection)] {
      if (const auto open = weak.lock()) open->close();
    };
    connection->serve();
  }

 private:
  static constexpr long kMaxTurnedAway = 64;
  static constexpr Duration kPause{50};

  void accept() {
    acceptor_.async_accept([this](std::error_code fault, Local::socket socket) {
      if (fault == asio::error::operation_aborted) return;
      if (!fault) {
        admit(std::move(socket));
        return accept();
      }
      // Out of descriptors, most likely. Trying again at once would spin.
      pause_.expires_after(kPause);
      pause_.async_wait([this](std::error_code cancelled) {
        if (!cancelled) accept();
      });
    });
  }

  template <class Transport>
  std::shared_ptr<HttpConnection<Transport>> connect(Transport transport, Authenticator authenticator) {
    return std::make_shared<HttpConnection<Transport>>(
        std::move(transport), std::move(authenticator),
        HttpHandler{memory_need_of, std::bind_front(route, std::ref(service_), std::ref(*bodies_))}, limits_,
        budget_);
  }

  void review_budget_in(Duration delay) {
    const auto at = std::chrono::steady_clock::now() + delay;
    if (review_due_ && review_timer_.expiry() <= at) return;
    review_due_ = true;
    review_timer_.expires_at(at);
    review_timer_.async_wait([this](std::error_code cancelled) {
      if (cancelled) return;
      review_due_ = false;
      budget_->review(platform::boot_time());
    });
  }

  void admit(Local::socket socket) {
    fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);
    const sched::Author user = user_on_socket(socket.native_handle());
    const sched::Verdict<ConnectionLimiter::Slot> slot = limiter_.take(user ? user->user : sched::UserId());
    if (slot) {
      connect(std::move(socket), socket_authenticator(service_, user, *slot))->serve();
    } else if (turned_away_.use_count() <= kMaxTurnedAway) {
      connect(std::move(socket), socket_authenticator(service_, user, turned_away_))->turn_away(slot.error());
    }
  }

  Local::acceptor acceptor_;
  asio::steady_timer pause_;
  std::string path_;
  Service& service_;
  HttpLimits limits_;
  asio::steady_timer review_timer_;
  bool review_due_ = false;
  std::shared_ptr<DecodeQueue> bodies_;
  // Connections may outlive the server.
  std::shared_ptr<MemoryBudget> budget_ =
      std::make_shared<MemoryBudget>(limits_.memory, std::bind_front(&SocketServer::review_budget_in, this));
  ConnectionLimiter limiter_{limits_};
  ConnectionLimiter::Slot turned_away_ = std::make_shared<char>();
};

}  // namespace

Result<std::unique_ptr<ApiServer>> ApiServer::open(asio::io_context& loop, const std::string& socket,
                                                   Service& service, const HttpLimits& limits) {
  const int fd = PICKET_TRY(listen_unix(socket));
  return std::make_unique<SocketServer>(loop, fd, socket, service, limits);
}

}  // namespace picket::agent
