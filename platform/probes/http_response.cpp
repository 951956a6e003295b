#include "platform/probes/http_response.h"

#include <http_parser.h>

#include "base/text.h"

namespace picket::platform {
namespace {

constexpr std::size_t kMaxProbeBody = 10 << 10;

}  // namespace

// The parser bounds the headers, and may hand over a name or a value in pieces.
struct HttpResponse::State {
  static State& of(http_parser* parser) { return *static_cast<State*>(parser->data); }

  static int on_name(http_parser* parser, const char* text, std::size_t size) {
    State& state = of(parser);
    if (std::exchange(state.in_value, false)) state.name.clear();
    state.name += lower({text, size});
    return 0;
  }

  static int on_value(http_parser* parser, const char* text, std::size_t size) {
    State& state = of(parser);
    if (state.name == "location" && !state.in_value) state.location.clear();
    if (state.name == "location") state.location.append(text, size);
    state.in_value = true;
    return 0;
  }

  // An interim answer, such as 103, is passed over. Returning 1 tells the parser that there is no body.
  static int on_headers(http_parser* parser) {
    const unsigned status = parser->status_code;
    if (status >= 200 || status == 101) of(parser).status = status;
    return status < 200 || status == 204 || status == 304 ? 1 : 0;
  }

  static int on_body(http_parser* parser, const char* /*bytes*/, std::size_t size) {
    of(parser).body_size += size;
    return 0;
  }

  static int on_end(http_parser* parser) {
    of(parser).whole = of(parser).status != 0;
    return of(parser).whole ? 1 : 0;
  }

  http_parser parser{};
  std::string name;
  bool in_value = false;
  std::string location;
  unsigned status = 0;
  std::size_t body_size = 0;
  bool whole = false;
};

HttpResponse::HttpResponse() : state_(std::make_unique<State>()) {
  http_parser_init(&state_->parser, HTTP_RESPONSE);
  state_->parser.data = state_.get();
}

HttpResponse::HttpResponse(HttpResponse&&) noexcept = default;
HttpResponse& HttpResponse::operator=(HttpResponse&&) noexcept = default;
HttpResponse::~HttpResponse() = default;

Result<bool> HttpResponse::feed(std::string_view bytes) {
  static constexpr http_parser_settings kSettings{.on_header_field = State::on_name,
                                                  .on_header_value = State::on_value,
                                                  .on_headers_complete = State::on_headers,
                                                  .on_body = State::on_body,
                                                  .on_message_complete = State::on_end};
  http_parser_execute(&state_->parser, &kSettings, bytes.data(), bytes.size());
  if (state_->whole || state_->body_size >= kMaxProbeBody) return true;
  if (bytes.empty())
    return fail(status() == 0 ? "the server hung up without an answer" : "the answer was cut short");
  if (state_->parser.http_errno != HPE_OK) return fail("the answer is not HTTP");
  return false;
}

unsigned HttpResponse::status() const { return state_->status; }

const std::string& HttpResponse::location() const { return state_->location; }

}  // namespace picket::platform
