#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platform/spec/network.h"

// DNS messages for the names under cluster.local.
namespace picket::platform {

struct DnsQuery {
  std::string head;  // The header and the question, as they came.
  std::string name;  // In lower case, with no final dot.
  std::uint16_t type = 0;

  // Nothing unless the message is a query with one question.
  static std::optional<DnsQuery> parse(std::string_view message);
  [[nodiscard]] bool is_in_cluster() const;
};

// The reply to one query, of at most `size_max` bytes. Records that do not fit mark it as truncated.
class DnsReply {
 public:
  DnsReply(const DnsQuery& query, std::size_t size_max);

  void set_code(int code);
  // An empty `owner` stands for the name in the question.
  void add(const std::string& owner, std::uint16_t type, std::string_view data);
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
  std::size_t size_max_;
};

class ClusterNames {
 public:
  void take(std::vector<ServiceNames> changes);
  // Returns the alias outside the cluster whose addresses the reply still lacks, if there is one.
  std::string answer(const DnsQuery& query, DnsReply& reply) const;

 private:
  struct Found {
    const ServiceNames* service = nullptr;
    std::string_view prefix;  // The labels before the Service's.
  };
  [[nodiscard]] Found find(std::string_view name) const;

  std::map<std::string, ServiceNames, std::less<>> services_;
};

}  // namespace picket::platform
