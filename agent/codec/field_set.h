#pragma once

#include <map>
#include <string>
#include <vector>

#include "sched/model/values/metadata.h"

namespace picket::agent {

// A set of an object's fields, as a tree with the keys of Kubernetes' FieldsV1: f:NAME for a member of a map,
// and k:{...} for an item of a list.
struct FieldSet {
  std::map<std::string, FieldSet> children;  // None is empty.
  bool member = false;                       // The field itself is in the set, apart from those within it.

  // Text that is no such tree gives the empty set.
  static FieldSet parse(const sched::FieldSetText& text);
  [[nodiscard]] sched::FieldSetText text() const;
  // Such as .spec.containers[name="app"].image
  [[nodiscard]] std::vector<std::string> paths() const;

  [[nodiscard]] bool empty() const { return !member && children.empty(); }
  [[nodiscard]] const FieldSet& at(const std::string& key) const;  // Empty if there is none.
  void put(const std::string& key, FieldSet child);
  void add(const FieldSet& other);
  void remove(const FieldSet& other);
  [[nodiscard]] FieldSet shared_with(const FieldSet& other) const;
};

}  // namespace picket::agent
