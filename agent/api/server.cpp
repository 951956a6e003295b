#include "agent/api/server.h"

#include <asio/io_context.hpp>
#include <asio/local/stream_protocol.hpp>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/api/connection.h"
#include "agent/api/routes.h"
#include "agent/api/unix_socket.h"

namespace picket::agent {
namespace {

using Local = asio::local::stream_protocol;

Access access_on(int fd) {
  ucred peer{};
  socklen_t size = sizeof peer;
  const bool known = getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
  return known && (peer.uid == 0 || peer.uid == geteuid()) ? Access::kAdmin : Access::kStranger;
}

// Counts the seats that are still held, which may outlive it.
class Seats {
 public:
  [[nodiscard]] std::shared_ptr<void> take() const { return token_; }
  [[nodiscard]] long taken() const { return token_.use_count() - 1; }

 private:
  std::shared_ptr<void> token_ = std::make_shared<char>();
};

class SocketServer final : public ApiServer {
 public:
  SocketServer(asio::io_context& loop, int fd, std::string path, Service& service, const HttpLimits& limits)
      : acceptor_(loop, Local(), fd),
        pause_(loop),
        path_(std::move(path)),
        service_(service),
        limits_(limits) {
    accept();
  }
  ~SocketServer() override { unlink(path_.c_str()); }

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

  void admit(Local::socket socket) {
    fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);
    const Access access = access_on(socket.native_handle());
    const auto connection = [&](const Seats& seats) {
      return std::make_shared<HttpConnection<Local::socket>>(
          std::move(socket), access, std::bind_front(route, std::ref(service_)), limits_, seats.take());
    };
    std::string limit;
    if (admins_.taken() + strangers_.taken() >= limits_.connections) {
      limit = fmt::format("{} connections", limits_.connections);
    } else if (access == Access::kStranger && strangers_.taken() >= limits_.strangers) {
      limit = fmt::format("{} connections from users who are not admins", limits_.strangers);
    }
    if (limit.empty()) {
      connection(access == Access::kAdmin ? admins_ : strangers_)->serve();
    } else if (turned_away_.taken() < kMaxTurnedAway) {
      connection(turned_away_)
          ->turn_away({sched::Reason::kServiceUnavailable, "the agent is at its limit of " + limit});
    }
  }

  Local::acceptor acceptor_;
  asio::steady_timer pause_;
  std::string path_;
  Service& service_;
  HttpLimits limits_;
  Seats admins_;
  Seats strangers_;
  Seats turned_away_;
};

}  // namespace

Result<std::unique_ptr<ApiServer>> ApiServer::open(asio::io_context& loop, const std::string& socket,
                                                   Service& service, const HttpLimits& limits) {
  const int fd = PICKET_TRY(listen_unix(socket));
  return std::make_unique<SocketServer>(loop, fd, socket, service, limits);
}

}  // namespace picket::agent
