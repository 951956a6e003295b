#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "agent/codec/patch_forms.h"

namespace picket::agent {
namespace {

constexpr std::string_view kOrderDirective = "$setElementOrder/";
constexpr std::string_view kDeleteDirective = "$deleteFromPrimitiveList/";

tl::unexpected<sched::Refusal> bad_merge(std::string_view why) {
  return sched::refuse(sched::Reason::kBadRequest, fmt::format("strategic merge patch: {}", why));
}

// The same whether it is quoted or bare.
std::string plain_text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : print_json(value);
}

std::string member_text(const Json& item, std::string_view key) {
  const auto found = item.find(std::string(key));
  return found == item.end() || found->is_null() ? "" : plain_text_of(*found);
}

Json::array_t as_items(Json list) {
  return list.is_array() ? std::move(list.get_ref<Json::array_t&>()) : Json::array_t();
}

std::set<std::string> texts_in(Json list) {
  std::set<std::string> texts;
  for (const Json& item : as_items(std::move(list))) texts.insert(plain_text_of(item));
  return texts;
}

// An item's key, and how many before it have the same: a port may be listed for both TCP and UDP.
using ItemId = std::pair<std::string, std::size_t>;

std::vector<ItemId> item_ids(const Json::array_t& items, std::string_view key) {
  std::map<std::string, std::size_t> seen;
  std::vector<ItemId> ids;
  ids.reserve(items.size());
  for (const Json& item : items) {
    const std::string text = key.empty() ? plain_text_of(item) : member_text(item, key);
    ids.emplace_back(text, seen[text]++);
  }
  return ids;
}

// A list while it is being merged.
class KeyedList {
 public:
  KeyedList(Json list, std::string_view key) {
    Json::array_t items = as_items(std::move(list));
    stored_ = item_ids(items, key);
    for (std::size_t i = 0; i < items.size(); ++i) items_.emplace(stored_[i], Item{std::move(items[i]), i});
  }

  Json& at(const ItemId& id) { return items_[id].value; }
  void remove(const std::string& key) {
    items_.erase(items_.lower_bound({key, 0}), items_.upper_bound({key, SIZE_MAX}));
  }

  // As in Kubernetes, an item that `order` lacks goes before the first in it that used to come later.
  Json in_order(const std::vector<ItemId>& order) {
    std::vector<Item> listed = take(order);
    std::vector<Item> others = take(stored_);
    for (auto& [id, item] : items_) others.push_back(std::move(item));
    Json list = Json::array();
    auto other = others.begin();
    for (Item& item : listed) {
      for (; other != others.end() && other->was_at && other->was_at < item.was_at; ++other)
        list.push_back(std::move(other->value));
      list.push_back(std::move(item.value));
    }
    for (; other != others.end(); ++other) list.push_back(std::move(other->value));
    return list;
  }

 private:
  struct Item {
    Json value;
    std::optional<std::size_t> was_at;
  };

  std::vector<Item> take(const std::vector<ItemId>& ids) {
    std::vector<Item> taken;
    for (const ItemId& id : ids) {
      if (auto node = items_.extract(id)) taken.push_back(std::move(node.mapped()));
    }
    return taken;
  }

