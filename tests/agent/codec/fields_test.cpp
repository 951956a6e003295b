#include <fmt/core.h>
#include <gtest/gtest.h>

#include <fstream>
#include <typeindex>

#include "base/text.h"
#include "platform/linux/file.h"
#include "sched/kinds/registry.h"
#include "sched/model/object.h"

// Holds the table in docs/reference/manifests.md equal to the lists that the decoder walks.
namespace picket::agent {
namespace fields_test {

constexpr const char* kPage = PICKET_TESTS_DIR "/../docs/reference/manifests.md";
constexpr std::string_view kHead = "| In | Honoured | Warned about | Refused |\n|---|---|---|---|\n";

using Places = std::map<std::type_index, std::string>;  // Where each type was first met.

// The row for one place in a manifest, and then those for the places within it.
class Rows {
 public:
  template <class T>
  static std::string of(const T& value, const std::string& path, Places& places) {
    Rows rows(path, places);
    T::fields(value, rows);
    return fmt::format("| `{}` | {} | {} | {} |\n{}", path, join(rows.honoured_, ", "),
                       join(rows.skipped_, ", "), join(rows.refused_, ", "), rows.within_);
  }

  void operator()(int /*number*/, std::string_view name, const auto& value) {
    if (name == "status" && path_.find('.') == std::string::npos && path_ != "Queue") return;
    honoured_.push_back(fmt::format("`{}`", name));
    if (name != "status") descend(value, fmt::format("{}.{}", path_, name));
  }
  void internal(int /*number*/, const auto& /*value*/) {}
  void skipped(std::initializer_list<std::string_view> names) { add(names, skipped_); }
  void refused(std::initializer_list<std::string_view> names) { add(names, refused_); }

 private:
  Rows(std::string path, Places& places) : path_(std::move(path)), places_(places) {}

  static void add(std::initializer_list<std::string_view> names, std::vector<std::string>& column) {
    for (const std::string_view name : names) column.push_back(fmt::format("`{}`", name));
  }

  template <class T>
  void descend(const std::optional<T>& /*value*/, const std::string& path) {
    descend(T(), path);
  }
  template <class T>
  void descend(const Boxed<T>& /*value*/, const std::string& path) {
    descend(T(), path);
  }
  template <class T>
  void descend(const std::vector<T>& /*list*/, const std::string& path) {
    descend(T(), path + "[]");
  }
  template <class Key, class T>
  void descend(const std::map<Key, T>& /*map*/, const std::string& path) {
    descend(T(), path + "[]");
  }
  template <class T>
  void descend(const T& value, const std::string& path) {
    if constexpr (requires { &T::template fields<const T, Rows>; }) {
      const auto [first, fresh] = places_.emplace(typeid(T), path);
      if (fresh) within_ += of(value, path, places_);
      if (!fresh) honoured_.back() += fmt::format(" (as `{}`)", first->second);
    }
  }

  std::string path_;
  Places& places_;
  std::vector<std::string> honoured_;
  std::vector<std::string> skipped_;
  std::vector<std::string> refused_;
  std::string within_;
};

std::string heading_of(const sched::KindInfo& kind) {
  if (std::ranges::count(sched::all_kinds(), kind.name, &sched::KindInfo::name) == 1)
    return std::string(kind.name);
  return fmt::format("{} {}", kind.group().ends_with("volcano.sh") ? "Volcano" : kind.api_version, kind.name);
}

std::string fields_table() {
  std::vector<sched::Kind> kinds = {sched::Kind::kPod, sched::kKindOf<sched::VolcanoJob>,
                                    sched::kKindOf<sched::VolcanoCronJob>};
  for (const sched::KindInfo& each : sched::all_kinds()) {
    if (each.kind != sched::Kind::kEvent && std::ranges::count(kinds, each.kind) == 0)
      kinds.push_back(each.kind);
  }
  std::string table(kHead);
  Places places;
  for (const sched::Kind kind : kinds) {
    const sched::Object object = sched::blank(kind);
    table += visit_object([&](const auto& each) { return Rows::of(each, heading_of(info(kind)), places); },
                          object);
  }
  return table;
}

TEST(Fields, ThePageListsEveryOne) {
  const std::string page = platform::read_file(kPage).value();
  const std::string wanted = page.substr(0, page.find(kHead)) + fields_table();
  if (std::getenv("PICKET_REWRITE_FIELDS") != nullptr) {
    std::ofstream(kPage) << wanted;
    GTEST_SKIP() << "rewrote " << kPage;
  }
  EXPECT_EQ(page, wanted) << "run this test with PICKET_REWRITE_FIELDS=1";
}

}  // namespace fields_test
}  // namespace picket::agent
