#pragma once

#include "sched/model/values/metadata.h"

// What pods read as variables or files.
namespace picket::sched {

using Blob = Name<struct BlobTag>;  // Any bytes. Base64 in JSON.
using Blobs = std::map<std::string, Blob>;

inline constexpr std::size_t kConfigBytesMax = std::size_t{1} << 20;

struct ConfigMap {
  Metadata metadata;
  std::map<std::string, std::string> data;
  Blobs binary_data;
  std::optional<bool> immutable;
  Unread unread;

  bool operator==(const ConfigMap&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "metadata", self.metadata);
    visit(2, "data", self.data);
    visit(3, "binaryData", self.binary_data);
    visit(4, "immutable", self.immutable);
  }
};

// No error or log message may quote a Secret's values.
struct Secret {
  Metadata metadata;
  Blobs data;
  std::map<std::string, std::string> string_data;  // Admission moves it into `data`.
  std::string type;
  std::optional<bool> immutable;
  Unread unread;

  bool operator==(const Secret&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "metadata", self.metadata);
    visit(2, "data", self.data);
    visit(3, "stringData", self.string_data);
    visit(4, "type", self.type);
    visit(5, "immutable", self.immutable);
  }
};

// A ConfigMap or a Secret as a node gets it.
struct Config {
  NamespaceName name_space;
  ObjectName name;
  bool secret = false;
  Blobs data;
  Blobs binary_data;  // For volumes only.
  Unread unread;

  bool operator==(const Config&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.name_space);
    visit.internal(2, self.name);
    visit.internal(3, self.secret);
    visit.internal(4, self.data);
    visit.internal(5, self.binary_data);
  }
};

// One mention of a ConfigMap or a Secret in a pod's spec.
struct ConfigUse {
  bool secret = false;
  ObjectName name;
  std::string key;  // Empty if every key is used.
  bool optional = false;
  bool as_volume = false;

  auto operator<=>(const ConfigUse&) const = default;
};

}  // namespace picket::sched
