#include "sched/placement/line.h"

#include <algorithm>

namespace picket::sched {
namespace {

// With more nodes than this, looking at each would cost more than trying to place the gang.
constexpr std::size_t kNodesWorthChecking = 16;

}  // namespace

bool could_help(const Ledger& ledger, const Touched& touched, const Need& need, Horizon horizon) {
  if (need.charges_quota && touched.quotas.contains(need.name_space)) return true;
  if (touched.nodes.size() > kNodesWorthChecking) return true;
  for (const NodeName& name : touched.nodes) {
    const NodeAccount& node = ledger.nodes().at(name);
    const auto fits = [&](const Share& share) { return share.amount <= node.free(share.dimension, horizon); };
    for (const Batch& batch : need.batches) {
      if (std::ranges::all_of(batch.demand->request, fits)) return true;
    }
  }
  return false;
}

void Line::set(Serial gang, const Need* need) {
  remove(gang);
  if (need == nullptr) return;
  const auto [entry, added] = shapes_.try_emplace(shape_of_[gang] = need->shape());
  Shape& shape = entry->second;
  if (added) {
    shape.need = *need;
  } else {
    called_.erase(shape.turn());
  }
  shape.gangs.insert(gang);
  called_.insert(shape.turn());
}

void Line::remove(Serial gang) {
  const auto key = shape_of_.extract(gang);
  if (!key) return;
  Shape& shape = shapes_.at(key.mapped());
  const bool called = called_.erase(shape.turn()) > 0;
  shape.gangs.erase(gang);
  if (shape.gangs.empty()) {
    shapes_.erase(key.mapped());
  } else if (called) {
    called_.insert(shape.turn());
  }
}

void Line::call_up(const Ledger& ledger, const Touched& touched) {
  if (touched.empty()) return;
  for (const auto& [key, shape] : shapes_) {
    if (could_help(ledger, touched, shape.need, Horizon::kSoon)) called_.insert(shape.turn());
  }
}

std::optional<Serial> Line::next() const {
  if (called_.empty()) return std::nullopt;
  return called_.begin()->second;
}

void Line::dismiss(Serial gang) { called_.erase(shapes_.at(shape_of_.at(gang)).turn()); }

}  // namespace picket::sched
