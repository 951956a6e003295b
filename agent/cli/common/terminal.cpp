#include "agent/cli/common/terminal.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>

#include "base/text.h"

namespace picket::agent {
namespace {
bool lost_output = false;
volatile std::sig_atomic_t writes_interrupted = 0;
std::string status_line;
std::atomic<bool> line_is_open = false;  // The last write did not end its line.

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

std::size_t characters_in(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues_character));
}

bool write_whole(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
      if (!bytes.empty() && writes_interrupted != 0) {
        errno = EINTR;
        return false;
      }
    } else if (pollfd room{fd, POLLOUT}; errno != EAGAIN || poll(&room, 1, -1) < 0) {
      return false;
    }
  }
  return true;
}

}  // namespace

void interrupt_writes() { writes_interrupted = 1; }

bool write_all(int fd, std::string_view bytes) {
  if (bytes.empty()) return true;
  if (!status_line.empty()) draw_status_line("");
  line_is_open = bytes.back() != '\n';
  return write_whole(fd, bytes);
}

// Spaces erase on any terminal, a dumb one too. Two more cover an echoed ^C.
void draw_status_line(std::string_view text) {
  if (text == status_line) return;
  std::string bytes = line_is_open.exchange(false) ? "\n" : "";
  if (!status_line.empty()) bytes += fmt::format("\r{:{}}\r", "", status_line.size() + 2);
  status_line = text;
  write_whole(STDERR_FILENO, bytes + status_line);
}

std::string printable_lines(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) lines.push_back(printable(line));
  return join(lines, "\n");
}

std::string_view whole_characters(std::string_view text, std::size_t bytes) {
  while (bytes > 0 && bytes < text.size() && continues_character(text[bytes])) --bytes;
  return text.substr(0, bytes);
}

void print(std::string_view text) { lost_output = !write_all(STDOUT_FILENO, text) || lost_output; }

bool print_failed() { return lost_output; }

void print_error(std::string_view message) {
  write_all(STDERR_FILENO, "picket: " + printable(message) + '\n');
}

std::string align(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths;
  return align(rows, widths);
}

std::string align(const std::vector<Row>& rows, std::vector<std::size_t>& widths) {
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], characters_in(printable(row[i])));
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      line += cell + std::string(widths[i] - characters_in(cell) + 3, ' ');
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string wrap(std::string_view text, std::size_t indent) {
  const std::size_t width = 80 - indent;
  const std::string safe = printable(text);
  std::string lines;
  for (std::string_view rest = trim(safe); !rest.empty();) {
    std::size_t end = rest.size() <= width ? rest.size() : rest.rfind(' ', width);
    // A path stays whole, so that it can be pasted.
    if (end == rest.npos)
      end = rest.starts_with('/') ? std::min(rest.find(' '), rest.size())
                                  : whole_characters(rest, width).size();
    lines += std::string(indent, ' ') + std::string(rest.substr(0, end)) + '\n';
    rest = trim(rest.substr(end));
  }
  return lines;
}

}  // namespace picket::agent
