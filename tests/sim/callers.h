#pragma once

#include <set>

#include "tests/sim/machine.h"

namespace picket::sim {

// The people who use the mesh, through any of its agents, and what they may expect of its answers.
class Callers {
 public:
  Callers(Scene& scene, History& history) : scene_(scene), history_(history) {}

  // Makes the namespace, its quota, a priority class and the register.
  void set_up(Machine& machine);
  [[nodiscard]] bool is_set_up() const { return set_up_; }
  void act(Machine& machine);
  void make_note(Machine& machine);
  void read(Machine& machine, Work on_fresh = {});
  // `done` is not called if the agent ends first.
  template <class R>
  void ask(Machine& machine, const std::string& what, R request, agent::OnReply<R> done) {
    ask_any(machine, what, std::move(request),
            [done = std::move(done)](const agent::AnyReply& reply) { done(agent::reply_as<R>(reply)); });
  }

 private:
  void ask_any(Machine& machine, const std::string& what, agent::Request request, agent::OnAnyReply done);
  void write(Machine& machine, Write number, const std::string& what, const agent::Request& request);

  void patch(Machine& machine, Write number);
  void submit_batch_job(Machine& machine, Write number);
  void submit_volcano_job(Machine& machine, Write number);
  void submit_pod(Machine& machine, Write number);
  void forecast(Machine& machine);
  void delete_something(Machine& machine);
  std::string pod_spec();

  Scene& scene_;
  History& history_;
  bool set_up_ = false;
  Write last_write_;
  std::set<Write> acknowledged_;  // Those that a list of the ConfigMaps must show.
};

}  // namespace picket::sim
