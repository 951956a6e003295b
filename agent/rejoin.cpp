#include "agent/rejoin.h"

#include "agent/enrol.h"
#include "agent/mesh/keys.h"
#include "agent/net/tls.h"
#include "base/log.h"

namespace picket::agent {
namespace {

constexpr Duration kRetryRejoinAfter{500};

Result<Reply> ask_to_rejoin(EventLoop& loop, const Identity& identity, const std::vector<Address>& peers) {
  const Certificate shown = PICKET_TRY(self_sign(identity.former_key));
  const auto tls = PICKET_TRY(Tls::make(loop.context(), identity.former_key, shown, identity.cluster));
  const Join join{.name = identity.name, .successor = PICKET_TRY(public_part(identity.key))};
  const std::unique_ptr<Alarm> pause = loop.alarm([&] { loop.stop(); });
  std::vector<std::string> last_faults(peers.size());
  for (std::size_t i = 0; !loop.signalled() && !peers.empty(); i = (i + 1) % peers.size()) {
    Reply reply = ask_to_join(loop, *tls, peers[i], join);
    if (reply.welcome) return reply;
    if (loop.signalled() || !reply.refusal) break;
    // Only the leader's own word is final: an address may have gone to another machine.
    if (reply.refusal->reason == sched::Reason::kNotFound) return reply;
    if (std::exchange(last_faults[i], reply.refusal->message) != reply.refusal->message)
      log::warning("cannot rejoin through {}: {}; still trying", peers[i].text(), last_faults[i]);
    pause->set(loop.now() + kRetryRejoinAfter);
    loop.run();
  }
  return fail("stopped before it had rejoined the mesh");
}

// A pod whose monitor or files are still there is adopted. Any other may have run, in whatever boot, so it
// follows its restart policy.
store::Batch records_to_resume(const Reply& reply) {
  store::Batch batch{{record_of(reply.welcome->roster)}};
  for (const sched::Assignment& assignment : reply.assignments) {
    if (assignment.goal != sched::Goal::kPrepare)
      batch.puts.push_back(record_of(LocalTask{assignment, platform::BootId("unknown")}));
  }
  for (const sched::Briefing& briefing : reply.briefings) batch.puts.push_back(record_of(briefing));
  return batch;
}

}  // namespace

Result<> rejoin(EventLoop& loop, store::Database& database, const Options& options) {
  Local local = PICKET_TRY(database.local_records().and_then(read_local));
  if (!local.identity || local.identity->former_key.empty()) return {};
  Identity& identity = *local.identity;
  const MemberId former = member_id_of(PICKET_TRY(public_part(identity.former_key).and_then(fingerprint_of)));
  std::vector<Address> peers;
  for (const Contact& contact : local.roster.replicas) {
    if (contact.member != former) peers.push_back(contact.address);
  }
  peers.insert(peers.end(), options.peers.begin(), options.peers.end());
  if (options.join) peers.push_back(options.join->address);

  const Reply reply = PICKET_TRY(ask_to_rejoin(loop, identity, peers));
  identity.former_key = {};
  if (!reply.welcome && options.join) return database.write_local({{record_of(identity)}});
  if (!reply.welcome) return fail(reply.refusal->message + ": start it with --join TOKEN");
  identity.chain = reply.welcome->chain;
  store::Batch batch = records_to_resume(reply);
  batch.puts.push_back(record_of(identity));
  log::info("rejoined the mesh under a new identity");
  return database.write_local(batch);
}

}  // namespace picket::agent
