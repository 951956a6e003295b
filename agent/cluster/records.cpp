#include "agent/cluster/records.h"

#include <algorithm>
#include <array>

#include "agent/cluster/record_keys.h"
#include "base/wire.h"

namespace picket::agent {
namespace {

constexpr std::string_view kCounters = "Counters";
constexpr std::string_view kAuthority = "Authority";
constexpr std::string_view kMember = "Member";
constexpr std::string_view kFormerMember = "FormerMember";
constexpr std::string_view kAppliedWrites = "Outcomes";
constexpr std::string_view kIdentity = "Identity";
constexpr std::string_view kKnownPeers = "Roster";
constexpr std::string_view kPeerList = "Briefing";
constexpr std::string_view kFence = "Fence";
constexpr std::string_view kLastStart = "LastStart";
constexpr std::string_view kCredential = "Credential";
constexpr std::string_view kTask = "Task";
constexpr std::string_view kMeshNetwork = "MeshNetwork";
constexpr std::string_view kServiceRoutes = "ServiceRoutes";

store::Record record(std::string_view kind, std::string name, const auto& body) {
  return {.key = {store::RecordKind(kind), std::move(name)}, .body = wire::encode(body)};
}

template <class T>
Result<> read(const store::Record& record, T& body) {
  body = PICKET_TRY(wire::decode<T>(record.body).map_error([&](const Error& error) {
    return error.while_doing(fmt::format("reading the stored {} {}", record.key.kind, record.key.name));
  }));
  return {};
}

std::string detail_of(const sched::PodStatus& status) {
  if (!status.teardown) return status.reason;
  return fmt::format("{}: {}", name_of(status.teardown->cause), status.teardown->remedy);
}

store::TaskColumns columns_of(const sched::Pod& pod) {
  const std::optional<sched::Owner> job = sched::owner_of(pod);
  return {
      .name_space = pod.metadata.name_space.text,
      .name = pod.metadata.name.text,
      .job = job ? job->reference->name.text : "",
      .node = pod.status.promised_node.empty() ? pod.spec.node.text : pod.status.promised_node.text,
      .status = std::string(name_of(pod.status.task)),
      .detail = detail_of(pod.status),
  };
}

Result<> add(const store::Record& record, LocalState& state) {
  const std::string& kind = record.key.kind.text;
  if (kind == kIdentity) return read(record, state.identity.emplace());
  if (kind == kKnownPeers) return read(record, state.known_peers);
  if (kind == kPeerList) return read(record, state.peer_lists.emplace_back());
  if (kind == kFence) return read(record, state.fence);
  if (kind == kLastStart) return read(record, state.last_start);
  if (kind == kTask) return read(record, state.tasks.emplace_back());
  if (kind == kMeshNetwork) return read(record, state.network.mesh.emplace());
  if (kind == kServiceRoutes) return read(record, state.network.services.emplace_back());
  return {};
}

}  // namespace

Result<std::optional<sched::Object>> read_object(const store::Record& record) {
  const std::optional<sched::Kind> kind = kind_stored_as(record.key.kind);
  if (!kind || kind == sched::Kind::kEvent) return std::nullopt;
  sched::Object object = sched::blank(*kind);
  if (sched::Object::operations(*kind).decode(record.body, object)) return object;
  return fail(fmt::format("reading the stored {} {}: it is damaged, or comes from a newer release of picket",
                          record.key.kind, record.key.name));
}

Result<sched::Object> stored_object(const store::Key& key,
                                    const Result<std::optional<store::Record>>& found) {
  if (!found) return fail(found.error());
  if (!*found) return fail(fmt::format("the store lacks the {} {}", key.kind, key.name));
  return PICKET_TRY(read_object(**found)).value();
}

Result<> add_record(const store::Record& record, ReplicatedState& state) {
  const std::string& kind = record.key.kind.text;
  if (kind == name_of(sched::Kind::kEvent)) return read(record, state.events.emplace_back());
  state.format = std::max(state.format, store::format_stated_by(kind, record.body));
  if (kind == kCredential) return read(record, state.credentials.emplace_back());
  if (kind == kCounters) return read(record, state.counters);
  if (kind == kAuthority) return read(record, state.authority);
  if (kind == kMember || kind == kFormerMember) {
    Member member;
    PICKET_TRY(read(record, member));
    (kind == kMember ? state.members : state.former_members)[member.id] = member;
  } else if (kind == kAppliedWrites) {
    AppliedWrites outcomes;
    PICKET_TRY(read(record, outcomes));
    state.outcomes[outcomes.member] = outcomes;
  }
  return {};
}

Result<ReplicatedState> read_replicated(const store::RecordScan& records,
                                        const std::function<void(sched::Object)>& on_object) {
  ReplicatedState state;
  PICKET_TRY(records([&](const store::Record& record) -> Result<> {
    std::optional<sched::Object> object = PICKET_TRY(read_object(record));
    if (!object) return add_record(record, state);
    on_object(std::move(*object));
    return {};
  }));
  return state;
}

Result<LocalState> read_local(const std::vector<store::Record>& records) {
  LocalState state;
  for (const store::Record& record : records) PICKET_TRY(add(record, state));
  return state;
}

bool is_membership_record(const store::Key& key) {
  constexpr std::array kKinds = {kAuthority, kMember, kFormerMember, kAppliedWrites, kCredential};
  return std::ranges::count(kKinds, key.kind.text) > 0;
}

// By UID, since a pod that was deleted by force gives up its name before its record goes.
store::Key key_of(sched::Kind kind, const sched::Uid& uid) { return {record_kind_of(kind), uid.text}; }

store::Key key_of(const sched::Object& object) {
  return key_of(object.kind(), sched::metadata_of(object).uid);
}

store::Key key_of(const CredentialId& credential) {
  return {store::RecordKind(kCredential), credential.text};
}

store::Key key_of(const sched::PlacementId& task) {
  return {store::RecordKind(kTask), fmt::format("{}.{}", task.pod, task.attempt)};
}

store::Key key_of(const sched::PeerList& peer_list) {
  return {store::RecordKind(kPeerList), fmt::format("{}", peer_list.job)};
}

store::Key key_of(const sched::ServiceRoutes& service) {
  return {store::RecordKind(kServiceRoutes), fmt::format("{}.{}", service.name, service.name_space)};
}

store::Record record_of(const sched::Object& object) {
  store::Record stored{key_of(object), sched::Object::operations(object.kind()).encode(object)};
  if (const auto* pod = object_cast<sched::Pod>(&object); pod != nullptr && !sched::is_retained(*pod))
    stored.task = columns_of(*pod);
  return stored;
}

store::Record record_of(const Credential& credential) {
  return record(kCredential, credential.id.text, credential);
}
store::Record record_of(const Counters& counters) { return record(kCounters, "", counters); }
store::Record record_of(const Authority& authority) { return record(kAuthority, "", authority); }
store::Record record_of(const Member& member) {
  return record(kMember, fmt::format("{}", member.id), member);
}

void add_removal(const Member& member, store::Batch& batch) {
  const std::string name = fmt::format("{}", member.id);
  for (const std::string_view kind : {kMember, kAppliedWrites})
    batch.deletes.push_back({store::RecordKind(kind), name});
  batch.puts.push_back(record(kFormerMember, name, member));
}

store::Record record_of(const AppliedWrites& outcomes) {
  return record(kAppliedWrites, fmt::format("{}", outcomes.member), outcomes);
}

store::Record record_of(const Identity& identity) { return record(kIdentity, "", identity); }
store::Record record_of(const KnownPeers& known_peers) { return record(kKnownPeers, "", known_peers); }
store::Record record_of(const sched::PeerList& peer_list) {
  return {key_of(peer_list), wire::encode(peer_list)};
}
store::Record record_of(const Fence& fence) { return record(kFence, "", fence); }
store::Record record_of(const LastStart& start) { return record(kLastStart, "", start); }
store::Record record_of(const PodRecord& task) { return {key_of(task.assignment.task), wire::encode(task)}; }
store::Record record_of(const sched::MeshNetwork& network) { return record(kMeshNetwork, "", network); }
store::Record record_of(const sched::ServiceRoutes& service) {
  return {key_of(service), wire::encode(service)};
}

}  // namespace picket::agent
