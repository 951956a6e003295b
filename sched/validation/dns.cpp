#include "sched/validation/dns.h"

#include <algorithm>

#include "base/ip.h"
#include "base/text.h"

namespace picket::sched {
namespace {

// Kubernetes' limits, but for the one on options.
constexpr std::size_t kNameserversMax = 3;
constexpr std::size_t kSearchesMax = 32;
constexpr std::size_t kSearchBytesMax = 2048;
constexpr std::size_t kResolverOptionsMax = 32;

// A search domain may end in a dot, and have underscores.
Result<> check_search_domain(std::string domain) {
  if (domain == ".") return {};
  if (domain.ends_with('.')) domain.pop_back();
  std::string plain = domain;
  std::ranges::replace(plain, '_', 'x');
  return check_dns_name(plain) ? Result<>() : check_dns_name(domain);
}

// Anything else could start another line or option in resolv.conf.
Result<> check_resolver_word(std::string_view word) {
  const auto is_allowed = [](unsigned char c) { return c > ' ' && c < 0x7F; };
  if (word.size() <= kNameLengthMax && std::ranges::all_of(word, is_allowed)) return {};
  return fail(fmt::format("must be one word of at most {} ASCII characters", kNameLengthMax));
}

Result<> check_at_most(std::size_t items, std::size_t most) {
  return items <= most ? Result<>() : fail(fmt::format("must have at most {} items", most));
}

}  // namespace

Verdict<> check_dns(const PodSpec& spec, const Field& at) {
  const Field field = at / "dnsConfig";
  if (spec.dns_policy == DnsPolicy::kNone && (!spec.dns || spec.dns->nameservers.empty()))
    return (field / "nameservers").invalid("at least one is required when dnsPolicy is None");
  if (!spec.dns) return {};
  const auto& [nameservers, searches, options, unread] = *spec.dns;
  PICKET_TRY((field / "nameservers").check(check_at_most(nameservers.size(), kNameserversMax)));
  for (std::size_t i = 0; i < nameservers.size(); ++i) {
    if (!is_ip_address(nameservers[i]))
      return (field / "nameservers")[i].invalid(in_quotes(nameservers[i]) + " is not an IP address");
  }
  PICKET_TRY((field / "searches").check(check_at_most(searches.size(), kSearchesMax)));
  for (std::size_t i = 0; i < searches.size(); ++i)
    PICKET_TRY((field / "searches")[i].check(check_search_domain(searches[i])));
  if (join(searches, " ").size() > kSearchBytesMax)
    return (field / "searches").invalid(fmt::format("must have at most {} bytes in all", kSearchBytesMax));
  PICKET_TRY((field / "options").check(check_at_most(options.size(), kResolverOptionsMax)));
  for (std::size_t i = 0; i < options.size(); ++i) {
    const Field option = (field / "options")[i];
    if (options[i].name.empty()) return (option / "name").invalid("a name is required");
    PICKET_TRY((option / "name").check(check_resolver_word(options[i].name)));
    PICKET_TRY((option / "value").check(check_resolver_word(options[i].value)));
  }
  return {};
}

}  // namespace picket::sched
