#include "agent/http/reader.h"

#include <cctype>

#include "base/text.h"

namespace picket::agent {

const http_parser_settings& HttpReader::settings() {
  static constexpr auto kSelf = [](http_parser* parser) { return static_cast<HttpReader*>(parser->data); };
  static constexpr auto kPauseAt = [](http_parser* parser, Stage stage) {
    kSelf(parser)->stage_ = stage;
    http_parser_pause(parser, 1);
    return 0;
  };
  static constexpr http_parser_settings kSettings = {
      .on_message_begin =
          [](http_parser* parser) {
            kSelf(parser)->stage_ = Stage::kHead;
            return 0;
          },
      .on_url =
          [](http_parser* parser, const char* at, std::size_t size) {
            kSelf(parser)->target.append(at, size);
            return 0;
          },
      .on_header_field =
          [](http_parser* parser, const char* at, std::size_t size) {
            HttpReader& self = *kSelf(parser);
            if (!std::exchange(self.in_name_, true)) self.headers.emplace_back();
            for (const char letter : std::string_view(at, size)) {
              self.headers.back().first +=
                  static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
            }
            return 0;
          },
      .on_header_value =
          [](http_parser* parser, const char* at, std::size_t size) {
            kSelf(parser)->in_name_ = false;
            kSelf(parser)->headers.back().second.append(at, size);
            return 0;
          },
      .on_headers_complete =
          [](http_parser* parser) {
            kSelf(parser)->keep_alive_ = http_should_keep_alive(parser) != 0;
            return kPauseAt(parser, Stage::kBody);
          },
      .on_body =
          [](http_parser* parser, const char* at, std::size_t size) {
            kSelf(parser)->body.append(at, size);
            return 0;
          },
      .on_message_complete = [](http_parser* parser) { return kPauseAt(parser, Stage::kComplete); },
  };
  return kSettings;
}

Result<std::size_t> HttpReader::feed(std::string_view bytes) {
  parser_.data = this;
  const std::size_t taken = http_parser_execute(&parser_, &settings(), bytes.data(), bytes.size());
  const auto fault = HTTP_PARSER_ERRNO(&parser_);
  if (fault == HPE_HEADER_OVERFLOW) return fail(Error{"the headers are past the limit of 80 KiB", E2BIG});
  if (fault != HPE_OK && fault != HPE_PAUSED) {
    return fail(std::string("bad HTTP: ") + http_errno_description(fault));
  }
  http_parser_pause(&parser_, 0);
  return taken;
}

std::string HttpReader::method() const { return http_method_str(static_cast<http_method>(parser_.method)); }

std::string_view HttpReader::header(std::string_view name) const {
  for (const auto& [key, value] : headers) {
    if (key == name) return trim(value);
  }
  return {};
}

}  // namespace picket::agent
