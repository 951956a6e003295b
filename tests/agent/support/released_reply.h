#pragma once

#include "agent/protocol/reply.h"

namespace picket::agent {

// A reply as picket 0.1.0 sends and reads it: one message with the fields of every response.
struct ReleasedReply {
  std::optional<sched::Refusal> refusal;
  std::vector<sched::Object> objects;
  sched::Revision revision;
  bool stale = false;
  std::optional<sched::Overview> overview;
  std::optional<Output> output;
  std::string token;
  std::optional<Enrollment> joined;
  std::optional<sched::GangReport> outlook;
  std::optional<sched::DryRunResult> forecast;
  bool partial = false;
  std::vector<std::string> warnings;
  std::string document;
  std::vector<sched::Assignment> assignments;
  std::vector<sched::PeerList> peer_lists;
  std::optional<Permissions> permissions;
  std::vector<Credential> credentials;
  std::optional<ApiEndpoint> endpoint;
  std::optional<platform::ExecAnswer> exec;
  std::vector<WatchedChange> changes;
  std::vector<sched::NamespaceName> name_spaces;
  bool expired = false;
  std::optional<NodeUsage> usage;
  std::optional<IdentityState> identity;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.refusal);
    visit.internal(2, self.objects);
    visit.internal(3, self.revision);
    visit.internal(4, self.stale);
    visit.internal(5, self.overview);
    visit.internal(6, self.output);
    visit.internal(7, self.token);
    visit.internal(8, self.joined);
    visit.internal(9, self.outlook);
    visit.internal(10, self.forecast);
    visit.internal(30, self.document);
    visit.internal(31, self.assignments);
    visit.internal(32, self.peer_lists);
    visit.internal(35, self.partial);
    visit.internal(20, self.warnings);
    visit.internal(25, self.permissions);
    visit.internal(26, self.credentials);
    visit.internal(27, self.endpoint);
    visit.internal(50, self.exec);
    visit.internal(45, self.changes);
    visit.internal(46, self.name_spaces);
    visit.internal(47, self.expired);
    visit.internal(55, self.usage);
    visit.internal(33, self.identity);
  }
};

inline ReleasedReply released_refusal(sched::Reason reason, std::string message) {
  return {.refusal = sched::Refusal{reason, std::move(message)}};
}

// Each passes a reply over the wire.
AnyReply from_released(const ReleasedReply& reply);
ReleasedReply to_released(const AnyReply& reply);

}  // namespace picket::agent
