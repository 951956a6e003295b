#include "agent/cli/status/status.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "agent/cli/common/commands.h"
#include "agent/cli/common/terminal.h"
#include "agent/cli/status/status_screen.h"
#include "agent/codec/json_bodies.h"
#include "agent/http/message.h"
#include "platform/linux/host.h"

namespace picket::agent {
namespace {

constexpr Duration kRefreshEvery{1'000};

struct StatusFlags {
  std::optional<Syntax> syntax;  // Nothing for the screen.
  bool watch = false;
};

Result<std::string> status_text(const std::string& body, const StatusFlags& flags,
                                std::size_t height = SIZE_MAX) {
  if (!flags.syntax)
    return status_screen(PICKET_TRY(read_overview_body(body)), platform::wall_time(), style_of_output(),
                         height);
  if (flags.watch && flags.syntax == Syntax::kJson) return for_terminal(trim(body)) + '\n';
  return reprint(body, *flags.syntax);
}

// The lines that can be drawn on without scrolling. Nothing if the output is no terminal that can redraw.
std::optional<std::size_t> drawable_lines() {
  const char* kind = std::getenv("TERM");
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || (kind != nullptr && std::string_view(kind) == "dumb"))
    return std::nullopt;
  return (size.ws_row > 1 ? size.ws_row : 24U) - 1U;
}

// Line wrapping is off only within the one write, so a signal finds no mode of the terminal to restore.
void redraw(std::string_view screen) {
  std::string bytes = "\x1b[?7l\x1b[H";
  screen.remove_suffix(screen.ends_with('\n') ? 1 : 0);
  for (const std::string_view line : split(screen, '\n')) bytes += fmt::format("\x1b[2K{}\n", line);
  print(bytes + "\x1b[J\x1b[?7h");
}

// It outlasts a restart of the agent. Anywhere but on a terminal, it prints only what has changed.
Result<int> watch_status(Client& client, const StatusFlags& flags) {
  client.mute(kStaleWarning);
  Result<std::string> body = PICKET_TRY(client.get("/status"));
  std::string last;
  while (true) {
    const std::string latest = body ? *body : body.error().message;
    if (const std::optional<std::size_t> lines = flags.syntax ? std::nullopt : drawable_lines()) {
      redraw(body ? PICKET_TRY(status_text(*body, flags, *lines)) : wrap("NO ANSWER: " + latest, 0));
    } else if (latest != last && !body) {
      print_error(latest);
    } else if (latest != last) {
      if (!last.empty() && flags.syntax != Syntax::kJson) print("---\n");
      print(PICKET_TRY(status_text(*body, flags)));
    }
    last = latest;
    // With no events asked for, this wakes early only if the reader has gone.
    pollfd output{STDOUT_FILENO};
    if (print_failed() || poll(&output, 1, static_cast<int>(kRefreshEvery.count())) > 0) return kExitDone;
    body = client.get("/status");
  }
}

Result<int> show_status(Client& client, const StatusFlags& flags) {
  if (flags.watch) return watch_status(client, flags);
  const std::string body = PICKET_TRY(client.get("/status"));
  print(PICKET_TRY(status_text(body, flags)));
  return kExitDone;
}

}  // namespace

void add_status_verb(const AddVerb& add_verb) {
  const auto flags = std::make_shared<StatusFlags>();
  CLI::App& verb = add_verb("status", "Show the room there is, what waits and what is stuck",
                            "picket status\npicket status --watch\npicket status -o json",
                            [flags](Client& client) { return show_status(client, *flags); });
  verb.add_flag("-w,--watch", flags->watch, "Keep it up to date, every second");
  option(verb, "-o,--output", "json|yaml", "The form of the output",
         parsed_into(flags->syntax, one_of<Syntax>({{"json", Syntax::kJson}, {"yaml", Syntax::kYaml}})));
}

}  // namespace picket::agent
