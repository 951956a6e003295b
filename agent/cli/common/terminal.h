#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sched/model/values/resources.h"

namespace picket::agent {

// False if the bytes could not all be written, or a caught signal came first.
bool write_all(int fd, std::string_view bytes);
// For a signal handler: a write that the signal cut short is not taken up again.
void interrupt_writes();

// Bytes for standard output, as they are.
void print(std::string_view text);
// Whether any of those could not be written.
bool print_failed();
// "picket: <message>" on standard error, made safe for a terminal.
void print_error(std::string_view message);

// Shows text on standard error's last line, until it is drawn over or write_all() takes its place.
void draw_status_line(std::string_view text);

// printable(), save for the newlines.
std::string printable_lines(std::string_view text);
// The start of `text`, in at most that many bytes.
std::string_view whole_characters(std::string_view text, std::size_t bytes);

using Row = std::vector<std::string>;
// Columns three spaces apart, as kubectl's are.
std::string align(const std::vector<Row>& rows);
// For rows that go under earlier ones: no column is narrower than in `widths`, which it widens.
std::string align(const std::vector<Row>& rows, std::vector<std::size_t>& widths);
// Lines of at most 80 columns.
std::string wrap(std::string_view text, std::size_t indent);

}  // namespace picket::agent
