#include "tests/agent/support/served_api.h"

#include <asio/io_context.hpp>
#include <asio/post.hpp>

#include <filesystem>
#include <mutex>
#include <thread>

#include "base/check.h"
#include "sched/kinds/registry.h"

namespace picket::agent {

struct ServedApi::Loop : Service {
  void ask_any(Request request, OnAnyReply done) override {
    const std::lock_guard lock(mutex);
    asked.push_back(request);
    asio::post(context, [this, request = std::move(request), done = std::move(done)] {
      done(from_released(mesh(request)));
    });
  }
  [[nodiscard]] Result<> ready() const override { return mesh ? Result<>() : fail("there is no leader"); }

  asio::io_context context;
  Mesh mesh;
  std::unique_ptr<ApiServer> server;
  std::thread thread;
  std::mutex mutex;
  std::vector<Request> asked;
};

ServedApi::ServedApi() : directory(testing::TempDir() + "picket-XXXXXX"), loop_(std::make_unique<Loop>()) {
  PICKET_CHECK(mkdtemp(directory.data()) != nullptr);
  socket = directory + "/run/picket.sock";
}

ServedApi::~ServedApi() {
  loop_->context.stop();
  if (loop_->thread.joinable()) loop_->thread.join();
  loop_.reset();
  EXPECT_FALSE(std::filesystem::exists(socket));
  std::filesystem::remove_all(directory);
}

void ServedApi::serve(Mesh mesh, const HttpLimits& limits) {
  loop_->mesh = std::move(mesh);
  loop_->server = ApiServer::open(loop_->context, socket, *loop_, limits).value();
  loop_->thread = std::thread([loop = loop_.get()] { loop->context.run(); });
}

Result<> ServedApi::open_another(const std::string& path) {
  asio::io_context context;
  PICKET_TRY(ApiServer::open(context, path, *loop_));
  return {};
}

std::vector<Request> ServedApi::asked() const {
  const std::lock_guard lock(loop_->mutex);
  return loop_->asked;
}

sched::Pod placed_pod(const std::string& name, sched::TaskStatus status) {
  sched::Pod pod;
  pod.metadata.name.text = pod.metadata.uid.text = name;
  pod.metadata.created_in = sched::Serial(std::hash<std::string>()(name));
  pod.metadata.name_space.text = "default";
  pod.spec.containers.push_back({sched::ContainerName("main")});
  pod.spec.node.text = "n1";
  pod.status = {.phase = sched::PodPhase::kRunning, .task = status, .attempt = sched::Attempt(1)};
  return pod;
}

sched::VolcanoJob job_in(sched::JobPhase phase) {
  sched::VolcanoJob job;
  job.metadata.name.text = job.metadata.uid.text = "train";
  job.metadata.name_space.text = "default";
  job.status.state.phase = phase;
  return job;
}

ReleasedReply output_of(const ReadOutput& read, const std::vector<std::string>& pieces, bool ends) {
  Output output{.next = read.from};
  if (read.from.value < pieces.size()) {
    const std::string& piece = pieces[read.from.value];
    const bool is_error = piece.starts_with('!');
    output.chunks.push_back(
        {is_error ? Stream::kStderr : Stream::kStdout, {}, piece.substr(is_error ? 1 : 0)});
    output.next = read.from.next();
  }
  output.ended = ends && output.next.value == pieces.size();
  return {.output = std::move(output)};
}

}  // namespace picket::agent
