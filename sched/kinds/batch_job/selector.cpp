#include "sched/kinds/batch_job/selector.h"

#include <algorithm>

namespace picket::sched {
namespace {

Labels generated_labels(const Metadata& job) {
  return {{kControllerUidLabel, job.uid.text},
          {"batch.kubernetes.io/job-name", job.name.text},
          {"controller-uid", job.uid.text},
          {"job-name", job.name.text}};
}

bool has_manual_selector(const BatchJob& job) { return job.spec.manual_selector.value_or(false); }

bool is_empty(const std::optional<LabelSelector>& selector) {
  return !selector || (selector->labels.empty() && selector->expressions.empty());
}

}  // namespace

void drop_generated_selector(BatchJob& job) {
  const std::optional<LabelSelector>& selector = job.spec.selector;
  if (has_manual_selector(job) || !selector || !selector->expressions.empty()) return;
  if (selector->labels.size() != 1 || !selector->labels.contains(kControllerUidLabel)) return;
  job.spec.selector.reset();
  for (const auto& [key, value] : generated_labels(job.metadata)) {
    job.spec.pod.metadata.labels.erase(key);
    job.metadata.labels.erase(key);
  }
}

Verdict<> check_selector(const BatchJob& job, bool is_new) {
  const std::optional<LabelSelector>& selector = job.spec.selector;
  const Labels& labels = job.spec.pod.metadata.labels;
  const Field at_labels{"spec.template.metadata.labels"};
  if (has_manual_selector(job)) {
    if (is_empty(selector)) return Field{"spec.selector"}.invalid("manualSelector needs it");
    if (std::ranges::includes(labels, selector->labels) && matches(selector->expressions, labels)) return {};
    return at_labels.invalid("spec.selector does not match them");
  }
  if (is_new && !is_empty(selector))
    return Field{"spec.selector"}.invalid("it is generated: leave it out, or set manualSelector");
  for (const auto& [key, value] : is_new ? generated_labels(job.metadata) : Labels()) {
    if (labels.contains(key) && (labels.at(key) != job.metadata.name.text || value != job.metadata.name.text))
      return at_labels[key].invalid("it is generated: leave it out");
  }
  return {};
}

void generate_selector(BatchJob& job) {
  Labels& labels = job.spec.pod.metadata.labels;
  if (!has_manual_selector(job)) {
    labels.merge(generated_labels(job.metadata));
    job.spec.selector = LabelSelector{.labels = {{kControllerUidLabel, job.metadata.uid.text}}};
  }
  if (job.metadata.labels.empty()) job.metadata.labels = labels;
}

void inherit_selector(const BatchJob& kept, BatchJob& given) {
  if (has_manual_selector(kept)) return;
  if (is_empty(given.spec.selector)) given.spec.selector = kept.spec.selector;
  for (auto& [key, value] : generated_labels(kept.metadata))
    given.spec.pod.metadata.labels[key] = std::move(value);
}

}  // namespace picket::sched
