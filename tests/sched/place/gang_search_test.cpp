// Compares placement with an exhaustive search, which shares no code with it.
#include <gtest/gtest.h>

#include <cstdlib>
#include <random>

#include "base/text.h"
#include "tests/sched/support/scenario.h"

namespace picket::sched {
namespace {

using Sizes = std::array<int, 3>;  // CPUs, memory and GPUs.

struct Piece {
  Sizes size{};
  int count = 0;
  bool needs_ssd = false;
  bool tolerant = false;
  bool has_port = false;
  int avoided_role = -1;  // The role that this one has anti-affinity to.
};

struct Box {
  Sizes free{};
  bool ssd = false;
  bool tainted = false;
  std::vector<int> roles;  // Of the pods on it.
};

struct Puzzle {
  std::vector<Piece> roles;
  std::vector<Box> nodes;

  [[nodiscard]] bool allows(const Box& node, int role) const {
    const Piece& piece = roles[role];
    for (int i = 0; i < 3; ++i) {
      if (piece.size[i] > node.free[i]) return false;
    }
    for (const int other : node.roles) {
      if ((piece.has_port && roles[other].has_port) || piece.avoided_role == other ||
          roles[other].avoided_role == role)
        return false;
    }
    return (node.ssd || !piece.needs_ssd) && (piece.tolerant || !node.tainted);
  }

  void put(Box& node, int role, int count) const {
    for (int i = 0; i < 3; ++i) node.free[i] -= count * roles[role].size[i];
    count > 0 ? node.roles.push_back(role) : node.roles.pop_back();
  }

  // Tries every node for every pod. Identical pods are interchangeable, so they take nodes in order.
  bool is_solvable(int role = 0, int placed_so_far = 0, std::size_t from = 0) {
    if (role == std::ssize(roles)) return true;
    if (placed_so_far == roles[role].count) return is_solvable(role + 1);
    for (std::size_t i = from; i < nodes.size(); ++i) {
      if (!allows(nodes[i], role)) continue;
      put(nodes[i], role, 1);
      const bool solved = is_solvable(role, placed_so_far + 1, i);
      put(nodes[i], role, -1);
      if (solved) return true;
    }
    return false;
  }
};

// Assigns the pods to nodes at random, and sizes each node to its pods, give or take one of each resource.
Puzzle tight_puzzle(std::uint32_t seed) {
  std::mt19937 random(seed);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  Puzzle puzzle{std::vector<Piece>(2 + below(5)), std::vector<Box>(2 + below(7))};
  for (Piece& piece : puzzle.roles) {
    piece = {{1 + below(6), 1 + below(6), below(3) == 0 ? 1 + below(2) : 0},
             1 + below(4),
             below(5) == 0,
             below(2) == 0,
             below(8) == 0,
             below(6) == 0 ? below(static_cast<int>(puzzle.roles.size())) : -1};
  }
  for (Box& node : puzzle.nodes) node = {{1000, 1000, 1000}, below(3) > 0, below(6) == 0};
  for (int role = 0; role < std::ssize(puzzle.roles); ++role) {
    for (int i = 0; i < puzzle.roles[role].count; ++i) {
      Box* node = nullptr;
      for (int tries = 0; tries < 20 && (node == nullptr || !puzzle.allows(*node, role)); ++tries)
        node = &puzzle.nodes[below(static_cast<int>(puzzle.nodes.size()))];
      puzzle.put(*node, role, 1);
    }
  }
  const int slack = below(3);
  for (Box& node : puzzle.nodes) {
    node.roles.clear();
    for (int& free : node.free)
      free = std::max(1000 - free + (slack > 0 ? below(2) : 0) - (slack == 2 && below(6) == 0), 0);
  }
  return puzzle;
}

Object job_for(const Puzzle& puzzle) {
  std::string line = "job j";
  for (int role = 0; const Piece& piece : puzzle.roles) {
    line += fmt::format(" role.r{}={} cpu={} memory={} limits.x/gpu={}", role++, piece.count, piece.size[0],
                        piece.size[1], piece.size[2]);
    if (piece.needs_ssd) line += " on=disk=ssd";
    if (piece.tolerant) line += " tolerate=own";
    if (piece.has_port) line += " port=80";
    if (piece.avoided_role >= 0) line += fmt::format(" apart={}=r{}", kRoleLabel, piece.avoided_role);
  }
  return manifest_of(line);
}

// Whether the scheduler binds the gang. If it does, every pod must be where it is allowed.
bool is_placed(Puzzle puzzle) {
  Scheduler scheduler({}, Revision(), Seed{}, Now());
  for (int i = 0; const Box& box : puzzle.nodes) {
    NodeFacts facts{NodeName(std::to_string(i++)), {{"disk", box.ssd ? "ssd" : "sd"}}};
    for (int k = 0; const char* name : {"cpu", "memory", "x/gpu"})
      facts.allocatable[ResourceName(name)] = Quantity::from_units(box.free[k++]);
    scheduler.node_heard(facts, Now());
    if (!box.tainted) continue;
    EXPECT_TRUE(
        scheduler.replace(Node{{ObjectName(facts.name.text)}, {{}, {taint_of("own:NoSchedule")}}}, Now()));
  }
  EXPECT_TRUE(scheduler.create(job_for(puzzle), Now()));
  int unplaced = 0;
  for (const Piece& piece : puzzle.roles) unplaced += piece.count;
  for (const Change& change : scheduler.step(Now())) {
    const Pod* pod = object_cast<Pod>(change.after.get());
    if (pod == nullptr) continue;
    const int role = std::stoi(pod->status.replica->role.text.substr(1));
    Box& node = puzzle.nodes.at(std::stoi(pod->spec.node.text));
    EXPECT_TRUE(puzzle.allows(node, role)) << pod->metadata.name.text << " is on " << pod->spec.node.text;
    puzzle.put(node, role, 1);
    --unplaced;
  }
  return unplaced == 0;
}

TEST(ExhaustiveSearch, FindsFewGangsThatPlacementMisses) {
  const char* wanted = std::getenv("PICKET_SEARCH_CASES");
  const int cases = wanted == nullptr ? 500 : parse_integer<int>(wanted).value();
  int fitting = 0;
  int missed = 0;
  for (int seed = 0; seed < cases; ++seed) {
    SCOPED_TRACE(seed);
    Puzzle puzzle = tight_puzzle(seed);
    const bool fits = puzzle.is_solvable();
    const bool placed = is_placed(puzzle);
    ASSERT_TRUE(fits || !placed);
    fitting += fits;
    missed += fits && !placed;
  }
  fmt::print("{} cases, of which {} fit, of which {} were missed\n", cases, fitting, missed);
  EXPECT_GT(fitting, cases / 3);
  EXPECT_LT(fitting, cases);
  EXPECT_LT(missed * 100, fitting);
}

// Two pods of one role, or three of the other, leave a node too little for any further pod.
TEST(LargeMixedGang, IsPlacedWhereEveryNodeNeedsItsShareOfEachRole) {
  const Puzzle puzzle{{{{4, 1, 0}, 100}, {{3, 1, 0}, 200}}, std::vector<Box>(100, Box{{10, 10, 0}})};
  EXPECT_TRUE(is_placed(puzzle));
}

}  // namespace
}  // namespace picket::sched
