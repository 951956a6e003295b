#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "sched/model/object.h"

// The paths of Kubernetes' REST API.
namespace picket::agent {

// Such as api/v1 or apis/apps/v1.
std::string root_of(std::string_view api_version);
bool is_writable(sched::Kind kind);
// To delete every namespace or node is never meant.
bool is_deletable_in_bulk(sched::Kind kind);
bool has_status(sched::Kind kind);

// Kinds that picket lacks, and of which it serves an empty list, since `kubectl apply --prune` insists on
// one.
struct EmptyKind {
  std::string_view api_version;
  std::string_view plural;
  std::string_view name;
};
inline constexpr std::array<EmptyKind, 2> kEmptyKinds = {
    {{"v1", "replicationcontrollers", "ReplicationController"},
     {"networking.k8s.io/v1", "ingresses", "Ingress"}}};

inline constexpr std::string_view kAccessReviewPath =
    "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
inline constexpr std::string_view kRulesReviewPath = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews";
inline constexpr std::string_view kSelfReviewPath = "/apis/authentication.k8s.io/v1/selfsubjectreviews";

// A Ref with no name stands for a collection, and one with no namespace for that of all namespaces.
std::string path_of(const sched::Ref& ref, std::string_view label_selector = {},
                    std::string_view field_selector = {});

struct ResourcePath {
  sched::Ref ref;
  std::string subresource;
};

std::optional<ResourcePath> parse_path(const std::vector<std::string>& parts);

// A path with its names replaced by placeholders, by which its route is found. An object has PLURAL/NAME,
// with any subresource after it. A collection has PLURAL, or EVERYWHERE across all namespaces. Other paths
// look like /tokens/NAME. Paths of metrics.k8s.io have USAGE in front.
struct PathShape {
  std::string shape;
  sched::Ref ref;
};
// With this shape, the Ref's name is the whole path.
inline constexpr std::string_view kDiscoveryShape = "DISCOVERY";
// With this one, it is the name of one of kEmptyKinds.
inline constexpr std::string_view kEmptyShape = "EMPTY";
PathShape shape_of(const std::vector<std::string>& parts);
// The inverse of shape_of(): every path of that shape, with NS and NAME as placeholders.
std::vector<std::string> paths_shaped(std::string_view shape, bool (*takes)(sched::Kind));

// The list of what an object owns.
std::string path_of_dependents(const sched::Ref& owner, const sched::Uid& uid);

}  // namespace picket::agent
