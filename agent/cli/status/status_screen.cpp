#include "agent/cli/status/status_screen.h"

#include <algorithm>
#include <span>
#include <utility>

#include "agent/api/logs/pod_notices.h"
#include "agent/cli/common/arguments.h"
#include "agent/cli/common/terminal.h"
#include "agent/cli/status/status_tables.h"
#include "base/text.h"
#include "sched/model/descriptor.h"

namespace picket::agent {
namespace {

// How much of each list is shown.
struct Detail {
  std::size_t nodes = 1;
  std::size_t queues = 0;
  std::size_t quotas = 0;
  std::size_t shortfalls = 0;
  std::size_t reasons = 0;  // For waiting.
  std::size_t reason_bytes = 70;
  std::size_t stuck = 1;
  std::size_t remedies = 0;
  std::size_t apps = 0;
};

constexpr Detail kFullDetail{64, 12, 16, 6, 5, 200, 5, 5, 24};

// On a short terminal, each of these in turn is granted if it fits.
constexpr auto kWishes = std::to_array<std::pair<std::size_t Detail::*, std::size_t>>({
    {&Detail::nodes, 3},    {&Detail::apps, 1},           {&Detail::reasons, 1},  {&Detail::nodes, 6},
    {&Detail::queues, 2},   {&Detail::quotas, 2},         {&Detail::remedies, 1}, {&Detail::reasons, 2},
    {&Detail::stuck, 2},    {&Detail::apps, 4},           {&Detail::nodes, 10},   {&Detail::shortfalls, 1},
    {&Detail::queues, 4},   {&Detail::quotas, 4},         {&Detail::nodes, 16},   {&Detail::reasons, 5},
    {&Detail::stuck, 5},    {&Detail::reason_bytes, 200}, {&Detail::nodes, 24},   {&Detail::nodes, 32},
    {&Detail::nodes, 48},   {&Detail::nodes, 64},         {&Detail::queues, 12},  {&Detail::quotas, 16},
    {&Detail::remedies, 5}, {&Detail::shortfalls, 6},     {&Detail::apps, 8},     {&Detail::apps, 24},
});

// "a, b, c and 17 more"
std::string first_few(std::vector<std::string> names) {
  constexpr std::size_t kNamed = 3;
  if (names.size() <= kNamed) return join(names, ", ");
  const std::size_t more = names.size() - kNamed;
  names.resize(kNamed);
  return fmt::format("{} and {} more", join(names, ", "), more);
}

// A sentence, and all that it is true of, in the order in which they came.
struct Shared {
  std::string sentence;
  std::vector<std::string> names;
  std::optional<WallTime> since;
};

void share(std::vector<Shared>& groups, const std::string& sentence, std::string name,
           std::optional<WallTime> since = {}) {
  auto group = std::ranges::find(groups, sentence, &Shared::sentence);
  if (group == groups.end()) group = groups.insert(group, {sentence, {}, since});
  group->names.push_back(std::move(name));
}

class StatusScreen {
 public:
  StatusScreen(const sched::Overview& overview, WallTime now, const TerminalStyle& terminal,
               const Detail& detail)
      : overview_(overview), now_(now), terminal_(terminal), detail_(detail) {}

  std::string draw() {
    add_head();
    text_ += status_tables(overview_, {detail_.nodes, detail_.queues, detail_.quotas}, terminal_);
    add_apps();
    add_warnings();
    add_waiting();
    add_stuck();
    return std::move(text_);
  }

 private:
  void say(std::string_view text, std::size_t indent, TextStyle style = TextStyle::kPlain) {
    text_ += terminal_.paint(style, wrap(terminal_.unicode ? std::string(text) : in_ascii(text), indent));
  }

  void begin(std::string_view title, std::int64_t count, TextStyle style, std::string_view hint = {}) {
    text_ += fmt::format("\n{}{}\n", terminal_.paint(style, fmt::format("{} ({})", title, count)),
                         terminal_.paint(TextStyle::kFaint, hint));
  }

