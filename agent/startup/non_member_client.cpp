#include "agent/startup/non_member_client.h"

#include "agent/protocol/frames.h"

namespace picket::agent {
namespace {

using sched::Reason;

AnyReply ask_as_non_member(AsioLoop& loop, Tls& tls, const std::vector<Address>& addresses,
                           const Hello& request, Duration timeout) {
  // A signal ends the wait before the connections have closed, so their handlers may outlast this call.
  struct Round {
    std::vector<std::shared_ptr<Connection>> connections;
    std::size_t open = 0;
    std::optional<AnyReply> reply;

    void close_all(const Error& why) const {
      for (const auto& each : connections) each->close(why);
    }
    void take(AnyReply answer, Connection& from) {
      const bool is_retryable = answer.refusal && answer.refusal->reason == Reason::kServiceUnavailable;
      if (!reply || !is_retryable) reply = std::move(answer);
      is_retryable ? from.close({}) : close_all({});
    }
  } round;
  const Lifetime lifetime;
  const std::unique_ptr<Timer> deadline = loop.timer([&] { round.close_all({"no answer in time"}); });
  deadline->set(loop.now() + timeout);
  for (const Address& address : addresses) {
    Connection* connection = round.connections.emplace_back(tls.dial(address)).get();
    ++round.open;
    connection->send(encode_hello(request));
    connection->start({
        .on_open =
            lifetime.guard([&round, connection, joins = request.join.has_value()](const TlsPeer& caller) {
              if (caller.member) return;
              round.take(refused(joins ? Reason::kForbidden : Reason::kServiceUnavailable,
                                 "it is not a member of the mesh that this token is for"),
                         *connection);
            }),
        .on_frame = lifetime.guard([&round, connection](std::string_view frame) {
          const Result<Hello> answer = decode_hello(frame);
          round.take(
              answer ? answer->reply.value_or(refused(Reason::kBadRequest, "its answer has no reply in it"))
                     : refused(Reason::kBadRequest, answer.error().message),
              *connection);
        }),
        .on_close = lifetime.guard([&](const Error& why) {
          if (!round.reply) round.reply = refused(Reason::kServiceUnavailable, why.message);
          if (--round.open == 0) loop.stop();
        }),
    });
  }
  if (round.open > 0) loop.run();
  round.close_all({});
  return round.reply.value_or(refused(Reason::kServiceUnavailable, "no answer"));
}

}  // namespace

Reply<Join> ask_to_join(AsioLoop& loop, Tls& tls, const std::vector<Address>& addresses, const Join& join) {
  constexpr Duration kJoinTimeout{10'000};
  Reply<Join> reply = reply_as<Join>(ask_as_non_member(loop, tls, addresses, {.join = join}, kJoinTimeout));
  if (reply && reply->enrollment.chain.empty())
    return sched::refuse(Reason::kBadRequest, "its answer has no certificate in it");
  return reply;
}

Reply<CheckIdentity> ask_about_identity(AsioLoop& loop, Tls& tls, const std::vector<Address>& addresses,
                                        const CheckIdentity& check, Duration timeout) {
  return reply_as<CheckIdentity>(ask_as_non_member(loop, tls, addresses, {.check = check}, timeout));
}

}  // namespace picket::agent
