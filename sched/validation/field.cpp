#include "sched/validation/field.h"

#include "sched/model/pod/restartable.h"

namespace picket::sched {

constexpr std::size_t kAnnotationBytesMax = 256 * 1024;

Result<> check_range(std::int64_t value, std::int64_t least, std::int64_t most) {
  if (value >= least && value <= most) return {};
  return fail(fmt::format("{} must be between {} and {}", value, least, most));
}

// The kernel would cut the text short there.
Result<> check_no_nul(std::string_view text) {
  if (text.find('\0') == std::string_view::npos) return {};
  return fail("must not contain a NUL byte");
}

Verdict<> check_labels(const Labels& labels, const Field& at) {
  for (const auto& [key, value] : labels) PICKET_TRY(at[key].check(check_label(key, value)));
  return {};
}

// A value that meant neither would only show when the pod was evicted.
static Verdict<> check_boolean(const Labels& labels, const char* key, const Field& at) {
  const auto found = labels.find(key);
  if (found == labels.end() || found->second == "true" || found->second == "false") return {};
  return at[found->first].invalid(in_quotes(found->second) + R"( must be "true" or "false")");
}

Verdict<> check_labels_and_annotations(const Metadata& metadata, const Field& at) {
  PICKET_TRY(check_labels(metadata.labels, at / "labels"));
  const Field annotations = at / "annotations";
  constexpr std::size_t kManagersMax = 64;
  if (metadata.managed.size() > kManagersMax)
    return (at / "managedFields").invalid(fmt::format("must have at most {} items", kManagersMax));
  PICKET_TRY(check_boolean(metadata.labels, kPreemptableKey, at / "labels"));
  PICKET_TRY(check_boolean(metadata.annotations, kPreemptableKey, annotations));
  PICKET_TRY(check_boolean(metadata.annotations, kRequeueAnnotation, annotations));
  std::size_t bytes = 0;
  for (const auto& [key, value] : metadata.annotations) {
    PICKET_TRY(annotations[key].check(check_label_key(key)));
    PICKET_TRY(annotations[key].check(check_no_nul(value)));
    bytes += key.size() + value.size();
  }
  if (bytes <= kAnnotationBytesMax) return {};
  return annotations.invalid(fmt::format("must have at most {} bytes in all", kAnnotationBytesMax));
}

Result<> check_name(Kind kind, std::string_view name) {
  if (kind == Kind::kNamespace) return check_dns_label(name);
  return check_dns_name(name, info(kind).name_length_max);
}

std::string likely_name(const Metadata& metadata) {
  if (!metadata.name.empty()) return metadata.name.text;
  return metadata.generate_name.substr(0, kNamePrefixMax) + std::string(kNameSuffixLength, 'x');
}

}  // namespace picket::sched
