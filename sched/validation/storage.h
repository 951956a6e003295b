#pragma once

#include "sched/model/storage.h"
#include "sched/validation/field.h"

// Checks that claims, their templates, volumes and pods share.
namespace picket::sched {

// Fills in a claim's defaults, and checks it. `at` is the path of the spec. The default class is not filled
// in here, but when a claim is created.
Verdict<> normalize_claim_spec(ClaimSpec& spec, const Field& at);

Verdict<> check_access_modes(const std::vector<AccessMode>& modes, const Field& at);
// `amounts` must hold `storage`, above zero.
Verdict<> check_storage_amount(const ResourceList& amounts, const Field& at);
Verdict<> normalize_volume_mode(std::optional<VolumeMode>& mode, const Field& at);
Verdict<> normalize_nfs(NfsExport& nfs, const Field& at);

}  // namespace picket::sched
