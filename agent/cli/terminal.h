#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sched/resources.h"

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
void complain(std::string_view message);

// Large amounts of bytes are rounded, so that a column holds them.
std::string rounded(const sched::ResourceName& name, const sched::Quantity& amount);

using Row = std::vector<std::string>;
// Columns three spaces apart, as kubectl's are.
std::string align(const std::vector<Row>& rows);
// Lines of at most 80 columns.
std::string wrap(std::string_view text, std::size_t indent);

}  // namespace picket::agent
