#include "agent/cli/common/manifests.h"

#include <dirent.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <set>

#include "agent/cli/common/commands.h"
#include "agent/cli/common/terminal.h"
#include "agent/codec/absent_kinds.h"
#include "base/text.h"
#include "sched/validation/validate.h"

namespace picket::agent {
namespace {

std::string shown_name(const std::string& file) { return file == "-" ? "<stdin>" : file; }

// Stops just past the limit, which the parser then refuses.
Result<std::string> read_text(const std::string& path) {
  std::FILE* file = path == "-" ? stdin : std::fopen(path.c_str(), "rbe");
  if (file == nullptr) return fail(Error::from_errno(path));
  std::string text;
  std::array<char, 65536> buffer;
  while (text.size() <= kMaxDocumentBytes && std::feof(file) == 0 && std::ferror(file) == 0) {
    text.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), file));
  }
  const int fault = std::ferror(file) != 0 ? errno : 0;
  if (file != stdin) std::fclose(file);
  if (fault != 0) return fail(Error::from_errno(path, fault));
  return text;
}

Result<std::vector<std::string>> files_at(const std::string& path) {
  DIR* directory = path == "-" ? nullptr : opendir(path.c_str());
  if (directory == nullptr) return std::vector{path};
  std::vector<std::string> files;
  while (const dirent* entry = readdir(directory)) {
    const std::string_view name = static_cast<const char*>(entry->d_name);
    const bool is_manifest = name.ends_with(".yaml") || name.ends_with(".yml") || name.ends_with(".json");
    if (is_manifest && !name.starts_with('.') && entry->d_type != DT_DIR) {
      files.push_back(fmt::format("{}{}{}", path, path.ends_with('/') ? "" : "/", name));
    }
  }
  closedir(directory);
  if (files.empty()) return fail(path + ": the directory has no .yaml, .yml or .json file");
  std::ranges::sort(files);
  return files;
}

sched::Verdict<Decoded> decode_with_hint(const YamlDocument& document, Validation validation) {
  sched::Verdict<Decoded> decoded = document.decode(validation);
  if (decoded || validation != Validation::kStrict) return decoded;
  sched::Refusal& fault = decoded.error();
  const sched::Verdict<Decoded> lenient = document.decode(Validation::kWarn);
  const bool can_be_skipped = lenient || lenient.error().field != fault.field;
  // Nothing is appended to a question.
  if (can_be_skipped && !fault.message.ends_with('?'))
    fault.message += "; check its indentation, or skip it with --validate warn";
  return decoded;
}

sched::Verdict<> decode(Manifest& manifest, const sched::NamespaceName& name_space, Validation validation) {
  Decoded decoded = PICKET_TRY(decode_with_hint(manifest.document, validation));
  sched::Metadata& metadata = sched::metadata_of(decoded.object);
  if (!sched::info(sched::kind_of(decoded.object)).namespaced) {
    metadata.name_space = {};
  } else if (metadata.name_space.empty()) {
    metadata.name_space = or_default(name_space);
  } else if (!name_space.empty() && metadata.name_space != name_space) {
    return sched::refuse(
        sched::Reason::kBadRequest,
        fmt::format(R"(the namespace is "{}", but --namespace says "{}")", metadata.name_space, name_space),
        "metadata.namespace");
  }
  // So that what `get -o yaml` printed can be applied again, here or elsewhere.
  manifest.exported_uid = std::exchange(metadata.uid, {});
  metadata.revision = {};
  metadata.created_at = metadata.deletion_deadline = std::nullopt;
  metadata.deletion_grace.reset();

  manifest.object = decoded.object;
  manifest.warnings = std::move(decoded.warnings);
  return sched::normalize(decoded.object);
}

// Names every kind that picket lacks, each where it first appears, so that one try shows all there is to
// port.
Result<> check_kinds(const std::vector<Manifest>& manifests) {
  std::set<std::string> seen;
  std::string fault;
  for (const Manifest& manifest : manifests) {
    const std::optional<std::string> absent =
        describe_absent_kind(manifest.document.text_at("apiVersion"), manifest.document.text_at("kind"));
    if (!absent || !seen.insert(*absent).second) continue;
    if (!fault.empty()) print_error(fault);
    fault = manifest.at("kind", *absent);
  }
  return fault.empty() ? Result<>() : fail(std::move(fault));
}

}  // namespace

std::string Manifest::at(std::string_view field, std::string_view message) const {
  return fmt::format("{}:{}: {}", file, document.line_of(field), message);
}

void Manifest::show(const Warning& warning) const {
  print_error(at(warning.field, "warning: " + warning.message));
}

Result<std::vector<YamlDocument>> read_documents(const std::string& file) {
  auto documents = parse_yaml(PICKET_TRY(read_text(file)));
  if (documents) return std::move(*documents);
  const auto& [line, message] = documents.error();
  return fail(line ? fmt::format("{}:{}: {}", shown_name(file), line, message)
                   : fmt::format("{}: {}", shown_name(file), message));
}

Result<std::vector<Manifest>> load_manifests(const std::vector<std::string>& paths,
                                             const sched::NamespaceName& name_space, Validation validation) {
  std::vector<Manifest> manifests;
  for (const std::string& path : paths) {
    const std::vector<std::string> files = PICKET_TRY(files_at(path));
    for (const std::string& file : files) {
      const std::vector<YamlDocument> documents = PICKET_TRY(read_documents(file));
      for (const YamlDocument& document : documents) manifests.push_back({shown_name(file), document});
    }
  }
  PICKET_TRY(check_kinds(manifests));
  for (Manifest& manifest : manifests) {
    const sched::Verdict<> decoded = decode(manifest, name_space, validation);
    if (decoded) continue;
    // One may be the cause, as `memory: 400m` is of a request above its limit.
    for (const Warning& warning : manifest.warnings) manifest.show(warning);
    return fail(manifest.at(decoded.error().field, decoded.error().message));
  }
  if (manifests.empty()) return fail(shown_name(join(paths, ", ")) + ": there is no object in it");
  return manifests;
}

}  // namespace picket::agent
