#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <numeric>
#include <set>

#include "agent/codec/json.h"
#include "agent/codec/yaml.h"
#include "base/text.h"

namespace picket::agent {
namespace {

// Receives the parser's events.
class Builder {
 public:
  Json root;
  std::string fault;

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(double /*rounded*/, const std::string& text) { return add(text); }
  bool string(std::string& text) { return add(std::move(text)); }
  static bool binary(Json::binary_t& /*bytes*/) { return false; }
  bool start_object(std::size_t /*size*/) { return descend(); }
  bool start_array(std::size_t /*size*/) { return descend(); }
  bool end_object() { return ascend(object_of(std::move(open_.back().members))); }
  bool end_array() { return ascend(std::move(open_.back().items)); }

  bool key(std::string& name) {
    if (!open_.back().keys.insert(name).second) return stop(fmt::format("duplicate key \"{}\"", name));
    open_.back().members.emplace_back(std::move(name), nullptr);
    return true;
  }

  bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const Json::exception& error) {
    std::string_view what = error.what();
    what.remove_prefix(what.find(' ') + 1);  // The library's name for the error.
    // What follows these is a piece of the text, which may be a Secret's.
    what = what.substr(0, std::min(what.find("; last read"), what.find(" parsing '")));
    return stop(std::string(what.substr(0, 200)));
  }

 private:
  struct Level {
    JsonMembers members;
    std::set<std::string> keys;
    Json::array_t items;
  };

  bool add(Json value) {
    if (open_.empty()) {
      root = std::move(value);
    } else if (open_.back().members.empty()) {
      open_.back().items.push_back(std::move(value));
    } else {
      open_.back().members.back().second = std::move(value);
    }
    return true;
  }

  bool descend() {
    if (open_.size() == kMaxDepth) return stop(fmt::format("nested deeper than the limit of {}", kMaxDepth));
    open_.emplace_back();
    return true;
  }

  bool ascend(Json value) {
    open_.pop_back();
    return add(std::move(value));
  }

  bool stop(std::string why) {
    fault = std::move(why);
    return false;
  }

  std::vector<Level> open_;
};

// Levenshtein's, heedless of case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t swapped = diagonal + ((letter | ' ') == (b[j - 1] | ' ') ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({swapped, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

// Whether the text is like `shape`, in which 0 stands for any digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape, [](char got, char wanted) {
    return wanted == '0' ? got >= '0' && got <= '9' : got == wanted;
  });
}

int digits_at(std::string_view text, std::size_t at, std::size_t count = 2) {
  return parse_integer<int>(text.substr(at, count)).value_or(0);
}

}  // namespace

std::optional<YamlFault> find_json_comment(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  if (first == text.npos || (text[first] != '{' && text[first] != '[' && text[first] != '/'))
    return std::nullopt;
  bool quoted = false;
  bool has_text = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char each = text[at];
    if (each == '"') quoted = !quoted;
    if (quoted && each == '\\') ++at;
    has_text = has_text || quoted;
    if (quoted || each == '"') continue;
    const std::string_view mark = text.substr(at, 2);
    // Before any quoted key, the text may as well be YAML.
    if ((mark == "//" || mark == "/*") && (has_text || Json::accept(text, /*ignore_comments=*/true))) {
      const auto before = static_cast<std::size_t>(std::ranges::count(text.substr(0, at), '\n'));
      return YamlFault{
          Line(before + 1),
          fmt::format("bad JSON: {} starts a comment, which JSON does not allow; remove it", mark)};
    }
    // All that JSON has outside its strings, and a byte-order mark.
    constexpr std::string_view kUnquoted = "{}[],: \t\r\n0123456789+-.Etruefalsn\xef\xbb\xbf";
    if (kUnquoted.find(each) == kUnquoted.npos) break;
  }
  return std::nullopt;
}

sched::Verdict<Json> parse_json(std::string_view text) {
  Builder builder;
  if (!Json::sax_parse(text, &builder)) {
    const std::optional<YamlFault> comment = find_json_comment(text);
    return sched::refuse(sched::Reason::kBadRequest,
                         comment ? fmt::format("{} from line {}", comment->message, comment->line)
                                 : "bad JSON: " + builder.fault);
  }
  return sched::Verdict<Json>(tl::in_place, std::move(builder.root));
}

std::string print_json(const Json& json, bool indented) {
  const std::string text = json.dump(indented ? 4 : -1, ' ', false, Json::error_handler_t::replace);
  return indented ? for_terminal(text) : text;
}

// printable() spells all but DEL as JSON does.
std::string for_terminal(std::string_view text) {
  std::string shown;
  for (const std::string_view line : split(text, '\n')) {
    std::vector<std::string> parts;
    for (const std::string_view part : split(line, '\x7f')) parts.push_back(printable(part));
    shown += join(parts, "\\u007f") + '\n';
  }
  shown.pop_back();
  return shown;
}

Json object_of(JsonMembers members) {
  return Json::object_t(std::make_move_iterator(members.begin()), std::make_move_iterator(members.end()));
}

// The calendar is std::chrono's, since time_t has 32 bits on ARMv7.
std::string print_time(WallTime time, bool with_fraction) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}Z", int{date.year()}, unsigned{date.month()},
                     unsigned{date.day()}, clock.hours().count(), clock.minutes().count(),
                     clock.seconds().count(),
                     with_fraction ? fmt::format(".{:03}000000", clock.subseconds().count()) : "");
}

std::optional<WallTime> parse_time(std::string_view text) {
  using namespace std::chrono;
  constexpr std::string_view kShape = "0000-00-00T00:00:00";
  if (!has_shape(text.substr(0, kShape.size()), kShape)) return std::nullopt;
  const year_month_day date = year(digits_at(text, 0, 4)) / digits_at(text, 5) / digits_at(text, 8);
  const hours hour(digits_at(text, 11));
  const minutes minute(digits_at(text, 14));
  const seconds second(digits_at(text, 17));
  if (!date.ok() || hour > 23h || minute > 59min || second > 60s) return std::nullopt;
  WallTime time = sys_days(date) + hour + minute + second;

  text.remove_prefix(kShape.size());
  if (text.starts_with('.')) {
    const std::size_t end = std::min(text.find_first_not_of("0123456789", 1), text.size());
    time += milliseconds(digits_at(std::string(text.substr(1, end - 1)) + "000", 0, 3));
    text.remove_prefix(end);
  }
  if (text == "Z") text = "+00:00";
  if (!has_shape(text, "+00:00") && !has_shape(text, "-00:00")) return std::nullopt;
  const minutes offset = hours(digits_at(text, 1)) + minutes(digits_at(text, 4));
  time += text.front() == '+' ? -offset : offset;
  // What has no year of four digits in UTC could not be written back.
  if (time < sys_days(year(0) / 1 / 1) || time >= sys_days(year(10'000) / 1 / 1)) return std::nullopt;
  return time;
}

std::string likely_fix(std::string_view word, const std::vector<std::string_view>& known) {
  constexpr std::size_t kLongestWord = 64;
  if (word.size() > kLongestWord) return {};
  std::size_t least = word.size() < 4 ? 2 : 3;
  std::string fix;
  for (const std::string_view candidate : known) {
    std::size_t distance = edit_distance(word, candidate);
    if (distance == 2 && std::ranges::is_permutation(word, candidate)) distance = 1;  // Two letters swapped.
    if (distance < least) {
      least = distance;
      fix = fmt::format("; did you mean \"{}\"?", candidate);
    }
  }
  return fix;
}

}  // namespace picket::agent
