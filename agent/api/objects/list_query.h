#pragma once

#include "agent/api/objects/table_body.h"
#include "agent/protocol/object_requests.h"

namespace picket::agent {

// A request for a list or a page of one, and the format of the response.
struct ListQuery {
  List request;  // Its limit is one above the caller's, which shows whether there is a next page.
  sched::Revision first_revision;  // Of the first page, if this is a later one.
  std::optional<RowObject> table;

  static sched::Verdict<ListQuery> read(const HttpRequest& http, Parameters& query, const sched::Ref& ref);
  [[nodiscard]] std::string body(const ListResponse& response) const;
};

}  // namespace picket::agent
