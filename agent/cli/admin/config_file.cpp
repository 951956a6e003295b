#include "agent/cli/admin/config_file.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "agent/cli/common/manifests.h"

namespace picket::agent {
namespace {

// By the fingerprint that comes before the secret, so that a token that was cut short is known too.
bool holds_token(std::string_view text) {
  return std::ranges::any_of(split(text, '.'), [&](std::string_view part) {
    return part.size() == 64 && part.size() < text.size() &&
           part.find_first_not_of("0123456789abcdef") == std::string_view::npos;
  });
}

// What --help tells people about a flag is what the file goes by.
bool takes_pairs(const CLI::Option& flag) {
  return flag.get_type_name() == "LIST" || flag.get_type_name().find('=') != std::string::npos;
}

bool takes_many(const CLI::Option& flag) {
  return takes_pairs(flag) || flag.get_type_name().find(',') != std::string::npos ||
         flag.get_description().find("may be repeated") != std::string::npos;
}

class ConfigFile {
 public:
  ConfigFile(CLI::App& verb, Options& agent, std::string file, YamlDocument document)
      : agent_(agent), file_(std::move(file)), document_(std::move(document)) {
    for (CLI::Option* flag : verb.get_options()) {
      if (!flag->get_configurable() || flag->get_lnames().empty()) continue;
      flags_[flag->get_lnames().front()] = flag;
      // --socket may stand before the verb.
      const CLI::Option* outer = verb.get_parent()->get_option_no_throw(flag->get_name());
      if (flag->count() == 0 && (outer == nullptr || outer->count() == 0)) continue;
      overruled_.insert(flag);
      overruled_.merge(flag->get_excludes());
    }
  }

  Result<> read() {
    const Json settings = document_.json();
    if (!settings.is_object()) {
      return fault("", "expected lines like `node-name: a`, with a space after each colon");
    }
    for (const auto& [key, value] : settings.get_ref<const Json::object_t&>()) {
      const std::string place = fmt::format("[{}]", key);
      if (key != "join" && (holds_token(key) || holds_token(print_json(value)))) {
        return fault(place, "this has a join token in it, which is written `join: TOKEN`");
      }
      if (!flags_.contains(key)) return fault(place, unknown(key));
      CLI::Option& flag = *flags_.at(key);
      for (const CLI::Option* rival : flag.get_excludes()) {
        const std::string& other = rival->get_lnames().front();
        if (settings.contains(other)) return fault(place, fmt::format("give {} or {}, not both", key, other));
      }
      // A value that loses to the command line is still checked, or its mistake would wait for a worse day.
      std::optional<Options> kept;
      if (overruled_.contains(&flag)) kept = std::exchange(agent_, {});
      PICKET_TRY(read_setting(flag, place, value));
      if (kept) agent_ = std::move(*kept);
    }
    if (settings.contains("advertise") && !agent_.listen) {
      return fault("advertise", "advertise needs listen, as in `listen: :7420`");
    }
    return {};
  }

 private:
  Result<> read_setting(CLI::Option& flag, Text place, const Json& value) {
    if (value.is_string()) return give(flag, place, value.get<std::string>());
    // An empty `join:` must not found a second mesh.
    if (value.is_null() && !takes_many(flag)) return fault(flag, place, "give a value, or remove the line");
    if (!takes_many(flag) || (value.is_object() && !takes_pairs(flag))) {
      return fault(flag, place,
                   fmt::format("expected {}{}, not a {}", flag.get_type_name(),
                               takes_many(flag) ? " or a list" : "", value.is_array() ? "list" : "map"));
    }
    // To give none at all would allow any.
    if (value.empty() && flag.check_lname("registries"))
      return fault(flag, place, "name some, or write none");
    for (const auto& entry : value.items()) {
      PICKET_TRY(read_entry(flag, fmt::format("{}[{}]", place, entry.key()),
                            value.is_object() ? entry.key() + "=" : "", entry.value()));
    }
    return {};
  }

  Result<> read_entry(CLI::Option& flag, Text place, Text prefix, const Json& value) {
    if (value.is_structured()) {
      return fault(flag, place,
                   takes_pairs(flag) ? "expected lines like `KEY: VALUE`, with no dash before them"
                                     : "expected plain values; quote one that has a colon or a bracket");
    }
    const std::string text = value.is_null() ? "" : value.get<std::string>();
    if (!prefix.empty() && text.find(',') != std::string::npos) {
      return fault(flag, place,
                   fmt::format("\"{}\" has a comma; give one value, and write 1,5 as 1.5", text));
    }
    return give(flag, place, prefix + text);
  }

  Result<> give(CLI::Option& flag, Text place, Text text) {
    try {
      flag.clear();
      flag.add_result(text)->run_callback();
      return {};
    } catch (const CLI::ParseError& error) {
      std::string_view message = error.what();
      if (const std::string name = flag.get_name() + ": "; message.starts_with(name)) {
        message.remove_prefix(name.size());
      }
      return fault(flag, place, message);
    }
  }

  [[nodiscard]] std::string unknown(std::string_view key) const {
    std::vector<std::string_view> known;
    known.reserve(flags_.size());
    for (const auto& [name, flag] : flags_) known.emplace_back(name);
    std::string fix = likely_fix(key.substr(key.starts_with("--") ? 2 : 0), known);
    if (fix.empty()) fix = "; the keys are " + join({known.begin(), known.end()}, ", ");
    return fmt::format("unknown key \"{}\"{}", key.substr(0, 64), fix);
  }

  [[nodiscard]] tl::unexpected<Error> fault(std::string_view place, std::string_view message) const {
    return fail(fmt::format("{}:{}: {}", file_, document_.line_of(place), message));
  }

  [[nodiscard]] tl::unexpected<Error> fault(const CLI::Option& flag, Text place,
                                            std::string_view message) const {
    return fault(place, fmt::format("{}: {}", flag.get_lnames().front(), message));
  }

  Options& agent_;
  std::string file_;
  YamlDocument document_;
  std::map<std::string, CLI::Option*> flags_;
  std::set<CLI::Option*> overruled_;  // By the command line.
};

}  // namespace

Result<> read_config_file(CLI::App& verb, Options& agent, const std::string& file) {
  const std::vector<YamlDocument> documents = PICKET_TRY(read_documents(file));
  if (documents.empty()) return {};
  if (documents.size() > 1) {
    return fail(fmt::format("{}:{}: a second document starts here; remove the --- before it", file,
                            documents[1].line_of("")));
  }
  return ConfigFile(verb, agent, file, documents.front()).read();
}

}  // namespace picket::agent
