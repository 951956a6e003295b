#include "store/format.h"

#include <algorithm>

#include "base/text.h"

namespace picket::store {
namespace {

constexpr std::string_view kFormatKind = "Format";

}  // namespace

Record format_record(Format format) { return {{RecordKind(kFormatKind), ""}, std::to_string(format.value)}; }

Format format_stated_by(std::string_view kind, std::string_view body) {
  if (kind != kFormatKind) return kFirstFormat;
  return Format(parse_integer<std::uint32_t>(body).value_or(kFirstFormat.value));
}

Format format_of(const std::vector<Record>& records) {
  Format format = kFirstFormat;
  for (const Record& record : records)
    format = std::max(format, format_stated_by(record.key.kind.text, record.body));
  return format;
}

}  // namespace picket::store
