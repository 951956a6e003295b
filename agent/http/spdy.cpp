#include "agent/http/spdy.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>

#include "base/check.h"
#include "base/text.h"

namespace picket::agent {
namespace {

constexpr std::size_t kSpdyHeadSize = 8;
constexpr std::size_t kSpdyControlMax = 16 << 10;
constexpr std::uint32_t kSpdyControl = 0x8003'0000;  // With the version.
constexpr std::uint32_t kStreamIdBits = 0x7FFF'FFFF;
constexpr std::uint32_t kLengthBits = 0xFF'FFFF;
constexpr std::uint32_t kLastFrame = 1U << 24U;
enum SpdyType : std::uint8_t {
  kSynStream = 1,
  kSynReply = 2,
  kRstStream = 3,
  kPing = 6,
  kGoAway = 7,
  kHeaders = 8
};

std::string four_bytes(std::size_t number) {
  return {static_cast<char>(number >> 24U), static_cast<char>(number >> 16U), static_cast<char>(number >> 8U),
          static_cast<char>(number)};
}

// Zero past the end.
std::uint32_t word_at(std::string_view bytes, std::size_t at) {
  std::uint32_t number = 0;
  for (const char each : at + 4 <= bytes.size() ? bytes.substr(at, 4) : "")
    number = number << 8U | static_cast<std::uint8_t>(each);
  return number;
}

// The protocol fixes these bytes, with which every client compresses its headers.
std::string header_dictionary() {
  std::string bytes;
  for (const std::string_view word : split(
           "options|head|post|put|delete|trace|accept|accept-charset|accept-encoding|accept-language|"
           "accept-ranges|age|allow|authorization|cache-control|connection|content-base|content-encoding|"
           "content-language|content-length|content-location|content-md5|content-range|content-type|date|"
           "etag|"
           "expect|expires|from|host|if-match|if-modified-since|if-none-match|if-range|if-unmodified-since|"
           "last-modified|location|max-forwards|pragma|proxy-authenticate|proxy-authorization|range|referer|"
           "retry-after|server|te|trailer|transfer-encoding|upgrade|user-agent|vary|via|warning|"
           "www-authenticate|method|get|status|200 "
           "OK|version|HTTP/1.1|url|public|set-cookie|keep-alive|origin",
           '|'))
    bytes += four_bytes(word.size()).append(word);
  return bytes +
         "100101201202205206300302303304305306307402405406407408409410411412413414415416417502504505"
         "203 Non-Authoritative Information204 No Content301 Moved Permanently400 Bad Request401 Unauthorized"
         "403 Forbidden404 Not Found500 Internal Server Error501 Not Implemented503 Service Unavailable"
         "Jan Feb Mar Apr May Jun Jul Aug Sept Oct Nov Dec 00:00:00 Mon, Tue, Wed, Thu, Fri, Sat, Sun, GMT"
         "chunked,text/html,image/png,image/jpg,image/gif,application/xml,application/xhtml+xml,text/plain,"
         "text/"
         "javascript,publicprivatemax-age=gzip,deflate,sdchcharset=utf-8charset=iso-8859-1,utf-,*,enq=0.";
}

void point_at(z_stream& stream, std::string_view input, std::string& output) {
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
  stream.next_out = reinterpret_cast<Bytef*>(output.data());
  stream.avail_out = static_cast<uInt>(output.size());
}

}  // namespace

SpdyServer::SpdyServer() : inflater_(std::make_unique<z_stream>()), deflater_(std::make_unique<z_stream>()) {
  PICKET_CHECK(inflateInit(inflater_.get()) == Z_OK);
  PICKET_CHECK(deflateInit2(deflater_.get(), Z_NO_COMPRESSION, Z_DEFLATED, 9, 1, Z_DEFAULT_STRATEGY) == Z_OK);
}

SpdyServer::~SpdyServer() {
  inflateEnd(inflater_.get());
  deflateEnd(deflater_.get());
}

Result<std::vector<SpdyServer::Event>> SpdyServer::feed(std::string_view bytes) {
  std::vector<Event> events;
  const auto take = [&](std::size_t most) {
    const std::string_view part = bytes.substr(0, most);
    bytes.remove_prefix(part.size());
    return part;
  };
  while (!bytes.empty()) {
    if (frame_.size() < kSpdyHeadSize) {
      frame_ += take(kSpdyHeadSize - frame_.size());
      if (frame_.size() < kSpdyHeadSize) break;
      left_ = word_at(frame_, 4) & kLengthBits;
    }
    const bool is_control = word_at(frame_, 0) > kStreamIdBits;
    if (is_control && left_ > kSpdyControlMax)
      return fail("a SPDY control frame is past the limit of 16 KiB");
    const SpdyStreamId stream(word_at(frame_, 0));
    const std::string_view part = take(left_);
    left_ -= part.size();
    if (is_control) frame_ += part;
    if (!is_control && !part.empty()) events.push_back({Event::Type::kData, stream, std::string(part)});
    if (left_ > 0) break;
    if (is_control) PICKET_TRY(take_control(events));
    if (!is_control && (word_at(frame_, 4) & kLastFrame) != 0) events.push_back({Event::Type::kEnd, stream});
    frame_.clear();
  }
  return events;
}

Result<> SpdyServer::take_control(std::vector<Event>& events) {
  const std::string_view body = std::string_view(frame_).substr(kSpdyHeadSize);
  const SpdyStreamId stream(word_at(body, 0) & kStreamIdBits);
  const auto after = [&](std::size_t size) { return body.substr(std::min(size, body.size())); };
  switch (word_at(frame_, 0) ^ kSpdyControl) {
    case kSynStream:
      events.push_back({Event::Type::kOpen, stream, {}, PICKET_TRY(read_headers(after(10)))});
      if ((word_at(frame_, 4) & kLastFrame) != 0) events.push_back({Event::Type::kEnd, stream});
      return {};
    case kHeaders:
      return read_headers(after(4)).map([](const auto& /*unused*/) {});
    case kRstStream:
      events.push_back({Event::Type::kReset, stream});
      return {};
    case kPing:
      events.push_back({Event::Type::kPing, {}, frame_});
      return {};
    case kGoAway:
      return fail("the client has left");
    default:
      return {};
  }
}

Result<std::map<std::string, std::string>> SpdyServer::read_headers(std::string_view block) {
  std::string plain(kSpdyControlMax, '\0');
  point_at(*inflater_, block, plain);
  int code = inflate(inflater_.get(), Z_SYNC_FLUSH);
  if (code == Z_NEED_DICT) {
    const std::string dictionary = header_dictionary();
    inflateSetDictionary(inflater_.get(), reinterpret_cast<const Bytef*>(dictionary.data()),
                         static_cast<uInt>(dictionary.size()));
    code = inflate(inflater_.get(), Z_SYNC_FLUSH);
  }
  if (code != Z_OK || inflater_->avail_out == 0) return fail("a SPDY stream's headers cannot be read");
  std::string_view rest(plain.data(), plain.size() - inflater_->avail_out);
  const auto skip = [&](std::size_t size) { rest.remove_prefix(std::min(size, rest.size())); };
  const auto take_text = [&] {
    const std::size_t size = word_at(rest, 0);
    skip(4);
    std::string text(rest.substr(0, size));
    skip(size);
    return text;
  };
  std::map<std::string, std::string> headers;
  for (skip(4); !rest.empty();) {
    const std::string name = lower(take_text());
    headers[name] = take_text();
  }
  return headers;
}

std::string SpdyServer::accept(SpdyStreamId stream) {
  const std::string no_headers = four_bytes(0);
  std::string block(64, '\0');
  point_at(*deflater_, no_headers, block);
  deflate(deflater_.get(), Z_SYNC_FLUSH);
  block.resize(block.size() - deflater_->avail_out);
  return four_bytes(kSpdyControl | kSynReply) + four_bytes(4 + block.size()) + four_bytes(stream.value) +
         block;
}

std::string SpdyServer::data(SpdyStreamId stream, std::string_view bytes, bool last) {
  return four_bytes(stream.value) + four_bytes(bytes.size() | (last ? kLastFrame : 0)).append(bytes);
}

}  // namespace picket::agent
