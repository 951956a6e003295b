#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/protocol/mesh_requests.h"

namespace picket::agent {

// The leader's part in keeping out machines that start from a copy of a member's disk.
class IdentityChecks {
 public:
  // `key` is the member's, or one of its earlier ones.
  IdentityState judge(const Member& member, const Fingerprint& key, bool has_session,
                      const CheckIdentity& check, Instant now);
  // One warning for each member whose disk was copied, if the copy was refused within the last day.
  [[nodiscard]] std::vector<std::string> warnings(Instant now) const;

 private:
  struct Claim {
    Location location;
    Instant until;
  };
  struct Warning {
    std::string text;
    Instant until;
  };

  std::map<MemberId, Claim> claims_;
  std::map<MemberId, Warning> warnings_;
};

}  // namespace picket::agent
