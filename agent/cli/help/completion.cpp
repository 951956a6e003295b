#include "agent/cli/help/completion.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "agent/cli/common/arguments.h"
#include "agent/cli/common/commands.h"
#include "agent/cli/common/lookup.h"
#include "agent/cli/common/terminal.h"
#include "agent/cli/help/manual.h"
#include "base/text.h"

namespace picket::agent {
namespace {

// Tab must not hang on an agent that does.
constexpr std::chrono::seconds kTabTimeout{3};

// The last is the one being typed, and may be empty.
std::vector<std::string> shell_words(std::string_view line) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (const char letter : line) {
    if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else if (quote != 0 || (letter != ' ' && letter != '\t')) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

class Completer {
 public:
  Completer(const CLI::App& root, std::string socket) : app_(&root), socket_(std::move(socket)) {}

  void pass_over(const std::string& word) {
    if (awaiting_ != nullptr) return note_value(*std::exchange(awaiting_, nullptr), word);
    if (in_command_) return;
    if (word == "--" || (app_->get_prefix_command() && !word.starts_with('-'))) {
      in_command_ = true;
    } else if (word.starts_with('-')) {
      const std::size_t end = word.starts_with("--") ? std::min(word.find('='), word.size()) : 2;
      const CLI::Option* flag = app_->get_option_no_throw(word.substr(0, end));
      if (flag == nullptr || flag->get_items_expected_max() == 0) return;
      if (end >= word.size()) {
        awaiting_ = flag;
      } else {
        note_value(*flag, word.substr(end + (word[end] == '=' ? 1 : 0)));
      }
    } else if (app_->get_parent() != nullptr) {
      operands_.push_back(word);
    } else {
      for (const CLI::App* verb : verbs_of(*app_)) app_ = verb->get_name() == word ? verb : app_;
    }
  }

  // Nothing where a file's name belongs.
  std::optional<std::set<std::string>> complete(const std::string& word) {
    if (in_command_) return std::nullopt;
    if (awaiting_ != nullptr) {
      offer_placeholder(awaiting_->get_type_name(), "");
    } else if (const std::size_t equals = word.find('='); word.starts_with('-') && equals != word.npos) {
      if (const CLI::Option* flag = app_->get_option_no_throw(word.substr(0, equals)))
        offer_placeholder(flag->get_type_name(), word.substr(0, equals + 1));
    } else if (word.starts_with('-')) {
      for (const std::string& flag : long_flags_of(*app_)) offers_.insert(flag);
    } else if (app_->get_parent() == nullptr) {
      for (const CLI::App* verb : verbs_of(*app_)) offers_.insert(verb->get_name());
    } else {
      offer_operand(word);
    }
    if (wants_file_) return std::nullopt;
    std::erase_if(offers_, [&](const std::string& offer) {
      return !offer.starts_with(word) || std::ranges::count(operands_, offer) > 0;
    });
    return offers_;
  }

 private:
  void note_value(const CLI::Option& flag, const std::string& value) {
    if (flag.check_lname("socket")) socket_ = value;
    if (flag.check_lname("namespace")) name_space_ = sched::NamespaceName(value);
  }

  void offer_operand(const std::string& word) {
    const auto places = app_->get_options([](const CLI::Option* each) { return each->get_positional(); });
    wants_file_ = app_->get_prefix_command();
    if (places.empty() || (operands_.size() >= places.size() && places.back()->get_expected_max() <= 1))
      return;
    const std::string name = places[std::min(operands_.size(), places.size() - 1)]->get_name(true);
    const std::size_t slash = word.find('/');
    if (const auto kinds = parse_kinds(word.substr(0, slash)); kinds && slash != word.npos) {
      offer_names(*kinds, word.substr(0, slash + 1));
    } else if (name != "TARGET") {
      offer_placeholder(name, "");
    } else if (operands_.empty()) {
      const std::string before = word.substr(0, word.rfind(',') + 1);
      offers_.insert(before + "all");
      for (const sched::KindInfo& each : sched::all_kinds())
        offers_.insert(before + std::string(each.plural));
    } else if (const auto first = parse_kinds(operands_.front())) {
      offer_names(*first, "");
    }
  }

  void offer_placeholder(const std::string& placeholder, const std::string& before) {
    for (const std::string_view choice : split(placeholder, '|')) {
      if (choice == "PATH" || choice == "FILE" || choice == "DIR") {
        wants_file_ = true;
      } else if (std::ranges::all_of(choice, [](char letter) { return letter >= 'a' && letter <= 'z'; })) {
        if (awaiting_ != nullptr || !before.empty() || operands_.empty())
          offers_.insert(before + std::string(choice));
      } else if (const auto kinds = parse_kinds(choice)) {
        offer_names(*kinds, before);
      }
    }
  }

  // None if the agent is absent or refuses.
  void offer_names(const std::vector<sched::Kind>& kinds, const std::string& before) {
    Client client(socket_, kTabTimeout);
    std::ignore = for_each_object(
        client, {kinds, or_default(name_space_)}, {}, {},
        [&](const sched::Object& object) { offers_.insert(before + sched::metadata_of(object).name.text); });
  }

  const CLI::App* app_;
  std::string socket_;
  sched::NamespaceName name_space_;
  std::vector<std::string> operands_;
  const CLI::Option* awaiting_ = nullptr;  // The flag whose value comes next.
  bool in_command_ = false;                // The words are those of a command to run.
  bool wants_file_ = false;
  std::set<std::string> offers_;
};

}  // namespace

std::string bash_completion_script() {
  return fmt::format(R"bash(# bash completion for picket. Load it with: source <(picket completion bash)
_picket() {{
  local found
  COMPREPLY=()
  if ! found=$("${{1/#\~/$HOME}}" {} "${{COMP_LINE:0:COMP_POINT}}" "$2" 2>/dev/null); then
    compopt -o default
  elif [[ -n $found ]]; then
    mapfile -t COMPREPLY <<<"$found"
  fi
}}
complete -F _picket picket
)bash",
                     kCompleteVerb);
}

int complete_line(const CLI::App& root, std::string socket, const std::string& line,
                  const std::string& word) {
  const std::vector<std::string> words = shell_words(line);
  Completer completer(root, std::move(socket));
  for (std::size_t i = 1; i + 1 < words.size(); ++i) completer.pass_over(words[i]);
  const auto offers = completer.complete(words.back());
  if (!offers) return kExitFailed;
  // bash starts a new word after "=" and ":".
  const std::size_t kept = words.back().ends_with(word) ? words.back().size() - word.size() : 0;
  for (const std::string& offer : *offers) print(printable(offer.substr(kept)) + '\n');
  return kExitDone;
}

}  // namespace picket::agent
