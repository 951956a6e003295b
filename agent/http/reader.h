#pragma once

#include <http_parser.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace picket::agent {

// Reads one HTTP message from bytes as they come.
class HttpReader {
 public:
  enum class Stage : std::uint8_t { kIdle, kHead, kBody, kComplete };

  explicit HttpReader(http_parser_type type) { http_parser_init(&parser_, type); }

  // Returns how many bytes it consumed. It stops after the head and after the message, so that the caller can
  // examine each before more is read. A head over 80 KiB fails with E2BIG.
  Result<std::size_t> feed(std::string_view bytes);

  [[nodiscard]] Stage stage() const { return stage_; }
  [[nodiscard]] std::string method() const;
  [[nodiscard]] int status() const { return parser_.status_code; }
  [[nodiscard]] bool keep_alive() const { return keep_alive_; }
  [[nodiscard]] bool is_http_1_1() const { return parser_.http_major == 1 && parser_.http_minor >= 1; }
  // The value of the first header with that name, given in lower case. Empty if there is none.
  [[nodiscard]] std::string_view header(std::string_view name) const;

  std::string target;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;  // The caller may move bytes out of it at any time.

 private:
  static const http_parser_settings& settings();

  http_parser parser_{};
  Stage stage_ = Stage::kIdle;
  bool in_name_ = false;
  bool keep_alive_ = false;
};

}  // namespace picket::agent
