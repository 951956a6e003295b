// What a pod sends the name server, and the frames of `kubectl port-forward`.
#include "agent/http/spdy.h"
#include "base/check.h"
#include "platform/dns/answers.h"
#include "tests/fuzz/targets/targets.h"

namespace picket::fuzz {
namespace {

using namespace std::string_literals;

bool check_dns(std::string_view message) {
  constexpr std::size_t kReplyMax = 512;
  const std::optional<platform::DnsQuery> query = platform::DnsQuery::parse(message);
  if (!query) return false;
  platform::ServiceNames many{.service = "db.lab", .ports = {{"_sql._tcp", platform::PortNumber(5432)}}};
  for (std::uint8_t index = 0; index < 50; ++index)
    many.addresses.push_back({fmt::format("db-{}", index), Ipv4::of(10, 0, 0, index)});
  platform::ClusterNames names;
  names.take({many, {.service = "loop.lab", .alias = "loop.lab.svc.cluster.local"}});
  platform::DnsReply reply(*query, kReplyMax);
  names.answer(*query, reply);
  PICKET_CHECK(reply.bytes().size() <= kReplyMax && reply.bytes().starts_with(message.substr(0, 2)));
  PICKET_CHECK(
      !platform::DnsQuery::parse(reply.bytes()));  // Or two servers could answer each other for ever.
  return true;
}

Inputs dns_seeds() {
  const std::string head = "id\1\0\0\1\0\0\0\0\0\0"s;
  const std::string domain = "\3lab\3svc\7cluster\5local\0"s;
  return {head + "\2db" + domain + "\0\1\0\1"s, head + "\4_sql\4_tcp\2db" + domain + "\0\41\0\1"s,
          head + "\4loop" + domain + "\0\1\0\1"s};
}

// Each byte of data with its stream, and each other event. Nothing if the frames are refused.
std::optional<std::string> spdy_events(std::string_view bytes, std::size_t step) {
  agent::SpdyServer server;
  std::string seen;
  for (std::size_t at = 0; at < bytes.size(); at += step) {
    const auto events = server.feed(bytes.substr(at, step));
    if (!events) return std::nullopt;
    for (const agent::SpdyServer::Event& event : *events) {
      for (const char byte : event.bytes.empty() ? "-" : event.bytes)
        seen += fmt::format("{} {} {} {}\n", static_cast<int>(event.type), event.stream, event.headers.size(),
                            byte);
    }
  }
  return seen;
}

bool check_spdy(std::string_view bytes) {
  const std::optional<std::string> whole = spdy_events(bytes, bytes.size());
  PICKET_CHECK(spdy_events(bytes, 3) == whole);
  return whole && !whole->empty();
}

Inputs spdy_seeds() {
  // A stream whose one header, port: 80, is in a block that is stored and not compressed.
  const std::string open =
      "\x80\3\0\1\0\0\0\43\0\0\0\1\0\0\0\0\0\0\x78\1\0\22\0\xed\xff\0\0\0\1\0\0\0\4port\0\0\0\00280"s;
  return {open + agent::SpdyServer::data(agent::SpdyStreamId(1), "GET /", /*last=*/true)};
}

}  // namespace

const Target kDns{"dns", check_dns, dns_seeds};
const Target kSpdy{"spdy", check_spdy, spdy_seeds};

}  // namespace picket::fuzz
