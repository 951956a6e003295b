#pragma once

#include "agent/api/objects/table_body.h"
#include "agent/protocol/object_requests.h"

namespace picket::agent {

// A request for a list or a page of one, and the format of the response.
struct ListQuery {
  List request;                    // With the caller's limit.
  sched::Revision first_revision;  // Of the first page, if this is a later one.
  std::optional<RowObject> table;

  static sched::Verdict<ListQuery> read(const HttpRequest& http, Parameters& query, const sched::Ref& ref);
};

// The token by which a list goes on after this object.
std::string continue_token(sched::Revision first_revision, const sched::Ref& last);

}  // namespace picket::agent
