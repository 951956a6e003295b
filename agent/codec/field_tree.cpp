#include "agent/codec/field_tree.h"

#include <algorithm>
#include <set>

#include "agent/codec/patch_forms.h"

namespace picket::agent {
namespace {

bool is_selector(std::string_view field) { return field == "selector" || field.ends_with("Selector"); }

// Empty unless each item has a key of its own.
std::vector<std::string> item_keys(const Json& list, std::string_view field) {
  std::vector<std::string> keys;
  for (const Json& item : list) {
    const bool is_port = field == "ports";
    const std::string name(is_port && item.contains("port") ? "port" : merge_key_of(field).value_or(""));
    if (!item.contains(name)) return {};
    JsonMembers key = {{name, item.at(name)}};
    if (is_port) key.emplace_back("protocol", item.value("protocol", "TCP"));
    keys.push_back("k:" + print_json(object_of(std::move(key))));
  }
  return std::set(keys.begin(), keys.end()).size() == keys.size() ? keys : std::vector<std::string>();
}

bool is_empty_text(const Json& value) {
  return value.is_string() && value.get_ref<const std::string&>().empty();
}
bool is_empty_list(const Json& value) { return value.is_array() && value.empty(); }

// The encoder leaves these out, but to state one is to clear the field.
bool clears_field(const Json& value) { return is_empty_text(value) || value == 0 || is_empty_list(value); }

}  // namespace

FieldTree::FieldTree(Json value, std::string_view field) {
  if (value.is_object() && !is_selector(field)) {
    form_ = Form::kMap;
    for (auto& [name, member] : value.get_ref<Json::object_t&>())
      children_.try_emplace("f:" + name, std::move(member), name);
    return;
  }
  if (value.is_array()) order_ = item_keys(value, field);
  form_ = order_.empty() ? Form::kLeaf : Form::kList;
  for (std::size_t i = 0; i < order_.size(); ++i) children_.try_emplace(order_[i], std::move(value[i]));
  if (order_.empty()) leaf_ = std::move(value);
}

Json FieldTree::json() const {
  if (form_ == Form::kLeaf) return leaf_;
  if (form_ == Form::kList) {
    Json items = Json::array();
    for (const std::string& key : order_) {
      if (children_.contains(key)) items.push_back(children_.at(key).json());
    }
    return items;
  }
  JsonMembers members;
  for (const auto& [key, child] : children_) members.emplace_back(key.substr(2), child.json());
  return object_of(std::move(members));
}

void FieldTree::keep_written(Json written) {
  for (std::size_t i = 0; written.is_array() && written.size() == order_.size() && i < order_.size(); ++i)
    children_.at(order_[i]).keep_written(std::move(written[i]));
  if (form_ != Form::kMap) return;
  std::map<std::string, FieldTree> decoded = std::exchange(children_, {});
  for (auto& [name, value] : keyed(std::move(written))) {
    auto child = decoded.extract("f:" + name);
    // A null in a map of texts is decoded as an empty one.
    if (child && (!value.is_null() || is_empty_text(child.mapped().leaf_))) {
      child.mapped().keep_written(std::move(value));
      children_.insert(std::move(child));
    } else if (is_empty_list(value) && merge_key_of(name)) {
      children_["f:" + name].form_ = Form::kList;
    } else if (clears_field(value)) {
      children_["f:" + name].leaf_ = std::move(value);
    }
  }
}

void FieldTree::merge(const FieldTree& wanted) {
  if (wanted.form_ == Form::kLeaf || wanted.form_ != form_) return void(*this = wanted);
  // The wanted items take the places of those that were there, so that others' items stay where they are.
  auto next = wanted.order_.begin();
  for (const std::string& key : std::exchange(order_, {})) {
    if (!children_.contains(key)) continue;
    if (!wanted.children_.contains(key)) {
      order_.push_back(key);
      continue;
    }
    while (!children_.contains(*next)) order_.push_back(*next++);
    order_.push_back(*next++);
  }
  order_.insert(order_.end(), next, wanted.order_.end());
  for (const auto& [key, child] : wanted.children_) children_[key].merge(child);
}

// Within an item a field goes with the defaults in it. Elsewhere a map may hold keys that no manager set.
void FieldTree::remove(const FieldSet& dropped, const FieldSet& kept, bool in_list) {
  for (const auto& [key, within] : dropped.children) {
    const auto found = children_.find(key);
    if (found == children_.end()) continue;
    FieldTree& child = found->second;
    const bool unwanted = kept.at(key).empty();
    const bool goes_whole =
        form_ == Form::kList
            ? within.member && !kept.at(key).member
            : unwanted && (in_list || (child.form_ == Form::kList && within.children.empty()));
    if (!goes_whole) child.remove(within, kept.at(key), in_list || form_ == Form::kList);
    if (goes_whole || (unwanted && child.children_.empty())) children_.erase(found);
  }
}

FieldSet FieldTree::everything() const {
  FieldSet all{.member = true};
  for (const auto& [key, child] : children_) all.put(key, child.everything());
  return all;
}

FieldSet FieldTree::stated() const {
  FieldSet set{.member = children_.empty()};
  for (const auto& [key, child] : children_) {
    set.put(key, child.stated());
    set.children.at(key).member |= form_ == Form::kList;
  }
  return set;
}

FieldSet FieldTree::differing_from(const FieldTree& other) const {
  if (form_ != other.form_ || leaf_ != other.leaf_) return everything();
  FieldSet set;
  for (const auto& [key, child] : children_) {
    const auto twin = other.children_.find(key);
    set.put(key, twin == other.children_.end() ? child.everything() : child.differing_from(twin->second));
  }
  return set;
}

FieldSet FieldTree::lists_shared_with(const FieldTree& other) const {
  if (form_ == Form::kList) return everything();
  FieldSet set;
  for (const auto& [key, child] : children_) {
    if (other.children_.contains(key)) set.put(key, child.lists_shared_with(other.children_.at(key)));
  }
  return set;
}

FieldSet FieldTree::beneath(const Json& outline) const {
  if (!outline.is_object() || form_ != Form::kMap) return everything();
  FieldSet set;
  for (const auto& [name, inner] : outline.get_ref<const Json::object_t&>()) {
    const auto child = children_.find("f:" + name);
    if (child != children_.end()) set.put(child->first, child->second.beneath(inner));
  }
  return set;
}

}  // namespace picket::agent
