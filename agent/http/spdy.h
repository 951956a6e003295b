#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/id.h"
#include "base/result.h"

struct z_stream_s;

// A server's side of SPDY/3.1, as far as `kubectl port-forward` uses it: with no flow control, and no streams
// that the server opens.
namespace picket::agent {

using SpdyStreamId = Number<struct SpdyStreamIdTag, std::uint32_t>;

class SpdyServer {
 public:
  struct Event {
    enum class Type : std::uint8_t { kOpen, kData, kEnd, kReset, kPing };

    Type type = Type::kData;
    SpdyStreamId stream;
    std::string bytes;                           // Of kData, or the answer to a kPing.
    std::map<std::string, std::string> headers;  // Of kOpen, with names in lower case.
  };

  SpdyServer();
  SpdyServer(const SpdyServer&) = delete;
  ~SpdyServer();

  // Data is handed on as it comes. Do not call again after an error.
  Result<std::vector<Event>> feed(std::string_view bytes);

  // These frames must be sent in the order in which they are made.
  std::string accept(SpdyStreamId stream);
  static std::string data(SpdyStreamId stream, std::string_view bytes, bool last);

 private:
  Result<> take_control(std::vector<Event>& events);
  Result<std::map<std::string, std::string>> read_headers(std::string_view block);

  std::unique_ptr<z_stream_s> inflater_;
  std::unique_ptr<z_stream_s> deflater_;
  std::string frame_;  // The head so far, and a control frame's body.
  std::size_t left_ = 0;
};

}  // namespace picket::agent
