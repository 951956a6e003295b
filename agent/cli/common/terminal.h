#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sched/model/values/resources.h"

namespace picket::agent {

// False if the bytes could not all be written, or a caught signal came first.
bool write_all(int fd, std::string_view bytes);
// For a signal handler: from now on, write_all() does not resume a write that a signal interrupted.
void interrupt_writes();

// Bytes for standard output, as they are.
void print(std::string_view text);
// Whether any print() has failed.
bool print_failed();
// "picket: <message>" on standard error, made safe for a terminal.
void print_error(std::string_view message);

// Shows text on standard error's last line, until it is drawn over or write_all() takes its place.
void draw_status_line(std::string_view text);

// As printable(), but keeps the newlines.
std::string printable_lines(std::string_view text);
// The start of `text`, cut to at most `bytes` at a UTF-8 character boundary.
std::string_view whole_characters(std::string_view text, std::size_t bytes);

using Row = std::vector<std::string>;
// Columns three spaces apart, as kubectl's are.
std::string align(const std::vector<Row>& rows);
// For rows printed under earlier ones: no column is narrower than in `widths`, which is updated.
std::string align(const std::vector<Row>& rows, std::vector<std::size_t>& widths);
// Lines of at most 80 columns.
std::string wrap(std::string_view text, std::size_t indent);

}  // namespace picket::agent
