#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/cli/common/client.h"
#include "agent/codec/json_bodies.h"
#include "sched/model/object.h"

// Shared by the commands. A command returns its exit status, or an error for its caller to print.
namespace picket::agent {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;

inline sched::NamespaceName or_default(const sched::NamespaceName& name_space) {
  return name_space.empty() ? sched::NamespaceName("default") : name_space;
}

enum class Format : std::uint8_t { kTable, kWide, kJson, kYaml, kName };
constexpr auto names(Format) { return spellings("table", "wide", "json", "yaml", "name"); }
inline bool is_document(Format format) { return format == Format::kJson || format == Format::kYaml; }
inline Syntax syntax_for(Format format) { return format == Format::kYaml ? Syntax::kYaml : Syntax::kJson; }

}  // namespace picket::agent
