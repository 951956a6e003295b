#include "agent/api/callers.h"

#include <strings.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <span>

#include "agent/mesh/keys.h"
#include "base/text.h"

namespace picket::agent {
namespace {

using sched::Reason;

constexpr std::size_t kPeerGroupsMax = 1024;
constexpr uid_t kNoUser = static_cast<uid_t>(-1);

sched::Verdict<Visitor> visitor_in(Reply reply) {
  if (reply.refusal) return fail(std::move(*reply.refusal));
  return Visitor{std::move(reply.clearance).value_or(Clearance()), /*revocable=*/true, reply.stale};
}

std::string_view bearer_token(std::string_view authorization) {
  const std::string scheme(authorization.substr(0, authorization.find(' ')));
  return strcasecmp(scheme.c_str(), "Bearer") == 0 ? trim(authorization.substr(scheme.size())) : "";
}

}  // namespace

sched::Verdict<HttpSeats::Seat> HttpSeats::take(sched::UserId user) {
  const auto is_full = [](const Seat& pool, long limit) { return pool.use_count() > limit; };
  const auto at_limit = [](long limit, std::string_view of) {
    return sched::refuse(Reason::kServiceUnavailable,
                         fmt::format("the agent is at its limit of {} connections{}", limit, of));
  };
  if (is_full(all_, limits_.connections)) return at_limit(limits_.connections, "");
  if (!user) return all_;
  if (is_full(guests_, limits_.guests)) return at_limit(limits_.guests, " from users who are not admins");
  std::erase_if(by_guest_, [](const auto& each) { return each.second.use_count() == 1; });
  const Seat& own = by_guest_.try_emplace(user, std::make_shared<char>()).first->second;
  if (is_full(own, limits_.each_guest)) return at_limit(limits_.each_guest, " from one user");
  return Seat(std::make_shared<std::array<Seat, 3>>(std::array{all_, guests_, own}));
}

sched::Author user_on_socket(int fd) {
  ucred peer{.uid = kNoUser};
  socklen_t size = sizeof peer;
  getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  if (peer.uid == 0 || peer.uid == geteuid()) return std::nullopt;

  sched::Tenant user{sched::UserId(peer.uid), {sched::GroupId(peer.gid)}};
  std::array<gid_t, kPeerGroupsMax> groups{};
  size = sizeof groups;
  if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) < 0) size = 0;
  for (const gid_t group : std::span(groups).first(size / sizeof(gid_t))) user.groups.emplace_back(group);
  return user;
}

Doorman socket_doorman(Service& service, sched::Author user, HttpSeats::Seat seat) {
  return [&service, user = std::move(user), seat = std::move(seat)](
             std::string_view target, std::string_view /*authorization*/, const OnVisitor& done) {
    if (!user) return done(Visitor{{Access::kAdmin}});
    // These three are for anyone, also while the mesh cannot say who is a tenant.
    const Visitor stranger{{.tenant = *user}};
    if (target == "/readyz") return done(stranger);
    const std::string_view path = target.substr(0, target.find('?'));
    service.ask(Identify{.local = *user},
                [done, stranger, open = path == "/status" || path == "/metrics"](Reply reply) {
                  done(reply.refusal && open ? stranger : visitor_in(std::move(reply)));
                });
  };
}

Doorman https_doorman(Service& service, HttpSeats& seats, std::shared_ptr<Lobby::Place> place) {
  struct Held {
    std::shared_ptr<Lobby::Place> place;
    HttpSeats::Seat seat;
  };
  return [&service, &seats, held = std::make_shared<Held>(Held{std::move(place)})](
             std::string_view /*target*/, std::string_view authorization, const OnVisitor& done) {
    const std::string_view token = bearer_token(authorization);
    if (token.empty()) {
      return done(sched::refuse(Reason::kUnauthorized,
                                "a bearer token is needed: `picket kubeconfig` prints one, on any node"));
    }
    service.ask(Identify{digest_of(token)}, [&seats, held, done](Reply reply) {
      sched::Verdict<Visitor> visitor = visitor_in(std::move(reply));
      if (visitor && !held->seat) {
        sched::Verdict<HttpSeats::Seat> seat = seats.take(visitor->clearance.tenant.user);
        if (!seat) return done(fail(seat.error()));
        *held = {.seat = std::move(*seat)};
      }
      done(std::move(visitor));
    });
  };
}

}  // namespace picket::agent
