// The library's own patch() asserts on a path through a plain value, and sets no bound on `copy`.
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <span>

#include "agent/codec/patch_forms.h"
#include "base/text.h"

namespace picket::agent {
namespace {

// Each may cost a pass over a map of the object, and together they bound how deep it can grow.
constexpr std::size_t kMaxOperations = 100;
constexpr std::size_t kMaxPointerSteps = 24;

enum class PatchVerb : std::uint8_t { kAdd, kRemove, kReplace, kMove, kCopy, kTest };
constexpr auto names(PatchVerb) { return spellings("add", "remove", "replace", "move", "copy", "test"); }

struct JsonPointer {
  std::string text;
  std::vector<std::string> steps;  // Never empty: the object as a whole cannot be patched away.
};

struct PatchOperation {
  PatchVerb verb = PatchVerb::kTest;
  JsonPointer path;
  JsonPointer from;
  const Json* value = nullptr;
};

tl::unexpected<sched::Refusal> bad_operation(sched::Reason reason, std::string_view why) {
  return sched::refuse(reason, fmt::format("JSON patch: {}", why));
}

std::string operand(const Json& operation, const char* name) {
  const auto found = operation.find(name);
  return found != operation.end() && found->is_string() ? found->get<std::string>() : "";
}

sched::Verdict<JsonPointer> pointer_in(const Json& operation, const char* name) {
  JsonPointer pointer{operand(operation, name)};
  const std::string_view text = pointer.text;
  if (!text.starts_with('/') || std::cmp_greater(std::ranges::count(text, '/'), kMaxPointerSteps)) {
    return bad_operation(
        sched::Reason::kBadRequest,
        fmt::format("{} is like /spec/weight, with at most {} steps", name, kMaxPointerSteps));
  }
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '/') {
      pointer.steps.emplace_back();
    } else if (text[i] != '~') {
      pointer.steps.back() += text[i];
    } else if (text.substr(i, 2) == "~0" || text.substr(i, 2) == "~1") {
      pointer.steps.back() += text[++i] == '0' ? '~' : '/';
    } else {
      return bad_operation(sched::Reason::kBadRequest, "in a path, ~ is written ~0 and / is written ~1");
    }
  }
  return pointer;
}

sched::Verdict<std::vector<PatchOperation>> read_operations(const Json& list) {
  if (!list.is_array()) return bad_operation(sched::Reason::kBadRequest, "expected a list of operations");
  if (list.size() > kMaxOperations) {
    return bad_operation(sched::Reason::kRequestEntityTooLarge,
                         fmt::format("more than the limit of {} operations", kMaxOperations));
  }
  std::vector<PatchOperation> operations;
  for (const Json& item : list) {
    const std::optional<PatchVerb> verb = named<PatchVerb>(operand(item, "op"));
    if (!verb)
      return bad_operation(sched::Reason::kBadRequest, "op is add, remove, replace, move, copy or test");
    PatchOperation operation{*verb};
    operation.path = PICKET_TRY(pointer_in(item, "path"));
    if (verb == PatchVerb::kMove || verb == PatchVerb::kCopy) {
      operation.from = PICKET_TRY(pointer_in(item, "from"));
    } else if (item.contains("value")) {
      operation.value = &item["value"];
    } else if (verb != PatchVerb::kRemove) {
      return bad_operation(sched::Reason::kBadRequest, fmt::format("{} needs a value", name_of(*verb)));
    }
    operations.push_back(std::move(operation));
  }
  return operations;
}

// Whatever the order of a map's members.
bool same_json(const Json& a, const Json& b) {
  if (a.is_array() && b.is_array()) return std::equal(a.begin(), a.end(), b.begin(), b.end(), same_json);
  if (!a.is_object() || !b.is_object()) return a == b;
  return std::ranges::equal(keyed(a), keyed(b), [](const auto& left, const auto& right) {
    return left.first == right.first && same_json(left.second, right.second);
  });
}

class Patcher {
 public:
  explicit Patcher(Json& root) : root_(root) {}

  sched::Verdict<> apply(const PatchOperation& operation) {
    const JsonPointer& path = operation.path;
    if (operation.verb == PatchVerb::kAdd) return add(path, *operation.value);
    const bool has_source = !operation.from.steps.empty();
    Json* const found = find(has_source ? operation.from.steps : path.steps);
    if (found == nullptr) return missing(has_source ? operation.from : path);
    if (operation.verb == PatchVerb::kCopy) return copy(path, *found);
    if (operation.verb == PatchVerb::kMove) return add(path, take(operation.from));
    if (operation.verb == PatchVerb::kRemove) take(path);
    if (operation.verb == PatchVerb::kReplace) *found = *operation.value;
    if (operation.verb != PatchVerb::kTest || same_json(*found, *operation.value)) return {};
    return bad_operation(sched::Reason::kInvalid, fmt::format("the test of {} failed", path.text));
  }

 private:
  static tl::unexpected<sched::Refusal> missing(const JsonPointer& pointer) {
    return bad_operation(sched::Reason::kInvalid, fmt::format("the object has no place {}", pointer.text));
  }

  Json* find(std::span<const std::string> steps) {
    Json* at = &root_;
    for (const std::string& step : steps) {
      const std::size_t index = parse_integer<std::size_t>(step).value_or(SIZE_MAX);
      if (at->is_array() ? index >= at->size() : !at->contains(step)) return nullptr;
      at = at->is_array() ? &(*at)[index] : &(*at)[step];
    }
    return at;
  }

  Json* parent_of(const JsonPointer& pointer) {
    return find(std::span(pointer.steps).first(pointer.steps.size() - 1));
  }

  // It must be there.
  Json take(const JsonPointer& pointer) {
    Json value = std::move(*find(pointer.steps));
    Json& parent = *parent_of(pointer);
    if (parent.is_array()) {
      parent.erase(parse_integer<std::size_t>(pointer.steps.back()).value());
    } else {
      parent.erase(pointer.steps.back());
    }
    return value;
  }

  sched::Verdict<> add(const JsonPointer& pointer, Json value) {
    Json* const parent = parent_of(pointer);
    const std::string& step = pointer.steps.back();
    if (parent == nullptr || !parent->is_structured()) return missing(pointer);
    if (parent->is_object()) {
      (*parent)[step] = std::move(value);
      return {};
    }
    auto& items = parent->get_ref<Json::array_t&>();
    const std::size_t index =
        step == "-" ? items.size() : parse_integer<std::size_t>(step).value_or(SIZE_MAX);
    if (index > items.size()) return missing(pointer);
    items.insert(items.begin() + static_cast<std::ptrdiff_t>(index), std::move(value));
    return {};
  }

  sched::Verdict<> copy(const JsonPointer& pointer, const Json& value) {
    copied_ += print_json(value).size();
    if (copied_ <= kMaxDocumentBytes) return add(pointer, value);
    return bad_operation(sched::Reason::kRequestEntityTooLarge,
                         fmt::format("it copies more than the limit of {} MiB", kMaxDocumentBytes >> 20));
  }

  Json& root_;
  std::size_t copied_ = 0;
};

}  // namespace

sched::Verdict<> check_operations(const Json& operations) {
  PICKET_TRY(read_operations(operations));
  return {};
}

sched::Verdict<Json> after_operations(Json target, const Json& operations) {
  Patcher patcher(target);
  for (const PatchOperation& operation : PICKET_TRY(read_operations(operations)))
    PICKET_TRY(patcher.apply(operation));
  return sched::Verdict<Json>(tl::in_place, std::move(target));
}

}  // namespace picket::agent
