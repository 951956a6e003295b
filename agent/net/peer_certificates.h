#pragma once

#include <openssl/ssl.h>

#include "agent/net/tls.h"

// TLS proves that a caller holds a key; this decides what the key is worth. Neither dates nor host names
// count.
namespace picket::agent {

// Asks each side for a certificate, and leaves the judging of it to identify().
void ask_for_keys(SSL_CTX* context);
// Or else it is a client of the API, which needs no key.
bool speaks_as_peer(const SSL* connection);
Result<TlsPeer> identify(const SSL* connection, const Fingerprint& cluster);

}  // namespace picket::agent
