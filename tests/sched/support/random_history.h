#pragma once

#include <random>

#include "tests/sched/support/scenario.h"

namespace picket::sched {

// Generates what callers and nodes might do next, as a line of a scenario. One number decides each line, so a
// history is a list of numbers, and is still valid when shrinking removes some.
class Move {
 public:
  explicit Move(std::uint32_t number) : random_(number) {}

  std::string opening();
  std::string next(const Stored& stored);
  // A job that needs much of the cluster at once, and one that fits nearly anywhere. Neither has a priority.
  std::string large_job(const std::string& name, const std::string& queue);
  std::string small_job(const std::string& name, const std::string& queue);

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  std::string pick(const Lines& choices) { return choices.empty() ? "" : choices[below(choices.size())]; }
  std::string seldom(const Lines& choices) { return below(3) == 0 ? ' ' + pick(choices) : ""; }

  std::string spec();
  std::string work();
  std::string lifecycle();
  std::string job_edit();
  std::string terms();
  std::string removal(const Stored& stored);
  std::string report_on(const Stored& stored);

  std::mt19937 random_;
};

// Undoes whatever a history may have done to the nodes.
extern const char* const kHealNodes;

}  // namespace picket::sched
