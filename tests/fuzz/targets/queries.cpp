// Label and field selectors, the URLs that carry them, and the frames of a job's log.
#include "agent/api/logs/log_frames.h"
#include "agent/api/objects/field_selector.h"
#include "agent/api/objects/paths.h"
#include "agent/http/message.h"
#include "base/check.h"
#include "base/text.h"
#include "tests/fuzz/targets/targets.h"

namespace picket::fuzz {
namespace {

using sched::LabelRequirement;
using sched::Operator;

std::string term_text(const LabelRequirement& term) {
  if (term.test == Operator::kExists) return term.key;
  if (term.test == Operator::kDoesNotExist) return "!" + term.key;
  const bool in = term.test == Operator::kIn;
  if (term.values.size() == 1) return fmt::format("{}{}{}", term.key, in ? "==" : "!=", term.values.front());
  return fmt::format("{} {} ({})", term.key, in ? "in" : "notin", join(term.values, ","));
}

bool check_label_selector(std::string_view text) {
  const Result<sched::Selector> selector = sched::parse_selector(text);
  if (!selector) {
    PICKET_CHECK(printable(selector.error().message) == selector.error().message);
    return false;
  }
  std::vector<std::string> terms;
  for (const LabelRequirement& term : *selector) {
    terms.push_back(term_text(term));
    const bool wants_label = term.test == Operator::kIn || term.test == Operator::kExists;
    const sched::Labels labels{{term.key, term.values.empty() ? "any" : term.values.back()}};
    PICKET_CHECK(sched::matches({term}, labels) == wants_label);
    PICKET_CHECK(sched::matches({term}, {}) != wants_label);
  }
  PICKET_CHECK(sched::parse_selector(join(terms, ",")).value() == *selector);
  return true;
}

bool check_field_selector(std::string_view text, sched::Kind kind) {
  const sched::Verdict<sched::Selector> selector = agent::parse_field_selector(text, kind);
  if (!selector) {
    PICKET_CHECK(printable(selector.error().message) == selector.error().message);
    return false;
  }
  std::vector<std::string> terms;
  for (const LabelRequirement& term : *selector) {
    const bool equal = term.test == Operator::kIn;
    // The space keeps a value that starts with "=" apart from the operator.
    terms.push_back(fmt::format("{}{} {}", term.key, equal ? "=" : "!=", term.values.at(0)));
    if (term.key != "metadata.name") continue;
    sched::Object named = sched::blank(kind);
    sched::metadata_of(named).name = sched::ObjectName(term.values.at(0));
    PICKET_CHECK(agent::select_objects({named}, {term}).empty() != equal);
  }
  PICKET_CHECK(agent::parse_field_selector(join(terms, ","), kind).value() == *selector);
  return true;
}

bool check_selectors(std::string_view text) {
  const bool of_pods = check_field_selector(text, sched::Kind::kPod);
  const bool of_events = check_field_selector(text, sched::Kind::kEvent);
  return check_label_selector(text) || of_pods || of_events;
}

Inputs selector_seeds() {
  return {"app=web,tier!=db,zone in (a, b),!spot", "example.com/rack notin (1,,2), gpu",
          "a==", "metadata.name=web,status.phase!=Running", "involvedObject.kind==Job,reason=a b"};
}

bool check_url(std::string_view text) {
  const auto carried = agent::Target::parse(agent::path_of({sched::Kind::kPod}, text));
  PICKET_CHECK(text.empty() || carried.value().query.at("labelSelector") == text);

  const auto url = agent::Target::parse(text);
  const std::optional<agent::ResourcePath> path = url ? agent::parse_path(url->path) : std::nullopt;
  if (!path) return false;
  const agent::Target again = agent::Target::parse(agent::path_of(path->ref)).value();
  PICKET_CHECK(agent::parse_path(again.path).value().ref == path->ref);
  return true;
}

std::vector<agent::LogFrame> read_log(std::string_view bytes, std::size_t piece) {
  agent::FrameReader reader;
  std::vector<agent::LogFrame> frames;
  for (std::size_t at = 0; at < bytes.size(); at += piece) {
    reader.feed(bytes.substr(at, piece));
    for (auto frame = reader.next(); frame && *frame; frame = reader.next()) frames.push_back(**frame);
  }
  return frames;
}

bool check_log(std::string_view bytes) {
  const std::vector<agent::LogFrame> frames = read_log(bytes, bytes.size());
  PICKET_CHECK(read_log(bytes, 7) == frames);
  for (const agent::LogFrame& frame : frames) PICKET_CHECK(read_log(frame.text(), 64) == std::vector{frame});
  return !frames.empty();
}

bool check_http(std::string_view text) {
  const bool is_url = check_url(text);
  return check_log(text) || is_url;
}

Inputs http_seeds() {
  return {"/api/v1/namespaces/a/pods/web-0/log?follow=true&container=m%61in",
          "/apis/batch.volcano.sh/v1alpha1/jobs?labelSelector=a+in+%28b%29", "/api/v1/nodes/n1",
          "stdout web-0 3\nhi\nnewer - 0\nexit web-0 1\n0"};
}

}  // namespace

const Target kSelector{"selector", check_selectors, selector_seeds};
const Target kHttp{"http", check_http, http_seeds};

}  // namespace picket::fuzz
