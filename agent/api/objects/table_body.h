#pragma once

#include <optional>
#include <span>
#include <string>

#include "agent/codec/json_bodies.h"
#include "agent/http/message.h"
#include "agent/http/parameters.h"

// Kubernetes' Table: the columns that `kubectl get` prints.
namespace picket::agent {

// How much of its object each row includes.
enum class RowObject : std::uint8_t { kNone, kMetadata, kObject };
constexpr auto names(RowObject) { return spellings("None", "Metadata", "Object"); }

// From Accept and `includeObject`. Returns nothing if the caller wants plain objects.
std::optional<RowObject> table_asked_by(const HttpRequest& request, Parameters& query);

// One line, without its newline. A kind's columns are always the same, so that kubectl prints their heading
// once for all the pages of a list and all the events of a watch.
std::string table_body(sched::Kind kind, std::span<const sched::Object> objects, const ListPlace& place,
                       RowObject carried);
std::string table_body(const sched::Object& object, RowObject carried);

// The parts of that, for a table that is sent in pieces. It ends with list_closing().
std::string table_opening(sched::Kind kind, const ListPlace* place);
std::string table_row(const sched::Object& object, RowObject carried);

}  // namespace picket::agent
