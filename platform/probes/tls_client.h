#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"

struct ssl_st;

namespace picket::platform {

// The TLS of one probe's connection, on bytes in memory. Like the kubelet, it checks no certificate.
class TlsClient {
 public:
  // `request` is sent once the handshake is over.
  static Result<TlsClient> open(std::string request);

  // Takes bytes from the server, and returns the plain text that they complete.
  Result<std::string> receive(std::string_view bytes);
  // The bytes to send to the server.
  std::string take_output();
  // Whether the server has said that it will send no more.
  [[nodiscard]] bool is_closed() const;

 private:
  struct Deleter {
    void operator()(ssl_st* session) const;
  };

  std::unique_ptr<ssl_st, Deleter> session_;
  std::string request_;
};

}  // namespace picket::platform
