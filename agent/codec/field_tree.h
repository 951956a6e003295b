#pragma once

#include <nlohmann/json.hpp>

#include "agent/codec/field_set.h"
#include "agent/codec/json.h"

namespace picket::agent {

// An object's values, in the shape of a FieldSet. A leaf is what can have only one value among its managers:
// a scalar, a selector, or a list whose items have no distinct keys.
class FieldTree {
 public:
  FieldTree() = default;
  // `field` is the name under which the value stands.
  explicit FieldTree(Json value, std::string_view field = {});
  [[nodiscard]] Json json() const;

  // Drops what decoding has filled in. `written` is what this tree was decoded from.
  void keep_written(Json written);
  // Sets what `wanted` has.
  void merge(const FieldTree& wanted);
  // Removes the fields of `dropped`, except for those of `kept`.
  void remove(const FieldSet& dropped, const FieldSet& kept, bool in_list = false);

  // The leaves, empty maps and lists' items.
  [[nodiscard]] FieldSet stated() const;
  // What `other` lacks, or has with another value.
  [[nodiscard]] FieldSet differing_from(const FieldTree& other) const;
  // All within the lists that `other` has too.
  [[nodiscard]] FieldSet lists_shared_with(const FieldTree& other) const;
  // All beneath the places at which these nested maps of plain names have something other than a map.
  [[nodiscard]] FieldSet beneath(const Json& outline) const;

 private:
  enum class Form : std::uint8_t { kLeaf, kMap, kList };

  [[nodiscard]] FieldSet everything() const;

  Form form_ = Form::kLeaf;
  Json leaf_;
  std::map<std::string, FieldTree> children_;
  std::vector<std::string> order_;  // Of a list. It may name items that have been removed.
};

}  // namespace picket::agent
