#include "platform/network/forwarding.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"

namespace picket::platform {
namespace {

bool forwards(const std::string& link) { return read_file(link_setting_path(link, "forwarding")) != "0\n"; }

std::set<std::string> uplinks_among(const std::vector<InterfaceAddress>& addresses) {
  std::set<std::string> links;
  for (const InterfaceAddress& each : addresses) {
    if (each.interface != "lo" && !each.interface.starts_with(kLinkPrefix)) links.insert(each.interface);
  }
  return links;
}

}  // namespace

// Empty once the machine's owner, or Docker, has switched forwarding on for all.
std::set<std::string> Forwarding::noted() const {
  const std::string text = read_file(file_).value_or("");
  const std::vector<std::string_view> lines = split(text, '\n');
  if (lines.empty() || lines.front() != boot_ || forwards("all")) return {};
  return {lines.begin() + 1, lines.end()};
}

Result<std::set<std::string>> Forwarding::plan(const std::vector<InterfaceAddress>& addresses) const {
  std::set<std::string> links = noted();
  const std::size_t before = links.size();
  for (const std::string& link : uplinks_among(addresses)) {
    if (!forwards(link)) links.insert(link);
  }
  if (links.size() == before) return links;
  PICKET_TRY(open_file(file_, O_WRONLY | O_CREAT | O_TRUNC));
  PICKET_TRY(write_setting(file_, boot_ + '\n' + join({links.begin(), links.end()}, "\n")));
  return links;
}

// Setting ip_forward to 0, as a reload of a firewall may, resets picket's own links too.
void Forwarding::switch_on(const std::vector<InterfaceAddress>& addresses) {
  std::set<std::string> links = uplinks_among(addresses);
  for (std::string& link :
       list_subdirectories("/proc/sys/net/ipv4/conf").value_or(std::vector<std::string>())) {
    if (link.starts_with(kLinkPrefix)) links.insert(std::move(link));
  }
  for (const std::string& link : links) {
    if (!forwards(link)) std::ignore = write_setting(link_setting_path(link, "forwarding"), "1");
  }
}

void Forwarding::restore() const {
  for (const std::string& link : noted())
    std::ignore = write_setting(link_setting_path(link, "forwarding"), "0");
  unlink(file_.c_str());
}

}  // namespace picket::platform
