#pragma once

#include "agent/cli/common/flags.h"

// Choosing objects as kubectl does: by kind and name, by selectors, or by manifests.
namespace picket::agent {

// As they were typed.
struct TargetWords {
  std::vector<std::string> what;
  std::vector<std::string> files;
  std::string selector;
  std::string fields;
  bool all_namespaces = false;

  // With `name_space`, which must outlast the verb, as -n.
  void declare(CLI::App& verb, sched::NamespaceName& name_space);
  // The flags alone, for a verb whose words are more than targets.
  void declare_flags(CLI::App& verb, sched::NamespaceName& name_space);

  [[nodiscard]] bool selects() const { return !selector.empty() || !fields.empty(); }
  // At least one. One with no name stands for all that the selectors match. It fails for a bad file.
  [[nodiscard]] Result<std::vector<sched::Ref>> targets(const sched::NamespaceName& name_space) const;
};

CLI::Option* selector_option(CLI::App& verb, std::string& selector, Text help, Text name = "-l,--selector");

// In the files' order.
Result<std::vector<sched::Ref>> refs_in_files(const std::vector<std::string>& files,
                                              const sched::NamespaceName& name_space);

// With the objects that the selectors match in place of each target that has no name.
Result<std::vector<sched::Ref>> named_refs(Client& client, const std::vector<sched::Ref>& targets,
                                           std::string_view selector, std::string_view fields);

}  // namespace picket::agent
