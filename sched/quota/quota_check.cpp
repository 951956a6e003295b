#include "sched/quota/quota_check.h"

#include <algorithm>

#include "base/text.h"

namespace picket::sched {
namespace {

// The usage that a request is added to.
struct Load {
  Amount used;
  Amount releasing;
  Amount promised;

  [[nodiscard]] Amount net() const { return used - releasing + promised; }
};

std::optional<QuotaExceeded> find_excesses(const Dimensions& dimensions, const ObjectName& name,
                                           const QuotaAccount& quota, const ResourceVector& charge,
                                           const auto& load_of) {
  std::vector<QuotaExceeded::Excess> excesses;
  for (const auto& [key, dimension, hard] : quota.bounds) {
    const Amount requested = charge[dimension];
    const Load load = load_of(dimension);
    // A quota that was lowered below its usage still admits pods that request none of that resource.
    if (requested.is_zero() || load.net() + requested <= hard.amount()) continue;
    const ResourceName& resource = dimensions.resource(dimension);
    excesses.push_back({key, quantity_of(resource, requested), quota.written(dimension, resource),
                        quantity_of(resource, load.releasing), quantity_of(resource, load.promised), hard});
  }
  if (excesses.empty()) return std::nullopt;
  return QuotaExceeded{name, std::move(excesses)};
}

}  // namespace

std::string message_of(const QuotaExceeded& exceeded) {
  using Excess = QuotaExceeded::Excess;
  const auto column = [&](Quantity Excess::* member) {
    std::vector<std::string> cells;
    cells.reserve(exceeded.excesses.size());
    for (const Excess& each : exceeded.excesses)
      cells.push_back(fmt::format("{}={}", each.key, (each.*member).readable()));
    return join(cells, ",");
  };
  std::string message =
      fmt::format("exceeded quota: {}, requested: {}, used: {}, limited: {}", exceeded.quota,
                  column(&Excess::requested), column(&Excess::used), column(&Excess::limited));
  for (const auto& extra : {std::pair("releasing", &Excess::releasing), {"promised", &Excess::promised}}) {
    const auto has_some = [&](const Excess& each) { return each.*extra.second != Quantity(); };
    if (std::ranges::any_of(exceeded.excesses, has_some))
      message += fmt::format(", {}: {}", extra.first, column(extra.second));
  }
  return message;
}

std::string message_of(const QuotaMustSpecify& unspecified) {
  std::vector<std::string> keys;
  keys.reserve(unspecified.containers.size());
  for (const auto& [key, containers] : unspecified.containers)
    keys.push_back(fmt::format("{} for: {}", key, join(containers, ",")));
  return fmt::format("failed quota: {}: must specify {}", unspecified.quota, join(keys, "; "));
}

std::optional<QuotaMustSpecify> check_specified(const NamespaceAccount& account, const QuotaCharge& pod) {
  for (const auto& [name, quota] : account.quotas) {
    if (!quota.covers(pod)) continue;
    QuotaMustSpecify unspecified{name};
    for (const QuotaLimit& bound : quota.bounds) {
      const auto found =
          std::ranges::find(pod.unspecified, bound.dimension, &QuotaCharge::Unspecified::dimension);
      if (found != pod.unspecified.end()) unspecified.containers[bound.key] = found->containers;
    }
    if (!unspecified.containers.empty()) return unspecified;
  }
  return std::nullopt;
}

std::optional<QuotaExceeded> check_hard_limits(const Dimensions& dimensions, const ObjectName& name,
                                               const QuotaAccount& quota, const ResourceVector& charge,
                                               Horizon horizon, bool promised) {
  return find_excesses(dimensions, name, quota, charge, [&](Dimension each) {
    const Load soon{quota.used[each], quota.releasing[each],
                    quota.pipelined[each] - (promised ? charge[each] : Amount())};
    return horizon == Horizon::kNow && soon.used > soon.net() ? Load{soon.used} : soon;
  });
}

Result<> check_bare_pod(const Dimensions& dimensions, const NamespaceAccount& account,
                        const QuotaCharge& pod) {
  if (const auto unspecified = check_specified(account, pod)) return fail(message_of(*unspecified));
  for (const auto& [name, quota] : account.quotas) {
    if (!quota.covers(pod)) continue;
    ResourceVector charge;
    charge.add(pod.amounts, 1);
    const auto current_usage = [&used = quota.used](Dimension each) { return Load{used[each]}; };
    if (const auto exceeded = find_excesses(dimensions, name, quota, charge, current_usage))
      return fail(message_of(*exceeded));
  }
  return {};
}

std::int32_t pods_allowed(const NamespaceAccount& account, const QuotaCharge& pod, std::int32_t most) {
  if (check_specified(account, pod)) return 0;
  for (const auto& [name, quota] : account.quotas) {
    if (!quota.covers(pod)) continue;
    for (const auto& [key, dimension, hard] : quota.bounds) {
      const auto item = std::ranges::find(pod.amounts, dimension, &ResourceAmount::dimension);
      if (item == pod.amounts.end()) continue;
      const Amount left = hard.amount() - std::max(quota.used[dimension], quota.used_soon(dimension));
      most = left.holds(item->amount, most);
    }
  }
  return most;
}

}  // namespace picket::sched
