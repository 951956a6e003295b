#include "tests/sim/scene.h"

#include <algorithm>
#include <utility>

namespace picket::sim {
namespace {

constexpr std::uint64_t kEventsInAnInstantMax = 20'000;

constexpr auto kIsLater = [](const auto& a, const auto& b) {
  return a.at.count() != b.at.count() ? a.at.count() > b.at.count() : a.order > b.order;
};

}  // namespace

void Scene::after(Duration delay, Work work) {
  events_.push_back({now_ + std::max(delay, Duration(0)), ++scheduled_, std::move(work)});
  std::push_heap(events_.begin(), events_.end(), kIsLater);
}

bool Scene::run_until(const std::function<bool()>& done, Duration limit) {
  constexpr Duration kLookEvery{100};
  const Duration end = now_ + limit;
  while (!breached() && !done()) {
    if (now_ >= end) return false;
    const Duration next_look = now_ + kLookEvery;
    while (!breached() && !events_.empty() && events_.front().at <= next_look) run_next();
    if (!breached()) now_ = next_look;
  }
  return !breached();
}

void Scene::run_next() {
  std::pop_heap(events_.begin(), events_.end(), kIsLater);
  const Event event = std::move(events_.back());
  events_.pop_back();
  in_this_instant_ = std::exchange(now_, event.at) == event.at ? in_this_instant_ + 1 : 0;
  require(in_this_instant_ < kEventsInAnInstantMax, Rule::kNoCrash, "an agent works without ever waiting");
  event.work();
}

Duration Scene::between(Duration least, Duration most) {
  return least + Duration(below(static_cast<std::size_t>((most - least).count()) + 1));
}

void Scene::add_line(const std::string& text) {
  if (breached()) return;
  verdict_.trace.push_back(fmt::format("{:3}.{:03} {}", now_.count() / 1000, now_.count() % 1000, text));
}

void Scene::add_breach(Breach breach) {
  if (breached()) return;
  note("BROKEN: {}: {}", name_of(breach.rule), breach.what);
  verdict_.breach = std::move(breach);
}

// Two runs that differ in anything are all but sure to differ in this line.
Verdict Scene::finish() {
  note("the end, after {} events, with {:016x} as the next random number", scheduled_, draw());
  return std::move(verdict_);
}

}  // namespace picket::sim
