#pragma once

#include <functional>
#include <variant>

#include "agent/codec/patch.h"
#include "agent/protocol/credential.h"
#include "agent/protocol/health.h"
#include "agent/protocol/member.h"
#include "agent/protocol/usage.h"
#include "agent/protocol/watch.h"
#include "platform/spec/exec_call.h"
#include "sched/plugins/peer_list.h"
#include "sched/scheduler.h"

// What a caller can ask of the mesh, once the API has taken the HTTP and JSON off it.
namespace picket::platform {
class ImageStore;
}

namespace picket::agent {

using OutputCursor = Number<struct OutputCursorTag>;
using ReaderId = Number<struct ReaderIdTag>;

struct Create {
  sched::Object object;
  bool dry_run = false;
  sched::Author author;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.object);
    visit.internal(2, self.dry_run);
    visit.internal(25, self.author);
  }
};

struct Replace {
  sched::Object object;
  bool dry_run = false;
  sched::Author author;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.object);
    visit.internal(2, self.dry_run);
    visit.internal(25, self.author);
  }
};

// The leader merges it into the object as it is then, so that no concurrent write is lost.
struct Patch {
  sched::Ref ref;
  std::string text;
  bool dry_run = false;
  sched::Author author;
  PatchType type = PatchType::kMerge;
  Validation validation = Validation::kIgnore;  // Of the patched object.

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.ref);
    visit.internal(2, self.text);
    visit.internal(3, self.dry_run);
    visit.internal(4, self.type);
    visit.internal(5, self.validation);
    visit.internal(25, self.author);
  }
};

struct Delete {
  sched::Ref ref;
  sched::DeleteOptions options;
  bool dry_run = false;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.ref);
    visit.internal(2, self.options);
    visit.internal(3, self.dry_run);
  }
};

struct Get {
  sched::Ref ref;

  static void fields(auto& self, auto& visit) { visit.internal(1, self.ref); }
};

struct List {
  sched::Kind kind = sched::Kind::kPod;
  sched::NamespaceName name_space;  // Empty for all.
  sched::Selector selector;
  sched::Page page;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.kind);
    visit.internal(2, self.name_space);
    visit.internal(3, self.selector);
    visit.internal(4, self.page);
  }
};

// Gets an object and, after it, a Job's pods. It waits up to a second for one of them to be newer than
// `seen`, which is the revision of an earlier reply.
struct Follow {
  sched::Ref ref;
  sched::Revision seen;
  bool for_tenant = false;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.ref);
    visit.internal(2, self.seen);
    visit.internal(3, self.for_tenant);
  }
};

struct GetOverview {
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

struct Why {
  sched::Ref ref;
  sched::NodesListed listed = sched::NodesListed::kFew;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.ref);
    visit.internal(2, self.listed);
  }
};

struct GetForecast {
  std::vector<sched::Object> objects;
  sched::Author author;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.objects);
    visit.internal(25, self.author);
  }
};

// Gets the next piece of a placed pod's output. With `wait`, it waits up to a second for there to be some.
struct ReadOutput {
  sched::NodeName node;
  sched::TaskId task;
  sched::ContainerName container;
  OutputCursor from;
  bool wait = false;
  ReaderId holder;         // If set, takes or renews a lease on the output from `from` on.
  bool hold_only = false;  // Nothing is read.
  std::optional<OutputCursor> until;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.node);
    visit.internal(2, self.task);
    visit.internal(3, self.container);
    visit.internal(4, self.from);
    visit.internal(5, self.wait);
    visit.internal(6, self.holder);
    visit.internal(7, self.hold_only);
    visit.internal(8, self.until);
  }
};

// One step of running a command in a placed pod.
struct Exec {
  sched::NodeName node;
  sched::TaskId task;
  platform::ExecId session;
  platform::ExecStep step;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.node);
    visit.internal(2, self.task);
    visit.internal(3, self.session);
    visit.internal(4, self.step);
  }
};

struct GetToken {
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// From a node that is not a member yet. The agent that it dialled fills in the key that TLS proved.
struct Join {
  JoinSecret secret;
  sched::NodeName name;
  PublicKey key;
  PublicKey successor;  // From a member that lost its database, instead of a secret: its new key.

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.secret);
    visit.internal(2, self.name);
    visit.internal(3, self.key);
    visit.internal(30, self.successor);
  }
};

// From a starting agent, before it acts as a member: does another machine have its identity? The agent that
// it dialled fills in the key that TLS proved.
struct CheckIdentity {
  PublicKey key;
  Incarnation last;  // The newest on its disk.
  Location location;
  bool moved = false;    // Its disk last ran at another location.
  bool refused = false;  // It has given up, and only reports that.
  std::string host;      // For that report.

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.key);
    visit.internal(2, self.last);
    visit.internal(3, self.location);
    visit.internal(4, self.moved);
    visit.internal(5, self.refused);
    visit.internal(6, self.host);
  }
};

