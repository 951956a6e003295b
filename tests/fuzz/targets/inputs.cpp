#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "base/check.h"
#include "tests/fuzz/targets/targets.h"

namespace picket::fuzz {
namespace {

namespace fs = std::filesystem;

std::string contents_of(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  PICKET_CHECK(file.is_open());
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

std::set<fs::path> files_under(const fs::path& folder) {
  return {fs::recursive_directory_iterator(folder), fs::recursive_directory_iterator()};
}

void add_documents(std::string_view text, Inputs& documents) {
  constexpr std::string_view kBreak = "\n---\n";
  for (std::size_t end = text.find(kBreak); end != text.npos; end = text.find(kBreak)) {
    documents.emplace_back(text.substr(0, end + 1));
    text.remove_prefix(end + kBreak.size());
  }
  documents.emplace_back(text);
}

}  // namespace

Inputs past_failures(const Target& target) {
  const std::string prefix = std::string(target.name) + "-";
  Inputs inputs;
  for (const fs::path& path : files_under("tests/fuzz/failed")) {
    if (path.filename().string().starts_with(prefix)) inputs.push_back(contents_of(path));
  }
  return inputs;
}

Inputs sample_manifests() {
  Inputs documents;
  add_documents(contents_of("tests/fuzz/manifests.yaml"), documents);
  for (const fs::path& path : files_under("examples")) {
    // The alert rules are Prometheus', and no manifest.
    if (path.extension() == ".yaml" && path.filename() != "alerts.yaml")
      add_documents(contents_of(path), documents);
  }
  return documents;
}

}  // namespace picket::fuzz
