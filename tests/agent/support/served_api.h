#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <memory>

#include "agent/api/server.h"
#include "sched/kinds/registry.h"
#include "tests/agent/support/released_reply.h"

namespace picket::agent {

// The real server on a real socket, on a thread of its own, before a stand-in for the mesh.
class ServedApi : public testing::Test {
 protected:
  using Mesh = std::function<ReleasedReply(const Request&)>;

  ServedApi();
  ~ServedApi() override;

  void serve(Mesh mesh, const HttpLimits& limits = {});
  [[nodiscard]] Result<> open_another(const std::string& path);
  [[nodiscard]] std::vector<Request> asked() const;

  std::string directory;
  std::string socket;

 private:
  struct Loop;
  std::unique_ptr<Loop> loop_;
};

// Placed on n1, with one container, `main`.
sched::Pod placed_pod(const std::string& name, sched::TaskStatus status = sched::TaskStatus::kRunning);
sched::VolcanoJob job_in(sched::JobPhase phase);
// Gives one of the pieces at each read. One that starts with "!" is from standard error.
ReleasedReply output_of(const ReadOutput& read, const std::vector<std::string>& pieces, bool ends = true);

}  // namespace picket::agent