  // A leader of the last release reports none.
  [[nodiscard]] std::string state_size() const {
    const sched::StateOverview& state = overview_.state;
    if (!state.limit) return "";
    return fmt::format("; state {} of {}", size_text(state.used), size_text(state.limit));
  }

  void add_head() {
    const std::size_t count = overview_.nodes.size();
    if (overview_.stale && count == 0) {
      say(fmt::format(
              "NO LEADER, and {} is a worker, which knows only its own pods. Ask a voter for the rest.",
              overview_.node),
          0, TextStyle::kAlert);
    } else if (overview_.stale || overview_.leader.empty()) {
      say(fmt::format(
              "NO LEADER: this is what {} last knew. Bring back most of the voters or, if they are lost "
              "for good, see `picket recover --dry-run`.",
              overview_.node),
          0, TextStyle::kAlert);
    } else {
      const auto away = std::ranges::count(overview_.nodes, false, &sched::NodeOverview::ready);
      say(fmt::format("Mesh: {} node{}{}, led by {}{}", count, count == 1 ? "" : "s",
                      away > 0 ? fmt::format(" ({} not ready)", away) : "", overview_.leader, state_size()),
          0);
    }
    std::vector<std::string> counts;
    for (const std::string_view status : names(sched::TaskStatus{})) {
      const auto found = overview_.tasks.find(std::string(status));
      if (found != overview_.tasks.end() && found->second > 0)
        counts.push_back(fmt::format("{} {}", found->second, status));
    }
    say("Pods: " + (counts.empty() ? "none" : join(counts, ", ")), 0);
  }

  // Those in trouble come first.
  void add_apps() {
    std::vector<sched::AppOverview> apps = overview_.apps;
    if (apps.empty()) return;
    const auto is_short = [](const sched::AppOverview& app) {
      return app.ready < app.wanted || app.crash_looping > 0;
    };
    std::ranges::stable_sort(apps, std::greater(), [&](const sched::AppOverview& app) {
      return std::tuple(is_short(app), !app.reason.empty(), app.restarts > 0);
    });
    const auto short_count = std::ranges::count_if(apps, is_short);
    begin("APPS", std::ssize(apps), short_count > 0 ? TextStyle::kAlert : TextStyle::kHeading,
          short_count > 0 ? fmt::format("   {} not ready", short_count) : "");
    const std::size_t shown = std::min(apps.size(), detail_.apps);
    for (const sched::AppOverview& app : std::span(apps).first(shown)) {
      std::string line = fmt::format("{}: {}/{} ready", object_title({app.kind, app.name_space, app.name}),
                                     app.ready, app.wanted);
      if (app.crash_looping > 0) line += fmt::format(", {} in a crash loop", app.crash_looping);
      if (app.restarts > 0) line += fmt::format(", {} restart{}", app.restarts, app.restarts == 1 ? "" : "s");
      const bool is_odd = app.restarts > 0 || !app.reason.empty();
      say(line, 2, is_short(app) ? TextStyle::kAlert : is_odd ? TextStyle::kWarning : TextStyle::kPlain);
      if (!app.message.empty()) say(gist_of(app.message), 4);
    }
    add_rest(std::ssize(apps) - static_cast<std::int64_t>(shown), shown > 0, "picket get deploy,ds,sts -A");
  }

  void add_warnings() {
    std::vector<Shared> shortfalls;
    for (const sched::NodeOverview& node : overview_.nodes) {
      for (const std::string& sentence : node.shortfalls) share(shortfalls, sentence, node.name.text);
    }
    const auto count = std::ssize(shortfalls) + std::ssize(overview_.warnings);
    if (count == 0) return;
    begin("WARNINGS", count, TextStyle::kHeading);
    for (const std::string& warning : overview_.warnings) say(warning + '.', 2, TextStyle::kWarning);
    const std::size_t shown = std::min(shortfalls.size(), detail_.shortfalls);
    for (const Shared& each : std::span(shortfalls).first(shown)) {
      say("On " + first_few(each.names), 2, TextStyle::kWarning);
      say(each.sentence, 4);
    }
    add_rest(std::ssize(shortfalls) - static_cast<std::int64_t>(shown), shown > 0, "picket status -o yaml");
  }

