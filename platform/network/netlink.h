#pragma once

#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "platform/linux/file.h"

struct nl_msg;
struct nl_sock;
struct nlattr;
struct nlmsghdr;

// Owners of libnl's sockets and messages.
namespace picket::platform {

class NetlinkRequest {
 public:
  template <class Header>
  NetlinkRequest(int type, int flags, const Header& header) : NetlinkRequest(type, flags) {
    append(header);
  }

  // A family's header, which some attributes also begin with.
  void append(const auto& header) { append_bytes(&header, sizeof header); }
  void put(int type, const auto& value) { put_bytes(type, &value, sizeof value); }
  void put_text(int type, const std::string& text) { put_bytes(type, text.c_str(), text.size() + 1); }
  void put_bytes(int type, const void* bytes, std::size_t size);
  void nest(int type, const std::function<void()>& fill);

  [[nodiscard]] nl_msg* get() const { return message_.get(); }

 private:
  NetlinkRequest(int type, int flags);
  void append_bytes(const void* bytes, std::size_t size);

  std::unique_ptr<nl_msg, void (*)(nl_msg*)> message_;
};

// A list of attributes in a message that was received.
class NetlinkAttributes {
 public:
  explicit NetlinkAttributes(std::string_view bytes) : bytes_(bytes) {}

  // Empty if there is none.
  [[nodiscard]] NetlinkAttributes operator[](int type) const;
  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] std::string_view text() const { return bytes_.substr(0, bytes_.find('\0')); }
  template <class T>
  [[nodiscard]] T as() const {
    T value{};
    if (bytes_.size() >= sizeof value) bytes_.copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

 private:
  std::string_view bytes_;
};

struct NetlinkMessage {
  int type = 0;
  std::string_view payload;

  template <class Header>
  [[nodiscard]] Header header() const {
    return NetlinkAttributes(payload).as<Header>();
  }
  template <class Header>
  [[nodiscard]] NetlinkAttributes attributes() const {
    return NetlinkAttributes(payload.substr(std::min(payload.size(), (sizeof(Header) + 3) / 4 * 4)));
  }
};

// A socket stays in the network namespace of the thread that opened it.
class Netlink {
 public:
  using OnMessage = std::function<void(const NetlinkMessage&)>;

  static Result<Netlink> open(int protocol);
  // A socket that does not block, and only hears of changes.
  static Result<Netlink> subscribe(int protocol, std::initializer_list<int> groups);

  // Waits for the end of the answer. A fault has the kernel's errno, and says `action`.
  Result<> ask(std::string_view action, const NetlinkRequest& request, const OnMessage& on_reply = nullptr);
  // Returns false if the kernel has dropped some messages.
  bool drain(const OnMessage& on_message);
  [[nodiscard]] const Fd& file() const { return file_; }

 private:
  Netlink();
  int receive(const OnMessage& on_message, int& kernel_error);

  std::unique_ptr<nl_sock, void (*)(nl_sock*)> socket_;
  Fd file_;  // A copy of the socket's descriptor, for an event loop.
};

}  // namespace picket::platform
