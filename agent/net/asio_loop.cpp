#include "agent/net/asio_loop.h"

#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>
#include <asio/thread_pool.hpp>
#include <malloc.h>
#include <sys/resource.h>

#include <array>
#include <csignal>
#include <cstring>
#include <ctime>

#include "agent/net/wall_timer.h"
#include "agent/net/zones.h"
#include "base/check.h"
#include "platform/linux/host.h"

namespace picket::agent {
namespace {

// Long enough for the other threads to have freed their part.
constexpr Duration kTrimHeapAfter{1'000};
// Much of what a busy agent allocates is soon freed, and the allocator would keep it.
constexpr long kPageFaultsWorthTrimming = 1024;
constexpr Duration kTrimGrownHeapAfter{10'000};
// The last objects of a busy spell are scattered, so freeing those frees many pages. A leader keeps some of
// them for 30 s, for watches.
constexpr Duration kTrimAgainAfter{35'000};
constexpr Duration kCountPageFaultsEvery{100};

long page_faults() {
  rusage used{};
  PICKET_CHECK(getrusage(RUSAGE_SELF, &used) == 0);
  return used.ru_minflt;
}

// glibc caches a thread's last 7 freed blocks of each small size, and each keeps its page from being trimmed.
// This takes those out, and leaves new blocks in the cache, from gaps in pages that are in use anyway.
void replace_cached_blocks() {
  for (std::size_t size = 24; size <= 1032; size += 16) {
    std::array<std::vector<char>, 14> blocks;  // The last are freed first.
    for (std::vector<char>& block : blocks) block.resize(size);
  }
}

Duration thread_time() {
  timespec used{};
  PICKET_CHECK(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) == 0);
  return std::chrono::seconds(used.tv_sec) + Duration(used.tv_nsec / 1'000'000);
}

class SteadyTimer final : public Timer {
 public:
  SteadyTimer(asio::io_context& context, Work on_expiry)
      : timer_(context), on_expiry_(std::move(on_expiry)) {}

  void set(std::optional<Instant> at) override {
    if (std::exchange(at_, at) == at) return;
    // A wait that has already expired cannot be cancelled, so each setting gets a lifetime of its own.
    setting_ = {};
    timer_.cancel();
    if (!at) return;
    timer_.expires_after(*at - platform::boot_time());
    timer_.async_wait(setting_.guard([this](std::error_code /*cancelled*/) {
      at_.reset();
      const Work on_expiry = on_expiry_;  // It may destroy this timer.
      on_expiry();
    }));
  }

 private:
  asio::steady_timer timer_;
  Work on_expiry_;
  std::optional<Instant> at_;
  Lifetime setting_;
};

}  // namespace

struct AsioLoop::State {
  asio::io_context context{1};
  asio::signal_set signals{context, SIGTERM, SIGINT};
  bool signalled = false;
  asio::thread_pool writer{1};
  std::optional<asio::thread_pool> reader;  // A worker that keeps its leader never needs one.
  std::optional<asio::thread_pool> dry_runner;
  std::unique_ptr<Timer> trim_timer;
  std::unique_ptr<Timer> last_trim_timer;
  std::optional<Instant> trim_at;
  long page_faults_at_trim = page_faults();
  Instant count_page_faults_at;
};

AsioLoop::AsioLoop() : state_(std::make_unique<State>()) {
  state_->signals.async_wait([this](std::error_code /*cancelled*/, int /*signal*/) {
    state_->signalled = true;
    stop();
  });
}

AsioLoop::~AsioLoop() = default;

asio::io_context& AsioLoop::context() { return state_->context; }

void AsioLoop::run() {
  state_->context.restart();
  state_->context.run();
}

void AsioLoop::stop() { state_->context.stop(); }
bool AsioLoop::signalled() const { return state_->signalled; }

void AsioLoop::join_threads() {
  state_->writer.stop();
  state_->writer.join();
  state_->reader.reset();
  state_->dry_runner.reset();
}

Instant AsioLoop::now() const { return platform::boot_time(); }
WallTime AsioLoop::wall_time() const { return platform::wall_time(); }
void AsioLoop::post(Work work) { asio::post(state_->context, std::move(work)); }

void AsioLoop::post_write(Work work) {
  asio::post(state_->writer, std::move(work));
  if (state_->trim_at || now() < state_->count_page_faults_at) return;
  state_->count_page_faults_at = now() + kCountPageFaultsEvery;
  if (page_faults() - state_->page_faults_at_trim >= kPageFaultsWorthTrimming)
    trim_heap_in(kTrimGrownHeapAfter);
}

void AsioLoop::post_read(Work work) {
  if (!state_->reader) state_->reader.emplace(1);
  asio::post(*state_->reader, std::move(work));
}

void AsioLoop::post_dry_run(Work work) {
  if (!state_->dry_runner) state_->dry_runner.emplace(1);
  asio::post(*state_->dry_runner, std::move(work));
}

std::unique_ptr<Timer> AsioLoop::timer(Work on_expiry) {
  return std::make_unique<SteadyTimer>(state_->context, std::move(on_expiry));
}

std::unique_ptr<WallTimer> AsioLoop::wall_timer(Work on_expiry) {
  return make_wall_timer(state_->context, std::move(on_expiry));
}

sched::Zones AsioLoop::zones() const { return installed_zone; }

std::uint64_t AsioLoop::random() {
  std::uint64_t value = 0;
  std::memcpy(&value, platform::random_bytes(sizeof value).data(), sizeof value);
  return value;
}

// Reading a thread's clock is a system call, so it waits until as much real time has passed.
sched::TimeIsUp AsioLoop::time_budget(Duration length) {
  return [ends_at = now() + length, used_up_at = thread_time() + length] {
    return platform::boot_time() >= ends_at && thread_time() >= used_up_at;
  };
}

void AsioLoop::trim_heap() { trim_heap_in(kTrimHeapAfter); }

void AsioLoop::trim_heap_in(Duration delay) {
  if (!state_->trim_timer) {
    state_->trim_timer = timer([this] {
      state_->trim_at.reset();
      state_->page_faults_at_trim = page_faults();
      post_read([] { ::malloc_trim(0); });
    });
    state_->last_trim_timer = timer([this] {
      replace_cached_blocks();
      asio::post(state_->writer, replace_cached_blocks);
      post_read(replace_cached_blocks);
      if (state_->dry_runner) post_dry_run(replace_cached_blocks);
      state_->trim_timer->set(now() + kTrimHeapAfter);
    });
  }
  state_->last_trim_timer->set(now() + kTrimAgainAfter);
  state_->trim_timer->set(state_->trim_at = sooner(state_->trim_at, now() + delay));
}

}  // namespace picket::agent
