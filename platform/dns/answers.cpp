#include "platform/dns/answers.h"

#include <arpa/nameser.h>
#include <resolv.h>

#include <array>
#include <span>

#include "base/text.h"

namespace picket::platform {
namespace {

constexpr std::uint16_t kSecondsToLive = 5;
constexpr std::size_t kFlagsAt = 2;
constexpr std::size_t kQuestionsAt = 4;
constexpr std::size_t kAnswersAt = 6;
constexpr std::uint16_t kIsReply = 0x8000;
constexpr std::uint16_t kOpcodeBits = 0x7800;
constexpr std::uint16_t kAuthoritative = 0x0400;
constexpr std::uint16_t kTruncated = 0x0200;
constexpr std::uint16_t kRecursionDesired = 0x0100;
constexpr std::uint16_t kRecursionAvailable = 0x0080;
constexpr std::uint16_t kNameInQuestion = 0xC000 | NS_HFIXEDSZ;
constexpr int kAliasesMax = 8;

std::string two_bytes(unsigned number) {
  return {static_cast<char>(number >> 8U), static_cast<char>(number)};
}

std::uint16_t number_at(std::string_view bytes, std::size_t at) {
  return static_cast<std::uint16_t>(static_cast<std::uint8_t>(bytes[at]) << 8U |
                                    static_cast<std::uint8_t>(bytes[at + 1]));
}

std::string encoded_name(const std::string& name) {
  std::array<unsigned char, NS_MAXCDNAME> bytes{};
  const int size = dn_comp(name.c_str(), bytes.data(), bytes.size(), nullptr, nullptr);
  return size < 0 ? std::string(1, '\0') : std::string(bytes.begin(), bytes.begin() + size);
}

bool is_under_cluster(std::string_view name) {
  return name == kClusterDomain || name.ends_with(fmt::format(".{}", kClusterDomain));
}

// An empty `host` stands for the Service's own name, which leads to its pods only if it is headless.
std::span<const NamedAddress> addresses_under(const ServiceNames& service, std::string_view host) {
  const std::span<const NamedAddress> all = service.addresses;
  return host.empty() && !all.empty() && all.front().host.empty() ? all.first(1) : all;
}

// Returns whether the name exists.
bool add_addresses(const ServiceNames& service, std::string_view host, std::uint16_t type,
                   const std::string& owner, DnsReply& reply) {
  bool exists = false;
  for (const NamedAddress& each : addresses_under(service, host)) {
    if (!host.empty() && each.host != host) continue;
    exists = true;
    if (type == ns_t_a)
      reply.add(owner, ns_t_a, two_bytes(each.address.value >> 16U) + two_bytes(each.address.value));
  }
  return exists;
}

void add_targets(const ServiceNames& service, PortNumber port, DnsReply& reply) {
  constexpr std::uint16_t kWeight = 100;
  for (const NamedAddress& each : addresses_under(service, {})) {
    const std::string target = fmt::format("{}{}{}.svc.{}", each.host, each.host.empty() ? "" : ".",
                                           service.service, kClusterDomain);
    reply.add({}, ns_t_srv, two_bytes(0) + two_bytes(kWeight) + two_bytes(port.value) + encoded_name(target));
  }
}

}  // namespace

std::optional<DnsQuery> DnsQuery::parse(std::string_view message) {
  if (message.size() <= NS_HFIXEDSZ || (number_at(message, kFlagsAt) & (kIsReply | kOpcodeBits)) != 0 ||
      number_at(message, kQuestionsAt) != 1)
    return std::nullopt;
  const auto* start = reinterpret_cast<const unsigned char*>(message.data());
  std::array<char, NS_MAXDNAME> name{};
  const int size = dn_expand(start, start + message.size(), start + NS_HFIXEDSZ, name.data(), name.size());
  const std::size_t end = NS_HFIXEDSZ + static_cast<std::size_t>(size) + NS_QFIXEDSZ;
  if (size < 0 || end > message.size()) return std::nullopt;
  return DnsQuery{std::string(message.substr(0, end)), lower(name.data()),
                  number_at(message, end - NS_QFIXEDSZ)};
}

bool DnsQuery::is_in_cluster() const { return is_under_cluster(name); }

DnsReply::DnsReply(const DnsQuery& query, std::size_t size_max) : bytes_(query.head), size_max_(size_max) {
  const unsigned flags = kIsReply | kRecursionAvailable | (query.is_in_cluster() ? kAuthoritative : 0U) |
                         (number_at(bytes_, kFlagsAt) & kRecursionDesired);
  bytes_.replace(kFlagsAt, 2, two_bytes(flags));
  bytes_.replace(kAnswersAt, NS_HFIXEDSZ - kAnswersAt, NS_HFIXEDSZ - kAnswersAt, '\0');
}

void DnsReply::set_code(int code) {
  bytes_.replace(kFlagsAt, 2, two_bytes(number_at(bytes_, kFlagsAt) | static_cast<unsigned>(code)));
}

void DnsReply::add(const std::string& owner, std::uint16_t type, std::string_view data) {
  const std::string record = (owner.empty() ? two_bytes(kNameInQuestion) : encoded_name(owner)) +
                             two_bytes(type) + two_bytes(ns_c_in) + two_bytes(0) + two_bytes(kSecondsToLive) +
                             two_bytes(static_cast<unsigned>(data.size())).append(data);
  if (bytes_.size() + record.size() > size_max_) return set_code(kTruncated);
  bytes_ += record;
  bytes_.replace(kAnswersAt, 2, two_bytes(number_at(bytes_, kAnswersAt) + 1U));
}

void ClusterNames::take(std::vector<ServiceNames> changes) {
  for (ServiceNames& each : changes) {
    const std::string key = each.service;
    each.empty() ? void(services_.erase(key)) : void(services_[key] = std::move(each));
  }
}

ClusterNames::Found ClusterNames::find(std::string_view name) const {
  const std::string suffix = fmt::format(".svc.{}", kClusterDomain);
  if (!name.ends_with(suffix)) return {};
  name.remove_suffix(suffix.size());
  const std::size_t last_dot = name.rfind('.');
  const std::size_t dot = last_dot == 0 || last_dot == name.npos ? name.npos : name.rfind('.', last_dot - 1);
  const auto found = services_.find(dot == name.npos ? name : name.substr(dot + 1));
  if (found == services_.end()) return {};
  return {&found->second, dot == name.npos ? "" : name.substr(0, dot)};
}

std::string ClusterNames::answer(const DnsQuery& query, DnsReply& reply) const {
  std::string owner;
  Found found = find(query.name);
  for (int hops = 0; found.service != nullptr && !found.service->alias.empty() && found.prefix.empty();
       ++hops) {
    if (hops == kAliasesMax) return reply.set_code(ns_r_servfail), "";
    reply.add(owner, ns_t_cname, encoded_name(found.service->alias));
    owner = found.service->alias;
    if (!is_under_cluster(owner)) return query.type == ns_t_a || query.type == ns_t_aaaa ? owner : "";
    found = find(found.service->alias);
  }
  if (found.service == nullptr) return reply.set_code(ns_r_nxdomain), "";
  const ServiceNames& service = *found.service;
  for (const auto& [name, port] : service.ports) {
    if (query.type == ns_t_srv && (found.prefix.empty() || found.prefix == name))
      add_targets(service, port, reply);
  }
  if (!add_addresses(service, found.prefix, query.type, owner, reply) &&
      !service.ports.contains(std::string(found.prefix)))
    reply.set_code(ns_r_nxdomain);
  return {};
}

}  // namespace picket::platform
