#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "store/format.h"
#include "store/raft.pb.h"
#include "store/records.h"
#include "store/sql.h"

namespace picket::store {

pb::Record encode(const Record& record);
pb::Batch encode(const Batch& batch);
Record decode(const pb::Record& record);
Format format_of(const google::protobuf::RepeatedPtrField<pb::Record>& records);

// The replicated records or the local ones. Writes belong in the caller's transaction.
class RecordTable {
 public:
  static RecordTable replicated(sql::Connection& connection) { return {connection, "records"}; }
  static RecordTable local(sql::Connection& connection) { return {connection, "local_records"}; }

  Result<> create();
  // In key order. A record that fails its checksum counts as damage.
  Result<> scan(const std::function<void(Record)>& on_record);
  Result<std::vector<Record>> read();
  Result<> apply(const pb::Batch& batch);
  Result<> replace(const pb::Snapshot& snapshot);

 private:
  RecordTable(sql::Connection& connection, std::string_view name) : connection_(connection), name_(name) {}
  Result<> put(const google::protobuf::RepeatedPtrField<pb::Record>& records);

  sql::Connection& connection_;
  std::string_view name_;
};

}  // namespace picket::store
