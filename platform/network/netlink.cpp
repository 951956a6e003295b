#include "platform/network/netlink.h"

#include <fcntl.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>

#include "base/check.h"

namespace picket::platform {
namespace {

constexpr std::size_t kLargestMessage = 32 << 10;

Error libnl_error(std::string_view action, int code) {
  return {std::string(action) + ": " + nl_geterror(code)};
}

}  // namespace

NetlinkRequest::NetlinkRequest(int type, int flags) : message_(nlmsg_alloc_simple(type, flags), nlmsg_free) {
  PICKET_CHECK(message_ != nullptr);
}

void NetlinkRequest::append_bytes(const void* bytes, std::size_t size) {
  PICKET_CHECK(nlmsg_append(get(), const_cast<void*>(bytes), size, NLMSG_ALIGNTO) == 0);
}

void NetlinkRequest::put_bytes(int type, const void* bytes, std::size_t size) {
  PICKET_CHECK(nla_put(get(), type, static_cast<int>(size), bytes) == 0);
}

void NetlinkRequest::nest(int type, const std::function<void()>& fill) {
  nlattr* start = nla_nest_start(get(), type);
  fill();
  nla_nest_end(get(), start);
}

NetlinkAttributes NetlinkAttributes::operator[](int type) const {
  const nlattr* found =
      nla_find(reinterpret_cast<const nlattr*>(bytes_.data()), static_cast<int>(bytes_.size()), type);
  if (found == nullptr) return NetlinkAttributes({});
  return NetlinkAttributes(
      {static_cast<const char*>(nla_data(found)), static_cast<std::size_t>(nla_len(found))});
}

Netlink::Netlink() : socket_(nl_socket_alloc(), nl_socket_free) { PICKET_CHECK(socket_ != nullptr); }

Result<Netlink> Netlink::open(int protocol) {
  Netlink link;
  if (const int code = nl_connect(link.socket_.get(), protocol); code < 0)
    return fail(libnl_error("opening a netlink socket", code));
  nl_socket_disable_seq_check(link.socket_.get());
  nl_socket_disable_msg_peek(link.socket_.get());
  nl_socket_set_msg_buf_size(link.socket_.get(), kLargestMessage);
  return link;
}

Result<Netlink> Netlink::subscribe(int protocol, std::initializer_list<int> groups) {
  Netlink link = PICKET_TRY(open(protocol));
  for (const int group : groups) {
    if (const int code = nl_socket_add_membership(link.socket_.get(), group); code < 0)
      return fail(libnl_error("listening for changes of the network", code));
  }
  nl_socket_set_nonblocking(link.socket_.get());
  link.file_ = Fd(fcntl(nl_socket_get_fd(link.socket_.get()), F_DUPFD_CLOEXEC, 0));
  return link;
}

// Returns libnl's code, and zero once an answer has ended.
int Netlink::receive(const OnMessage& on_message, int& kernel_error) {
  const auto on_valid = [](nl_msg* message, void* handler) -> int {
    const nlmsghdr* head = nlmsg_hdr(message);
    if (const OnMessage& call = *static_cast<const OnMessage*>(handler)) {
      call({head->nlmsg_type,
            {static_cast<const char*>(nlmsg_data(head)), static_cast<std::size_t>(nlmsg_datalen(head))}});
    }
    return NL_OK;
  };
  const auto on_error = [](sockaddr_nl* /*from*/, nlmsgerr* error, void* code) -> int {
    *static_cast<int*>(code) = -error->error;
    return NL_STOP;
  };
  nl_socket_modify_cb(socket_.get(), NL_CB_VALID, NL_CB_CUSTOM, on_valid,
                      const_cast<OnMessage*>(&on_message));
  nl_socket_modify_err_cb(socket_.get(), NL_CB_CUSTOM, on_error, &kernel_error);
  return nl_recvmsgs_default(socket_.get());
}

// A request that has a reply asks for no acknowledgement, so that each answer has one end.
Result<> Netlink::ask(std::string_view action, const NetlinkRequest& request, const OnMessage& on_reply) {
  on_reply ? nl_socket_disable_auto_ack(socket_.get()) : nl_socket_enable_auto_ack(socket_.get());
  int code = nl_send_auto(socket_.get(), request.get());
  int kernel_error = 0;
  if (code >= 0) code = receive(on_reply, kernel_error);
  if (kernel_error != 0) return fail(Error::from_errno(action, kernel_error));
  if (code < 0 && code != -NLE_DUMP_INTR) return fail(libnl_error(action, code));
  return {};
}

bool Netlink::drain(const OnMessage& on_message) {
  constexpr int kMessagesAtOnce = 1024;
  int ignored = 0;
  for (int count = 0; count < kMessagesAtOnce; ++count) {
    if (const int code = receive(on_message, ignored); code < 0) return code == -NLE_AGAIN;
  }
  return true;
}

}  // namespace picket::platform
