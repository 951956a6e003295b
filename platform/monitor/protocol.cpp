#include "platform/monitor/protocol.h"

#include "base/wire.h"

namespace picket::platform {

std::string encode(const Launch& launch) { return wire::encode(launch); }
std::string encode(const Command& command) { return wire::encode(command); }
std::string encode(const Report& report) { return wire::encode(report); }

Result<Launch> decode_launch(const std::string& bytes) { return wire::decode<Launch>(bytes); }
Result<Command> decode_command(const std::string& bytes) { return wire::decode<Command>(bytes); }

Result<Report> decode_report(const std::string& bytes) {
  Report report = PICKET_TRY(wire::decode<Report>(bytes));
  if (report.record) PICKET_TRY(check_version(*report.record));
  return report;
}

}  // namespace picket::platform
