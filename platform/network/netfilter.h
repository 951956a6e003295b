#pragma once

#include <map>
#include <string>
#include <vector>

#include "platform/network/links.h"

// The kernel's side of nftables and connection tracking.
namespace picket::platform {

// Each table gets a new one when it is made.
using TableHandle = Number<struct TableHandleTag>;

// Runs a script as one transaction. A fault quotes the rule that the kernel refused.
Result<> run_nft(const std::string& script);
// Zero if there is no such table.
Result<TableHandle> find_table(const std::string& table);

// A UDP flow never ends while its client keeps sending. This forgets the flows to these frontends that lead
// to none of their backends, so that the next packet picks one anew.
Result<> forget_stale_flows(const std::map<Frontend, std::vector<Backend>>& frontends,
                            const std::vector<InterfaceAddress>& own);

}  // namespace picket::platform
