#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/cli/common/client.h"
#include "agent/codec/json_bodies.h"
#include "sched/model/object.h"

// What the commands share. Each returns the exit status, or a fault for its caller to print.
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

struct ApplyFlags {
  std::vector<std::string> files;
  sched::NamespaceName name_space;
  Validation validation = Validation::kStrict;
  bool dry_run = false;
  bool replace = false;
};
Result<int> apply_command(Client& client, const ApplyFlags& flags);

struct GetFlags {
  std::vector<sched::Ref> targets;  // One with no name stands for all that `selector` matches.
  std::string selector;
  Format format = Format::kTable;
  bool all_namespaces = false;
  bool no_headers = false;
  bool ignore_not_found = false;
  std::string fields;  // A field selector.
  bool show_labels = false;
  bool watch = false;
};
// Of one or more objects of one kind.
std::string table_of(const std::vector<sched::Object>& objects, const GetFlags& flags, bool with_kind);

struct DeleteFlags {
  std::vector<sched::Ref> targets;  // As in GetFlags.
  std::string selector;
  std::string fields;
  std::optional<sched::Seconds> grace;
  bool ignore_not_found = false;
  bool wait = true;
  Duration timeout{0};  // Zero for none.
  bool dry_run = false;
  Format format = Format::kTable;
};
Result<int> delete_command(Client& client, const DeleteFlags& flags);

// The end of a dry run: whether the work among these objects would start.
Result<int> print_forecast(Client& client, const std::vector<sched::Object>& objects);

}  // namespace picket::agent
