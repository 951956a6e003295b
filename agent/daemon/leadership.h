#pragma once

#include <memory>

#include "agent/leader/leader.h"

namespace picket::agent {

// Has a Leader for as long as Raft says that this member leads.
class Leadership {
 public:
  // `setup.on_failed` is overwritten.
  Leadership(EventLoop& loop, Network& network, Storage& storage, Leader::Setup setup, Work on_stepped_down);

  // Null unless this member leads.
  [[nodiscard]] Leader* leader() const { return leader_.get(); }
  [[nodiscard]] const Latencies& latencies() const { return latencies_; }

  void on_new_view();
  // False unless the records are being loaded. Otherwise calls `then` once that is over.
  bool after_loading(const Work& then);
  // `done` is called once another voter leads, or it is plain that none will.
  void hand_over(Work done);
  // For a member that was removed from the mesh.
  void abandon() { leader_.reset(); }

 private:
  void become_leader();
  void on_loaded(Term term, const Result<std::shared_ptr<LoadedState>>& state);
  void retry_later();
  void step_down();
  void finish_hand_over();

  EventLoop& loop_;
  Network& network_;
  Storage& storage_;
  Leader::Setup setup_;
  Work on_stepped_down_;
  Latencies latencies_;
  std::unique_ptr<Leader> leader_;
  bool starting_ = false;                           // The records are being loaded, or a retry is due.
  std::optional<std::vector<Work>> awaiting_load_;  // Set while the records are being loaded.
  std::unique_ptr<Timer> retry_;
  Work on_handed_over_;
  std::unique_ptr<Timer> hand_over_deadline_;
};

}  // namespace picket::agent
