#include "sched/model/kind.h"

#include "base/check.h"

namespace picket::sched {

std::string_view KindInfo::group() const {
  const std::size_t slash = api_version.find('/');
  return slash == std::string_view::npos ? std::string_view() : api_version.substr(0, slash);
}

std::string KindInfo::qualified(std::string_view word) const {
  return group().empty() ? std::string(word) : fmt::format("{}.{}", word, group());
}

const KindInfo& info(Kind kind) {
  PICKET_CHECK(is_known(kind));
  return all_kinds()[static_cast<std::size_t>(kind)];
}

std::optional<Kind> find_kind(std::string_view api_version, std::string_view name) {
  for (const KindInfo& kind : all_kinds()) {
    if (kind.name == name && kind.api_version == api_version) return kind.kind;
  }
  return std::nullopt;
}

}  // namespace picket::sched
