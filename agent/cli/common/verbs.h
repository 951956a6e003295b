#pragma once

#include "agent/cli/common/flags.h"

// Commands that declare their flags beside their code. `name_space` is -n, which may stand before the verb.
namespace picket::agent {

// `after_mark` is "--" and the words that follow it.
void add_run_verb(const AddVerb& add_verb, sched::NamespaceName& name_space,
                  const std::vector<std::string>& after_mark);
void add_logs_verb(const AddVerb& add_verb, sched::NamespaceName& name_space);
void add_wait_verb(const AddVerb& add_verb, sched::NamespaceName& name_space);
void add_why_verb(const AddVerb& add_verb, sched::NamespaceName& name_space);
void add_suspension_verbs(const AddVerb& add_verb, sched::NamespaceName& name_space);

void add_get_verb(const AddVerb& add_verb, sched::NamespaceName& name_space);
void add_describe_verb(const AddVerb& add_verb, sched::NamespaceName& name_space);
void add_delete_verb(const AddVerb& add_verb, sched::NamespaceName& name_space);
void add_object_edit_verbs(const AddVerb& add_verb, sched::NamespaceName& name_space);
void add_node_edit_verbs(const AddVerb& add_verb);

void add_inspect_verb(const AddVerb& add_verb);
void add_doctor_verb(const AddVerb& add_verb);

}  // namespace picket::agent
