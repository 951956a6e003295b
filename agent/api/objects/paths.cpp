#include "agent/api/objects/paths.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "agent/api/objects/discovery.h"
#include "agent/http/message.h"
#include "base/text.h"
#include "sched/kinds/registry.h"
#include "sched/model/page.h"

namespace picket::agent {
namespace {

// Beneath this root, a node or a pod has the path that it has beneath /api/v1.
constexpr std::array<std::string_view, 3> kUsageRoot = {"apis", "metrics.k8s.io", "v1beta1"};
constexpr std::string_view kUsageShape = "USAGE ";

std::optional<ResourcePath> parse_as(const sched::KindInfo& kind, std::span<const std::string> parts) {
  const std::string root = root_of(kind.api_version);
  for (const std::string_view wanted : split(root, '/')) {
    if (parts.empty() || parts.front() != wanted) return std::nullopt;
    parts = parts.subspan(1);
  }
  ResourcePath path{{kind.kind}};
  if (kind.namespaced && parts.size() > 2 && parts[0] == "namespaces") {
    path.ref.name_space = sched::NamespaceName(parts[1]);
    parts = parts.subspan(2);
  }
  const std::size_t most = kind.namespaced && path.ref.name_space.empty() ? 1 : 3;
  if (parts.empty() || parts.size() > most || parts[0] != kind.plural) return std::nullopt;
  if (parts.size() > 1) path.ref.name = sched::ObjectName(parts[1]);
  if (parts.size() > 2) path.subresource = parts[2];
  return path;
}

std::array<std::string, 2> paths_of(const EmptyKind& kind, std::string_view name_space) {
  const std::string root = root_of(kind.api_version);
  return {fmt::format("/{}/{}", root, kind.plural),
          fmt::format("/{}/namespaces/{}/{}", root, name_space, kind.plural)};
}

}  // namespace

std::string root_of(std::string_view api_version) {
  return fmt::format("{}/{}", api_version == "v1" ? "api" : "apis", api_version);
}

bool is_writable(sched::Kind kind) {
  return kind != sched::Kind::kEvent && !sched::info(kind).made_by_picket_only;
}

bool is_deletable_in_bulk(sched::Kind kind) {
  return kind != sched::Kind::kEvent && kind != sched::Kind::kNamespace && kind != sched::Kind::kNode;
}

bool has_status(sched::Kind kind) {
  const sched::Object blank = sched::blank(kind);
  return sched::visit_object([](const auto& each) { return requires { each.status; }; }, blank);
}

std::string path_of(const sched::Ref& ref, std::string_view label_selector, std::string_view field_selector) {
  const sched::KindInfo& kind = sched::info(ref.kind);
  std::string path = "/" + root_of(kind.api_version);
  if (kind.namespaced && !ref.name_space.empty())
    path += "/namespaces/" + percent_encode(ref.name_space.text);
  path += fmt::format("/{}", kind.plural);
  if (!ref.name.empty()) path += "/" + percent_encode(ref.name.text);
  if (!label_selector.empty()) path += "?labelSelector=" + percent_encode(label_selector);
  if (!field_selector.empty())
    path +=
        fmt::format("{}fieldSelector={}", label_selector.empty() ? '?' : '&', percent_encode(field_selector));
  return path;
}

std::optional<ResourcePath> parse_path(const std::vector<std::string>& parts) {
  // namespaces/a/pods is the pods of a namespace before it is a subresource of one.
  std::optional<ResourcePath> found;
  for (const sched::KindInfo& kind : sched::all_kinds()) {
    if (auto path = parse_as(kind, parts); path && (!found || kind.namespaced)) found = std::move(path);
  }
  return found;
}

PathShape shape_of(const std::vector<std::string>& parts) {
  if (parts.size() > kUsageRoot.size() && std::equal(kUsageRoot.begin(), kUsageRoot.end(), parts.begin())) {
    std::vector<std::string> core = {"api", "v1"};
    core.insert(core.end(), parts.begin() + std::ssize(kUsageRoot), parts.end());
    PathShape found = shape_of(core);
    found.shape.insert(0, kUsageShape);
    return found;
  }
  for (const EmptyKind& kind : kEmptyKinds) {
    if (parts.size() > 2 && parts.back() == kind.plural &&
        std::ranges::count(paths_of(kind, parts[parts.size() - 2]), "/" + join(parts, "/")) > 0)
      return {std::string(kEmptyShape), {.name = sched::ObjectName(kind.name)}};
  }
  if (const std::optional<ResourcePath> found = parse_path(parts)) {
    const sched::Ref& ref = found->ref;
    if (!ref.name.empty())
      return {found->subresource.empty() ? "PLURAL/NAME" : "PLURAL/NAME/" + found->subresource, ref};
    return {sched::info(ref.kind).namespaced && ref.name_space.empty() ? "EVERYWHERE" : "PLURAL", ref};
  }
  if (parts.empty()) return {"/"};
  const std::string path = "/" + join(parts, "/");
  if (discovery_documents().contains(path))
    return {std::string(kDiscoveryShape), {.name = sched::ObjectName(path)}};
  if (path == kAccessReviewPath || path == kRulesReviewPath || path == kSelfReviewPath) return {path};
  if (parts.size() > 2 || parts[0].find('/') != std::string::npos) return {};
  if (parts.size() == 1) return {"/" + parts[0]};
  return {fmt::format("/{}/NAME", parts[0]), {.name = sched::ObjectName(parts[1])}};
}

std::vector<std::string> paths_shaped(std::string_view shape, bool (*takes)(sched::Kind)) {
  if (shape.starts_with(kUsageShape)) {
    std::vector<std::string> core = paths_shaped(shape.substr(kUsageShape.size()), takes);
    for (std::string& path : core) {
      path.replace(0, std::string_view("/api/v1").size(),
                   fmt::format("/{}/{}/{}", kUsageRoot[0], kUsageRoot[1], kUsageRoot[2]));
    }
    return core;
  }
  if (shape.starts_with('/')) return {std::string(shape)};
  std::vector<std::string> paths;
  if (shape == kDiscoveryShape) {
    for (const auto& [path, document] : discovery_documents()) paths.push_back(path);
    return paths;
  }
  if (shape == kEmptyShape) {
    for (const EmptyKind& kind : kEmptyKinds)
      std::ranges::copy(paths_of(kind, "NS"), std::back_inserter(paths));
    return paths;
  }
  const sched::NamespaceName name_space(shape == "EVERYWHERE" ? "" : "NS");
  const std::string rest(shape.substr(std::min(shape.find('/'), shape.size())));
  for (const sched::KindInfo& kind : sched::all_kinds()) {
    if (takes(kind.kind)) paths.push_back(path_of({kind.kind, name_space}) + rest);
  }
  return paths;
}

std::string path_of_dependents(const sched::Ref& owner, const sched::Uid& uid) {
  return path_of({sched::info(owner.kind).owns, owner.name_space}, {},
                 fmt::format("{}={}", sched::kOwnerField, uid));
}

}  // namespace picket::agent