  void add_waiting() {
    if (overview_.waiting_count == 0) return;
    begin("WAITING", overview_.waiting_count, TextStyle::kHeading, "   `picket why NAME` tells more");
    std::vector<Shared> reasons;
    for (const sched::WaitingGang& gang : overview_.waiting) {
      share(reasons, gang.message.empty() ? gang.reason : gang.message,
            object_title({gang.kind, gang.name_space, gang.name}), gang.created_at);
    }
    reasons.resize(std::min(reasons.size(), detail_.reasons));
    std::int64_t unlisted = overview_.waiting_count;
    for (const Shared& each : reasons) {
      const std::string age = each.since ? sched::age_text(now_ - *each.since) : "?";
      say(fmt::format("{}, {}{} old", first_few(each.names), each.names.size() > 1 ? "up to " : "", age), 2,
          TextStyle::kWarning);
      say(gist_of(each.sentence), 4);
      unlisted -= std::ssize(each.names);
    }
    add_rest(unlisted, !reasons.empty(), "picket get jobs -A");
  }

  // A reason goes from the general to each node, which the bars above show too.
  [[nodiscard]] std::string gist_of(const std::string& reason) const {
    if (reason.size() <= detail_.reason_bytes) return reason;
    for (const std::string_view joint : {"; ", ", held by ", " "}) {
      const std::size_t end = reason.rfind(joint, detail_.reason_bytes);
      if (end != reason.npos) return reason.substr(0, end) + " ...";
    }
    return reason;
  }

  void add_stuck() {
    if (overview_.stuck.empty()) return;
    begin("STUCK", std::ssize(overview_.stuck), TextStyle::kAlert);
    const std::size_t shown = std::min(overview_.stuck.size(), detail_.stuck);
    for (std::size_t i = 0; i < shown; ++i) {
      const sched::StuckPod& pod = overview_.stuck[i];
      const sched::Teardown& teardown = pod.teardown;
      say(fmt::format("Pod {}/{} on {}{}{}", pod.name_space, pod.name, pod.node,
                      pod.force_deleted ? " (deleted by force)" : "",
                      teardown.since ? ", for " + sched::age_text(now_ - *teardown.since) : ""),
          2, TextStyle::kAlert);
      say(culprit_of(teardown), 4, TextStyle::kHeading);
      if (i >= detail_.remedies) continue;
      say(holdings_of(teardown.held), 4);
      say(teardown.remedy, 4);
    }
    add_rest(std::ssize(overview_.stuck) - static_cast<std::int64_t>(shown), true, "picket status -o yaml");
  }

  // After a heading alone, its count says as much.
  void add_rest(std::int64_t count, bool after_some, std::string_view see) {
    if (count > 0 && after_some) say(fmt::format("and {} more: {}", count, see), 2, TextStyle::kFaint);
  }

  const sched::Overview& overview_;
  WallTime now_;
  TerminalStyle terminal_;
  Detail detail_;
  std::string text_;
};

}  // namespace

std::string status_screen(const sched::Overview& overview, WallTime now, const TerminalStyle& terminal,
                          std::size_t height) {
  const auto draw = [&](const Detail& detail) {
    return StatusScreen(overview, now, terminal, detail).draw();
  };
  const auto fits = [&](const std::string& text) {
    return std::cmp_less_equal(std::ranges::count(text, '\n'), height);
  };
  if (std::string whole = draw(kFullDetail); fits(whole)) return whole;
  Detail detail;
  for (const auto& [part, amount] : kWishes) {
    const std::size_t before = std::exchange(detail.*part, amount);
    if (!fits(draw(detail))) detail.*part = before;
  }
  std::string text = draw(detail);
  if (fits(text)) return text;
  std::string cut;
  for (const std::string_view line : split(text, '\n')) {
    if (line.empty() || height == 0) continue;
    cut += fmt::format("{}\n", line);
    --height;
  }
  return cut;
}

}  // namespace picket::agent