  std::vector<ItemId> stored_;
  std::map<ItemId, Item> items_;
};

sched::Verdict<> merge_value(Json& target, Json patch);

// `order` is null if the patch sets none.
sched::Verdict<> merge_list(Json& target, Json patch, Json order, std::string_view field,
                            std::string_view key) {
  KeyedList list(std::move(target), key);
  Json::array_t given;
  for (Json& item : as_items(std::move(patch))) {
    const std::string directive = member_text(item, "$patch");
    if (directive == "replace" && item.size() == 1) {
      list = KeyedList(Json(), key);
    } else if (!key.empty() && member_text(item, key).empty()) {
      return bad_merge(fmt::format("each item of {} needs its {}", field, key));
    } else if (directive == "delete") {
      list.remove(member_text(item, key));
    } else {
      given.push_back(std::move(item));
    }
  }
  const std::vector<ItemId> ids = item_ids(given, key);
  for (std::size_t i = 0; i < ids.size(); ++i) PICKET_TRY(merge_value(list.at(ids[i]), std::move(given[i])));
  target = list.in_order(order.is_null() ? ids : item_ids(as_items(std::move(order)), key));
  return {};
}

sched::Verdict<> merge_field(Json& target, Json patch, Json order, std::string_view field) {
  std::optional<std::string_view> key = merge_key_of(field);
  const auto has_service_ports = [](const Json& list) {
    return list.is_array() && !list.empty() && list.front().contains("port");
  };
  if (field == "ports" && (has_service_ports(target) || has_service_ports(patch))) key = "port";
  // Among a Job's plugins, `env` is a list of plain values.
  if (key && patch.is_array() && (patch.empty() || patch.front().is_object() != key->empty()))
    return merge_list(target, std::move(patch), std::move(order), field, *key);
  return merge_value(target, std::move(patch));
}

Json take_member(KeyedMembers& members, const std::string& key) {
  auto node = members.extract(key);
  return node ? std::move(node.mapped()) : Json();
}

// Takes the directives out of `patch` and follows them, save those that set an order, which it returns.
sched::Verdict<KeyedMembers> follow_directives(KeyedMembers& members, KeyedMembers& patch) {
  KeyedMembers orders;
  for (auto each = patch.lower_bound("$"); each != patch.end() && each->first.starts_with('$');) {
    auto directive = patch.extract(each++);
    const std::string& name = directive.key();
    Json& value = directive.mapped();
    if (name == "$patch") {
      if (value != "replace" && value != "merge") return bad_merge("$patch is replace, merge or delete");
      if (value == "replace") members.clear();
    } else if (!value.is_array()) {
      return bad_merge(fmt::format("{} is no directive, or lacks its list", name));
    } else if (name == "$retainKeys") {
      const std::set<std::string> kept = texts_in(std::move(value));
      std::erase_if(members, [&](const auto& member) { return !kept.contains(member.first); });
    } else if (name.starts_with(kOrderDirective)) {
      orders[name.substr(kOrderDirective.size())] = std::move(value);
    } else if (!name.starts_with(kDeleteDirective)) {
      return bad_merge(fmt::format("{} is no directive", name));
    } else if (const auto list = members.find(name.substr(kDeleteDirective.size())); list != members.end()) {
      if (!list->second.is_array()) return bad_merge(fmt::format("{} is not a list", list->first));
      const std::set<std::string> gone = texts_in(std::move(value));
      std::erase_if(list->second.get_ref<Json::array_t&>(),
                    [&](const Json& item) { return gone.contains(plain_text_of(item)); });
    }
  }
  return orders;
}

sched::Verdict<> merge_value(Json& target, Json patch) {
  if (!patch.is_object()) {
    target = std::move(patch);
    return {};
  }
  KeyedMembers members = keyed(std::move(target));
  KeyedMembers given = keyed(std::move(patch));
  KeyedMembers orders = PICKET_TRY(follow_directives(members, given));
  for (const auto& [field, order] : orders) {
    if (members.contains(field) && merge_key_of(field)) given.try_emplace(field, Json::array());
  }
  for (auto& [field, value] : given) {
    if (value.is_null() || member_text(value, "$patch") == "delete") {
      members.erase(field);
    } else {
      PICKET_TRY(merge_field(members[field], std::move(value), take_member(orders, field), field));
    }
  }
  target = unkeyed(std::move(members));
  return {};
}

}  // namespace

std::optional<std::string_view> merge_key_of(std::string_view field) {
  static const std::map<std::string_view, std::string_view> keys = {
      {"addresses", "type"},
      {"conditions", "type"},
      {"containers", "name"},
      {"env", "name"},
      {"ephemeralContainers", "name"},
      {"finalizers", ""},
      {"hostAliases", "ip"},
      {"imagePullSecrets", "name"},
      {"initContainers", "name"},
      {"ownerReferences", "uid"},
      {"ports", "containerPort"},
      {"resourceClaims", "name"},
      {"schedulingGates", "name"},
      {"secrets", "name"},
      {"tasks", "name"},
      {"topologySpreadConstraints", "topologyKey"},
      {"volumeDevices", "devicePath"},
      {"volumeMounts", "mountPath"},
      {"volumes", "name"},
  };
  const auto found = keys.find(field);
  return found == keys.end() ? std::nullopt : std::optional(found->second);
}

sched::Verdict<Json> merged_strategically(Json target, Json patch) {
  PICKET_TRY(merge_value(target, std::move(patch)));
  return sched::Verdict<Json>(tl::in_place, std::move(target));
}

}  // namespace picket::agent