enum class IdentityState : std::uint8_t {
  kFree,
  kInUse,       // An agent with that key is in touch, or was a moment ago.
  kClaimed,     // Another moved disk asked first.
  kOutdated,    // The member has started since from another disk.
  kRolledBack,  // The member has started since from this very disk, which has forgotten that.
};

struct GetBackup {
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// For the agent that is asked, which never forwards it.
struct Recover {
  bool dry_run = false;

  static void fields(auto& self, auto& visit) { visit.internal(1, self.dry_run); }
};

using Request =
    std::variant<Create, Replace, Delete, Get, List, Follow, GetOverview, ReadOutput, GetToken, Join, Why,
                 GetForecast, Patch, GetBackup, Recover, Identify, IssueCredential, ListCredentials,
                 RevokeCredential, Watch, ReadUsage, Exec, CheckIdentity, Unrecognized>;

inline bool is_write(const Request& request) {
  return std::holds_alternative<Create>(request) || std::holds_alternative<Replace>(request) ||
         std::holds_alternative<Patch>(request) || std::holds_alternative<Delete>(request);
}

// Deleting a Node removes its member from the mesh. Null for any other request.
inline const Delete* as_node_removal(const Request& request) {
  const auto* removal = std::get_if<Delete>(&request);
  return removal != nullptr && removal->ref.kind == sched::Kind::kNode ? removal : nullptr;
}

// How long Follow and ReadOutput wait for news.
inline constexpr Duration kLongPoll{1'000};

enum class Stream : std::uint8_t { kStdout, kStderr };
constexpr auto names(Stream) { return spellings("stdout", "stderr"); }

struct OutputChunk {
  Stream stream = Stream::kStdout;
  WallTime at;
  std::string bytes;
  bool after_loss = false;  // The disk refused what came just before it.

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.stream);
    visit.internal(2, self.at);
    visit.internal(3, self.bytes);
    visit.internal(4, self.after_loss);
  }
};

struct Output {
  std::vector<OutputChunk> chunks;
  OutputCursor next;
  bool ended = false;     // Nothing more will ever come.
  bool gap = false;       // What came just before these chunks was dropped.
  bool losing = false;    // The disk has refused the container's newest output.
  OutputCursor end;       // Of all that had been written.
  bool unsynced = false;  // The node lost power before the last of it had reached the disk.

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.chunks);
    visit.internal(2, self.next);
    visit.internal(3, self.ended);
    visit.internal(4, self.gap);
    visit.internal(5, self.losing);
    visit.internal(6, self.end);
    visit.internal(80, self.unsynced);
  }
};

// A refusal, or the part that the request asked for.
struct Reply {
  std::optional<sched::Refusal> refusal;
  std::vector<sched::Object> objects;
  sched::Revision revision;
  bool stale = false;  // There is no leader, and this agent answered from its own copy.
  std::optional<sched::Overview> overview;
  std::optional<Output> output;
  std::string token;
  std::optional<JoinResult> joined;
  std::optional<sched::GangReport> outlook;
  std::optional<sched::DryRunResult> forecast;
  bool partial = false;  // A stale list from a worker, which holds only that node's pods.
  std::vector<std::string> warnings;
  std::string document;  // A backup, or the report of a recovery.
  // With the welcome of a node that has lost its database.
  std::vector<sched::Assignment> assignments;
  std::vector<sched::PeerList> peer_lists;
  std::optional<Permissions> permissions;
  std::vector<Credential> credentials;
  std::optional<ApiEndpoint> endpoint;
  std::optional<platform::ExecAnswer> exec;
  std::vector<WatchedChange> changes;
  // All that there are, in order, for a tenant's Watch or Follow to be veiled by.
  std::vector<sched::NamespaceName> name_spaces;
  bool expired = false;  // The changes that it asks for are not all known.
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

inline Reply refused(sched::Reason reason, std::string message) {
  return {.refusal = sched::Refusal{reason, std::move(message)}};
}

using OnReply = std::function<void(Reply)>;

// The mesh, as the API sees it. For the event loop's thread only.
class Service {
 public:
  virtual ~Service() = default;

  // `done` is called once, within about five seconds, and never before ask() returns.
  virtual void ask(Request request, OnReply done) = 0;
  // Fails with the reason until this agent is a member, knows a leader and can take pods.
  [[nodiscard]] virtual Result<> ready() const = 0;
  [[nodiscard]] virtual Health health() const { return {}; }
  [[nodiscard]] virtual std::shared_ptr<platform::ImageStore> images() const { return nullptr; }
};

}  // namespace picket::agent
