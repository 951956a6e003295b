#pragma once

#include <string>
#include <string_view>

#include "agent/protocol/address.h"
#include "base/id.h"
#include "base/result.h"

namespace picket::agent {

using Fingerprint = Name<struct FingerprintTag>;  // The SHA-256 of a public key, in hex.
using JoinSecret = Name<struct JoinSecretTag>;    // 128 bits, in hex.

// picket1.<cluster>.<secret>@<address>
struct JoinToken {
  Fingerprint cluster;  // The secret is sent only to a peer whose certificate this key has signed.
  JoinSecret secret;
  Address address;

  // The error never quotes the text, which may be most of a secret.
  static Result<JoinToken> parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  bool operator==(const JoinToken&) const = default;
};

// The secret of the first join token in `text`, as a part of `text`. Empty if there is none.
std::string_view find_join_secret(std::string_view text);

}  // namespace picket::agent
