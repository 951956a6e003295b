#include "sched/state/gang_demands.h"

#include "sched/model/storage.h"
#include "sched/state/configs.h"

namespace picket::sched {
namespace {

constexpr ByteCount kShapeEntries = kibibytes(1);
constexpr ByteCount kConfigEntries{384};

template <class T>
void drop_repeats(std::vector<T>& list) {
  std::ranges::sort(list);
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

}  // namespace

GangDemands::Demand GangDemands::demand_of(const Gang& gang, bool stays_loaded,
                                           const ResourceAccounts& accounts) {
  Demand demand{gang.name_space, gang.queue, !gang.halted && gang.unplaced() + gang.leaving > 0};
  ByteCount size = kShapeEntries;
  for (const auto& [key, part] : gang.parts) size += part.requirements->own_size;
  if (stays_loaded && gang.makes_pods) demand.size = size;
  if (!demand.waits) return demand;

  // Or a queue's share would dip while its victims stop, and others would take what it then reclaims.
  ResourceVector requests = gang.returning;
  KeyWriter shape;
  shape.add(gang.name_space, gang.queue, gang.rank.priority, gang.minimum);
  for (const auto& [key, part] : gang.parts) {
    if (part.unplaced == 0) continue;
    const PodRequirements& needs = *part.requirements;
    requests.add(needs.requests, part.unplaced);
    for (const ConfigUse& use : needs.configs) demand.configs.push_back(ref_to(gang.name_space, use));
    for (const ObjectName& claim : needs.claims) demand.configs.push_back(claim_ref(gang.name_space, claim));
    std::ranges::copy(needs.rules.ports, std::back_inserter(demand.ports));
    shape.add(part.unplaced, std::hash<std::string>()(needs.key));
  }
  if (gang.missing_group.empty() && accounts.queue(gang.queue).settings.open)
    demand.requests = requests.nonzero();
  drop_repeats(demand.configs);
  drop_repeats(demand.ports);
  if (!demand.size) {
    shape.add(size);
    demand.shape_hash = std::hash<std::string>()(shape.take());
    demand.shape_size = size;
  }
  demand.size += kConfigEntries * std::ssize(demand.configs);
  return demand;
}

void GangDemands::recount(Serial serial, const Gang* gang, bool stays_loaded, ResourceAccounts& accounts,
                          StateSize& state) {
  std::shared_ptr<const Demand> current;
  if (gang != nullptr) {
    Demand demand = demand_of(*gang, stays_loaded, accounts);
    if (!latest_ || *latest_ != demand) latest_ = std::make_shared<const Demand>(std::move(demand));
    if (latest_->waits || latest_->size) current = latest_;
  }
  const auto entry = demands_.find(serial);
  const std::shared_ptr<const Demand> old = entry != demands_.end() ? entry->second : nullptr;
  if (old == current) return;
  ByteCount growth;
  if (current) growth += count(*current, 1, accounts);
  if (old) growth += count(*old, -1, accounts);
  state.add((current ? current : old)->name_space, growth);

  for (const Ref& config : old ? old->configs : std::vector<Ref>()) {
    const auto gangs = by_config_.find(config);
    gangs->second.erase(serial);
    if (gangs->second.empty()) by_config_.erase(gangs);
  }
  if (!current) return void(demands_.erase(serial));
  for (const Ref& config : current->configs) by_config_[config].insert(serial);
  demands_[serial] = std::move(current);
}

ByteCount GangDemands::count(const Demand& demand, std::int32_t sign, ResourceAccounts& accounts) {
  if (!demand.requests.empty()) accounts.add_waiting(demand.queue, demand.requests, sign);
  for (const HostPort& port : demand.ports) {
    ports_[port] += sign;
    if (ports_[port] == 0) ports_.erase(port);
  }
  ByteCount size = demand.size;
  if (demand.shape_size) {
    SharedShape& shape =
        shapes_.try_emplace(demand.shape_hash, SharedShape{0, demand.shape_size}).first->second;
    if (shape.gangs == 0 || shape.gangs + sign == 0) size += shape.size;
    shape.gangs += sign;
    if (shape.gangs == 0) shapes_.erase(demand.shape_hash);
  }
  return size * sign;
}

std::vector<Serial> GangDemands::gangs_in(const QueueName& queue) const {
  std::vector<Serial> gangs;
  for (const auto& [serial, demand] : demands_) {
    if (demand->waits && demand->queue == queue) gangs.push_back(serial);
  }
  return gangs;
}

std::vector<Serial> GangDemands::gangs_naming(const Ref& config) const {
  const auto found = by_config_.find(config);
  if (found == by_config_.end()) return {};
  return {found->second.begin(), found->second.end()};
}

}  // namespace picket::sched
