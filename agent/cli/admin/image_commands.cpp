#include <unistd.h>

#include <filesystem>
#include <map>

#include "agent/cli/admin/verbs.h"
#include "agent/cli/common/progress.h"
#include "agent/cli/common/terminal.h"
#include "agent/codec/image_bodies.h"
#include "agent/codec/json.h"
#include "agent/http/message.h"
#include "platform/images/reference.h"

namespace picket::agent {
namespace {

struct ImageFlags {
  std::vector<std::string> words;
  Format format = Format::kTable;
  std::string node;

  [[nodiscard]] std::string scope() const {
    return node.empty() ? "mesh=true" : "node=" + percent_encode(node);
  }
};

// A pull or an import, which answers with a line for each step.
Result<int> bring_images(Client& client, const std::string& query, std::string_view done) {
  Progress progress;
  std::string unread;
  ImageNews news;
  client.tick_every(Progress::kRefreshInterval);
  const auto take = [&](std::string_view bytes) -> Result<> {
    unread += bytes;
    for (std::size_t end = unread.find('\n'); end != std::string::npos; end = unread.find('\n')) {
      news = PICKET_TRY(read_image_news(unread.substr(0, end)));
      unread.erase(0, end + 1);
    }
    if (!news.progress.empty()) progress.show(news.progress);
    return {};
  };
  const Result<> streamed = client.stream("/images?progress=true&" + query, take, -1, "POST");
  progress.hide();
  if (news.error.empty()) PICKET_TRY(streamed);
  if (!news.images) return fail(news.error);
  for (const ImageItem& image : *news.images)
    print(fmt::format("image {} {}\n", printable(image.entry.name.text), done));
  return kExitDone;
}

Result<int> import_image(Client& client, const std::string& file, const std::string& name) {
  std::error_code fault;
  const std::filesystem::path whole = std::filesystem::canonical(file == "-" ? "/dev/stdin" : file, fault);
  if (fault && (file == "-" || access(file.c_str(), F_OK) == 0))
    return fail("an archive is read more than once, so it cannot come from a pipe; save it to a file first");
  if (fault) return fail(Error::from_errno(file, fault.value()));
  return bring_images(client,
                      fmt::format("file={}&name={}", percent_encode(whole.native()), percent_encode(name)),
                      "imported");
}

// A row for each image, with the nodes that have it alike.
std::vector<Row> image_rows(const std::vector<ImageItem>& items) {
  constexpr std::size_t kShortDigest = 19;
  struct Copies {
    bool in_use = false;
    std::vector<std::string> nodes;
  };
  std::map<Row, Copies> images;
  for (const auto& [entry, in_use, node, away, outdated] : items) {
    std::vector<std::string> owners;
    owners.reserve(entry.only_for.size());
    for (const platform::ImageOwner& owner : entry.only_for) owners.push_back(owner.text);
    const platform::ImageDigest& pinned = entry.index_digest.empty() ? entry.digest : entry.index_digest;
    Copies& copies =
        images[{entry.name.text, pinned.text.substr(0, kShortDigest),
                fmt::format("{}Mi", (entry.size.value + (1 << 20) - 1) >> 20),
                fmt::format("{}{}", entry.imported ? "imported" : "pulled", outdated ? ",outdated" : ""),
                owners.empty() ? "<all>" : join(owners, ","), printable(entry.architecture.text)}];
    copies.in_use |= in_use;
    copies.nodes.push_back(node.text + (away ? "(away)" : ""));
  }
  std::vector<Row> rows{{"NAME", "DIGEST", "SIZE", "ORIGIN", "IN USE", "OPEN TO", "ARCH", "NODES"}};
  for (const auto& [cells, copies] : images) {
    Row& row = rows.emplace_back(cells);
    row.insert(row.end() - 2, copies.in_use ? "yes" : "no");
    row.push_back(join(copies.nodes, ","));
  }
  return rows;
}

Result<int> list_images(Client& client, const ImageFlags& flags) {
  const std::string body = PICKET_TRY(client.get("/images?" + flags.scope()));
  if (flags.format == Format::kJson) {
    print(for_terminal(trim(body)) + '\n');
    return kExitDone;
  }
  const ImageNews news = PICKET_TRY(read_image_news(body));
  if (!news.images || news.images->empty()) {
    print_error(flags.node.empty() ? "the mesh has no images" : "the node has no images");
  } else {
    print(align(image_rows(*news.images)));
  }
  return kExitDone;
}

Result<int> image_command(Client& client, const ImageFlags& flags) {
  const std::vector<std::string>& words = flags.words;
  const auto is = [&](std::string_view action, std::size_t count) {
    return words.size() == count + 1 && words.front() == action;
  };
  if (is("list", 0) || is("ls", 0)) return list_images(client, flags);
  if (!flags.node.empty() && !is("remove", 1) && !is("rm", 1)) usage_error("--node is for list and remove");
  if (is("import", 1) || is("import", 2))
    return import_image(client, words[1], is("import", 2) ? words[2] : "");
  if (is("pull", 1)) return bring_images(client, "name=" + percent_encode(words[1]), "pulled");
  if (!is("remove", 1) && !is("rm", 1))
    usage_error("give import FILE [NAME], pull NAME, list or remove NAME");
  const platform::ImageReference image = PICKET_TRY(platform::ImageReference::parse(words[1]));
  PICKET_TRY(client.call_checked(
      "DELETE", fmt::format("/images/{}?{}", percent_encode(image.name().text), flags.scope())));
  print(fmt::format("image {} removed\n", image.name()));
  return kExitDone;
}

}  // namespace

void add_image_verb(const AddVerb& add_verb) {
  const auto flags = std::make_shared<ImageFlags>();
  CLI::App& verb = add_verb("image", "Import, pull, list or remove the mesh's images",
                            "picket image import app.tar\npicket image import app.tar lab/app:2\n"
                            "picket image pull debian:12\npicket image list\npicket image remove debian:12",
                            [flags](Client& client) { return image_command(client, *flags); });
  verb.add_option("ACTION", flags->words, "import FILE [NAME], pull NAME, list or remove NAME")
      ->type_name("");
  verb.add_option("--node", flags->node, "List or remove only this node's copies")->type_name("NAME");
  format_option(verb, flags->format, {Format::kJson});
}

}  // namespace picket::agent
