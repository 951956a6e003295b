#include "tests/sim/simulation.h"

#include <filesystem>

#include "base/text.h"
#include "tests/sim/storm.h"

namespace picket::sim {
namespace {

using namespace std::chrono_literals;

constexpr Duration kStormLasts = 20s;
constexpr Duration kRestWithin = 300s;
constexpr std::ptrdiff_t kLinesShown = 60;

// A data directory must exist to be locked. Its files stay empty.
class Directory {
 public:
  Directory() { PICKET_CHECK(::mkdtemp(path.data()) != nullptr); }
  ~Directory() { std::filesystem::remove_all(path); }

  std::string path = std::filesystem::temp_directory_path() / "picket-sim-XXXXXX";
};

void wait_for_rest(Scene& scene, Mesh& mesh) {
  // A frame that was held up may yet cost a session, so rest has to last.
  Duration since = scene.now();
  std::string last_unrest;
  const auto has_lasted = [&] {
    if (std::optional<std::string> unrest = mesh.unrest()) {
      since = scene.now();
      last_unrest = std::move(*unrest);
    }
    return scene.now() - since >= 2s;
  };
  const bool at_rest =
      scene.run_until(has_lasted, kRestWithin + std::max(mesh.removal_asked_at - scene.now(), Duration(0)));
  scene.require(at_rest, Rule::kConverges, "{}", last_unrest);
}

void play(Scene& scene, const std::string& directory) {
  Mesh mesh(scene, directory);
  mesh.machines.front().start();
  mesh.callers.set_up(mesh.machines.front());
  scene.require(scene.run_until([&] { return mesh.callers.is_set_up(); }, 10s), Rule::kConverges,
                "the founder takes no writes");
  for (Machine& machine : mesh.machines) machine.start();

  Storm storm(scene, mesh);
  scene.run_until([] { return false; }, kStormLasts);
  if (scene.breached()) return;
  storm.heal();
  mesh.help_stranded_nodes();
  mesh.wind_up_site();
  wait_for_rest(scene, mesh);
  if (scene.breached()) return;
  mesh.check_replicas();

  bool read = false;
  const auto has_read = [&] {
    if (!read) mesh.callers.read(*mesh.any_running(), [&] { read = true; });
    return read;
  };
  scene.require(scene.run_until(has_read, 20s), Rule::kConverges, "no read is fresh");
}

}  // namespace

Verdict simulate(Seed seed, Sabotage sabotage) {
  const Directory directory;
  Scene scene(seed, sabotage);
  try {
    play(scene, directory.path);
  } catch (const std::exception& crash) {
    scene.require(false, Rule::kNoCrash, "{}", crash.what());
  }
  return scene.finish();
}

std::string describe_failure(Seed seed, const Verdict& verdict) {
  const std::ptrdiff_t shown = std::min(std::ssize(verdict.trace), kLinesShown);
  return fmt::format("{}\nseed {} fails; `./dev simulate --trace {}` shows the whole run\n",
                     join({verdict.trace.end() - shown, verdict.trace.end()}, "\n"), seed, seed);
}

}  // namespace picket::sim
