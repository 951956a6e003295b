#pragma once

#include "sched/kinds/batch_job/job.h"

// The selector and the labels by which clients find a job's pods.
namespace picket::sched {

// For a new job that is a copy of another: removes the selector and the labels generated for the original.
void drop_generated_selector(BatchJob& job);

// A manual selector must match the template. Any other job must leave the generated labels to picket. The
// refusal does not name the job.
Verdict<> check_selector(const BatchJob& job, bool is_new);

// Gives a job that has its UID the selector and the labels, unless it has a manual selector.
void generate_selector(BatchJob& job);

// Fills in what was generated for `kept`, where its replacement leaves that out.
void inherit_selector(const BatchJob& kept, BatchJob& given);

}  // namespace picket::sched
