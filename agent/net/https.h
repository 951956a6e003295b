#pragma once

#include <asio/ip/tcp.hpp>
#include <asio/ssl.hpp>

#include "agent/net/pending_handshakes.h"

namespace picket::agent {

// A connection to the peers' port that did not negotiate the peer protocol, just after its TLS handshake.
// Whoever takes it over must set `slot->evict`.
struct HttpsClient {
  using Stream = asio::ssl::stream<asio::ip::tcp::socket>;

  Stream stream;
  std::shared_ptr<PendingHandshakes::Slot> slot;
};

}  // namespace picket::agent
