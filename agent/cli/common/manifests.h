#pragma once

#include <string>
#include <vector>

#include "agent/codec/yaml.h"

namespace picket::agent {

struct Manifest {
  std::string file;
  YamlDocument document;
  // As written, with its namespace filled in and without the fields that only the server sets.
  sched::Object object;
  std::vector<Warning> warnings;
  sched::Uid
      exported_uid;  // Of the object that `get -o yaml` printed, if that is where the manifest came from.

  // "FILE:LINE: <message>", with the line of the field.
  [[nodiscard]] std::string at(std::string_view field, std::string_view message) const;
  void show(const Warning& warning) const;
};

// The documents of one YAML or JSON file, or of standard input for "-". A fault is "FILE:LINE: ...".
Result<std::vector<YamlDocument>> read_documents(const std::string& file);

// Reads and checks every object of every file, or fails with the first fault. A path may be a directory, or
// "-" for standard input. `name_space` is empty unless the user gave one.
Result<std::vector<Manifest>> load_manifests(const std::vector<std::string>& paths,
                                             const sched::NamespaceName& name_space, Validation validation);

}  // namespace picket::agent
