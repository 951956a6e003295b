#include "platform/probes/grpc_health_check.h"

#include <fmt/core.h>
#include <nghttp2/nghttp2.h>

#include <algorithm>

#include "base/text.h"
#include "base/wire.h"

namespace picket::platform {
namespace {

constexpr std::size_t kGrpcPrefixSize = 5;  // A flag for compression, and the message's length.
constexpr std::size_t kMaxGrpcAnswer = 1024;
constexpr std::size_t kMaxGrpcMessageQuoted = 200;

enum class ServingStatus : std::uint8_t { kUnknown, kServing, kNotServing, kServiceUnknown };
constexpr auto names(ServingStatus) {
  return spellings("UNKNOWN", "SERVING", "NOT_SERVING", "SERVICE_UNKNOWN");
}

struct HealthCheckResponse {
  ServingStatus status = ServingStatus::kUnknown;

  static void fields(auto& self, auto& visit) { visit.internal(1, self.status); }
};

std::string health_check_request(std::string_view service) {
  std::string message;
  if (!service.empty()) wire::append_bytes(message, 1, service);
  std::string prefix(kGrpcPrefixSize, '\0');
  for (std::size_t i = 1; i < prefix.size(); ++i)
    prefix[i] = static_cast<char>(message.size() >> (8 * (4 - i)));
  return prefix + message;
}

// nghttp2 copies the text, and does not change it.
nghttp2_nv http2_header(std::string_view name, std::string_view value) {
  const auto bytes_of = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes_of(name), bytes_of(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

std::string_view http2_text(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

}  // namespace

struct GrpcHealthCheck::Call {
  static Call& of(void* call) { return *static_cast<Call*>(call); }

  static ssize_t on_send(nghttp2_session* /*session*/, std::int32_t /*stream*/, std::uint8_t* buffer,
                         std::size_t room, std::uint32_t* flags, nghttp2_data_source* /*source*/,
                         void* call) {
    std::string& request = of(call).request;
    const std::size_t size = request.copy(reinterpret_cast<char*>(buffer), room);
    request.erase(0, size);
    if (request.empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(size);
  }

  static int on_header(nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/, const std::uint8_t* name,
                       std::size_t name_size, const std::uint8_t* value, std::size_t size,
                       std::uint8_t /*flags*/, void* call) {
    const std::string_view text = http2_text(value, std::min(size, kMaxGrpcMessageQuoted));
    if (http2_text(name, name_size) == "grpc-status") of(call).status = text;
    if (http2_text(name, name_size) == "grpc-message") of(call).message = text;
    return 0;
  }

  static int on_data(nghttp2_session* /*session*/, std::uint8_t /*flags*/, std::int32_t /*stream*/,
                     const std::uint8_t* bytes, std::size_t size, void* call) {
    std::string& answer = of(call).answer;
    answer += http2_text(bytes, std::min(size, kMaxGrpcAnswer - answer.size()));
    return 0;
  }

  static int on_close(nghttp2_session* /*session*/, std::int32_t /*stream*/, std::uint32_t /*code*/,
                      void* call) {
    of(call).ended = true;
    return 0;
  }

  [[nodiscard]] Result<bool> outcome() const {
    if (status.empty()) return fail("the answer is not gRPC");
    if (status == "12") return fail("the server does not implement grpc.health.v1.Health");
    if (status == "5") return fail("the server does not know the service");
    if (status != "0") return fail(printable(fmt::format("gRPC status {} {}", status, message)));
    HealthCheckResponse response;
    if (answer.size() < kGrpcPrefixSize || answer.front() != '\0' ||
        !wire::decode_into(std::string_view(answer).substr(kGrpcPrefixSize), response)) {
      return fail("the answer is not a HealthCheckResponse");
    }
    if (response.status == ServingStatus::kServing) return true;
    return fail(fmt::format("the service is {}", name_of(response.status)));
  }

  std::unique_ptr<nghttp2_session, decltype(&nghttp2_session_del)> session{nullptr, nghttp2_session_del};
  std::string request;
  std::string answer;
  std::string status;
  std::string message;
  bool ended = false;
};

GrpcHealthCheck::GrpcHealthCheck() : call_(std::make_unique<Call>()) {}
GrpcHealthCheck::GrpcHealthCheck(GrpcHealthCheck&&) noexcept = default;
GrpcHealthCheck& GrpcHealthCheck::operator=(GrpcHealthCheck&&) noexcept = default;
GrpcHealthCheck::~GrpcHealthCheck() = default;

Result<GrpcHealthCheck> GrpcHealthCheck::open(std::string_view authority, std::string_view service) {
  constexpr const char* kFault = "cannot start a gRPC call";
  GrpcHealthCheck check;
  check.call_->request = health_check_request(service);
  nghttp2_session_callbacks* callbacks = nullptr;
  if (nghttp2_session_callbacks_new(&callbacks) != 0) return fail(kFault);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, Call::on_header);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Call::on_data);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Call::on_close);
  nghttp2_session* session = nullptr;
  const int made = nghttp2_session_client_new(&session, callbacks, check.call_.get());
  nghttp2_session_callbacks_del(callbacks);
  if (made != 0) return fail(kFault);
  check.call_->session.reset(session);

  const nghttp2_settings_entry no_push{NGHTTP2_SETTINGS_ENABLE_PUSH, 0};
  const std::array headers = {http2_header(":method", "POST"),
                              http2_header(":scheme", "http"),
                              http2_header(":path", "/grpc.health.v1.Health/Check"),
                              http2_header(":authority", authority),
                              http2_header("content-type", "application/grpc"),
                              http2_header("te", "trailers"),
                              http2_header("user-agent", "kube-probe/picket")};
  const nghttp2_data_provider body{.source = {}, .read_callback = Call::on_send};
  if (nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, &no_push, 1) != 0 ||
      nghttp2_submit_request(session, nullptr, headers.data(), headers.size(), &body, nullptr) < 0) {
    return fail(kFault);
  }
  return check;
}

Result<bool> GrpcHealthCheck::feed(std::string_view bytes) {
  nghttp2_session* session = call_->session.get();
  const ssize_t taken =
      nghttp2_session_mem_recv(session, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  if (call_->ended) return call_->outcome();
  if (taken < 0 || nghttp2_session_want_read(session) == 0) return fail("the answer is not gRPC");
  if (bytes.empty()) return fail("the server hung up without a gRPC answer");
  return false;
}

std::string GrpcHealthCheck::take_output() {
  std::string output;
  const std::uint8_t* bytes = nullptr;
  for (ssize_t size = 0; (size = nghttp2_session_mem_send(call_->session.get(), &bytes)) > 0;)
    output += http2_text(bytes, static_cast<std::size_t>(size));
  return output;
}

}  // namespace picket::platform
