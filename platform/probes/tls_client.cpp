#include "platform/probes/tls_client.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>

namespace picket::platform {
namespace {

Error tls_fault() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return fail(fmt::format("TLS failed: {}", reason != nullptr ? reason : "no reason was given")).value();
}

// Made at a monitor's first HTTPS probe, and kept: making one takes longer than a handshake.
SSL_CTX* probe_tls_context() {
  static SSL_CTX* const context = [] {
    OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr);
    return SSL_CTX_new(TLS_client_method());
  }();
  return context;
}

}  // namespace

void TlsClient::Deleter::operator()(ssl_st* session) const { SSL_free(session); }

Result<TlsClient> TlsClient::open(std::string request) {
  TlsClient client;
  client.request_ = std::move(request);
  client.session_.reset(SSL_new(probe_tls_context()));
  if (!client.session_) return fail(tls_fault());
  SSL_set_bio(client.session_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_connect_state(client.session_.get());
  PICKET_TRY(client.receive({}));
  return client;
}

Result<std::string> TlsClient::receive(std::string_view bytes) {
  SSL* session = session_.get();
  ERR_clear_error();
  BIO_write(SSL_get_rbio(session), bytes.data(), static_cast<int>(bytes.size()));
  int outcome = request_.empty() ? 1 : SSL_write(session, request_.data(), static_cast<int>(request_.size()));
  if (outcome > 0) request_.clear();
  std::string plain;
  std::array<char, 4096> buffer;
  while (outcome > 0 && (outcome = SSL_read(session, buffer.data(), static_cast<int>(buffer.size()))) > 0)
    plain.append(buffer.data(), static_cast<std::size_t>(outcome));
  const int cause = SSL_get_error(session, outcome);
  if (cause != SSL_ERROR_WANT_READ && cause != SSL_ERROR_ZERO_RETURN) return fail(tls_fault());
  return plain;
}

std::string TlsClient::take_output() {
  BIO* output = SSL_get_wbio(session_.get());
  std::string bytes(BIO_ctrl_pending(output), '\0');
  BIO_read(output, bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

bool TlsClient::is_closed() const { return (SSL_get_shutdown(session_.get()) & SSL_RECEIVED_SHUTDOWN) != 0; }

}  // namespace picket::platform
