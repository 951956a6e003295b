#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "store/records.h"

// The version of what the replicated records mean. One record states it, so it travels with the others in
// every entry, snapshot and archive. A file that holds that record is marked, and older programs refuse it.
namespace picket::store {

using Format = Number<struct FormatTag, std::uint32_t>;

inline constexpr Format kFirstFormat{1};  // Of records among which none states a format.
inline constexpr Format kNewestFormat{2};

Record format_record(Format format);
// kFirstFormat for any record but a format_record().
Format format_stated_by(std::string_view kind, std::string_view body);
Format format_of(const std::vector<Record>& records);

}  // namespace picket::store
