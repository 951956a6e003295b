#include "agent/api/exec/handshake.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>

#include "agent/codec/base64.h"
#include "base/text.h"

namespace picket::agent {
namespace {

std::string websocket_accept(const std::string& key) {
  const std::string salted = key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  std::string digest(SHA_DIGEST_LENGTH, '\0');
  EVP_Digest(salted.data(), salted.size(), reinterpret_cast<unsigned char*>(digest.data()), nullptr,
             EVP_sha1(), nullptr);
  return to_base64(digest);
}

}  // namespace

std::string header_of(const HttpRequest& request, const std::string& name) {
  const auto found = request.headers.find(name);
  return std::string(found == request.headers.end() ? "" : trim(found->second));
}

std::optional<std::string> accept_websocket(const HttpRequest& request, std::string_view protocol) {
  const std::string key = header_of(request, "sec-websocket-key");
  const std::string offers = header_of(request, "sec-websocket-protocol");
  if (request.method != "GET" || key.empty() || lower(header_of(request, "upgrade")) != "websocket" ||
      header_of(request, "sec-websocket-version") != "13" ||
      std::ranges::count(split(offers, ','), protocol, trim) == 0)
    return std::nullopt;
  return fmt::format("Upgrade: websocket\r\nSec-WebSocket-Accept: {}\r\nSec-WebSocket-Protocol: {}\r\n",
                     websocket_accept(key), protocol);
}

}  // namespace picket::agent
