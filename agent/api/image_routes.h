#pragma once

#include "agent/api/parameters.h"
#include "agent/request.h"

// /images, which is about the node that is asked, and no other.
namespace picket::agent {

sched::Verdict<> serve_images(Service& service, std::string_view method, const sched::ObjectName& name,
                              Parameters& query, const std::shared_ptr<Responder>& responder);

}  // namespace picket::agent
