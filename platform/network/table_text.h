#pragma once

#include <set>
#include <string>

#include "platform/spec/network.h"

namespace picket::platform {

// What a table's fixed chains depend on.
struct TableLayout {
  Topology topology;
  std::string tunnel;
  std::set<std::string> guarded_links;  // They forward only for pods.

  bool operator==(const TableLayout&) const = default;
};

// The table's sets, maps and fixed chains, for `nft -f`.
std::string table_text(const std::string& table, const TableLayout& layout);

}  // namespace picket::platform
