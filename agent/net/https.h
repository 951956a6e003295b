#pragma once

#include <asio/ip/tcp.hpp>
#include <asio/ssl.hpp>

#include "agent/net/pending_handshakes.h"

namespace picket::agent {

// A connection to the peers' port that did not ask for their protocol, just after its handshake. Whoever
// takes it over sets how its place evicts it.
struct HttpsClient {
  using Stream = asio::ssl::stream<asio::ip::tcp::socket>;

  Stream stream;
  std::shared_ptr<PendingHandshakes::Slot> place;
};

}  // namespace picket::agent
