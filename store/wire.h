#pragma once

#include <string_view>

#include "store/raft.pb.h"

// libraft checks what it is given with assertions, which Debian compiles out. These checks stand in for them.
namespace picket::store {

bool parse(std::string_view bytes, google::protobuf::MessageLite& into);

bool well_formed(const pb::Configuration& configuration);
bool well_formed(const pb::Entry& entry);
bool well_formed(const pb::Applied& applied);
bool well_formed(const pb::Message& message);

}  // namespace picket::store
