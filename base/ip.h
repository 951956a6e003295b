#pragma once

#include <arpa/inet.h>

#include <string>

namespace picket {

inline bool is_ip_address(const std::string& text) {
  in6_addr parsed{};
  return text.find('\0') == text.npos &&
         (inet_pton(AF_INET, text.c_str(), &parsed) == 1 || inet_pton(AF_INET6, text.c_str(), &parsed) == 1);
}

}  // namespace picket
