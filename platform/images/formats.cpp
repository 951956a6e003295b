#include "platform/images/formats.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cerrno>
#include <map>

#include "base/text.h"
#include "platform/images/reference.h"

namespace picket::platform {
namespace {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

constexpr int kCatalogVersion = 1;
constexpr std::size_t kArchitectureMax = 32;

// The library reports a wrong type by exception.
template <class Read>
auto decode_json(std::string_view what, std::string_view text, Read read) -> decltype(read(Json())) {
  try {
    return read(Json::parse(text));
  } catch (const Json::exception& fault) {
    return fail(fmt::format("{} is malformed: {}", what, fault.what()));
  }
}

// Docker writes null for what is not set.
template <class T>
T member(const Json& object, const char* key) {
  return object.contains(key) && !object.at(key).is_null() ? object.at(key).get<T>() : T();
}

ImageDigest digest_of_descriptor(const Json& descriptor) {
  return parse_digest(member<std::string>(descriptor, "digest")).value_or(ImageDigest());
}

// Docker's manifest.json has short names, and its index.json whole ones.
bool is_descriptor_of(const Json& descriptor, const ArchivedImage& image) {
  if (!descriptor.contains("annotations")) return false;
  const auto whole = member<std::string>(descriptor.at("annotations"), "io.containerd.image.name");
  return std::ranges::any_of(image.names, [&](const std::string& name) {
    return ImageReference::parse(name).map(&ImageReference::name) == ImageName(whole);
  });
}

}  // namespace

Result<std::vector<ImageEntry>> decode_catalog(std::string_view text) {
  return decode_json("it", text, [](const Json& json) -> Result<std::vector<ImageEntry>> {
    if (member<int>(json, "version") != kCatalogVersion) return fail("a newer picket wrote it");
    std::vector<ImageEntry> entries;
    for (const Json& each : json.at("images")) {
      ImageEntry entry{ImageName(member<std::string>(each, "name")),
                       PICKET_TRY(parse_digest(member<std::string>(each, "digest"))),
                       Bytes(member<std::int64_t>(each, "size")), member<bool>(each, "imported")};
      for (const std::string& owner : member<Words>(each, "onlyFor")) entry.only_for.emplace(owner);
      entry.index_digest = ImageDigest(member<std::string>(each, "indexDigest"));
      entry.named_at = WallTime(Duration(member<std::int64_t>(each, "namedAt")));
      entries.push_back(std::move(entry));
    }
    return entries;
  });
}

std::string encode_catalog(const std::vector<ImageEntry>& entries) {
  Json images = Json::array();
  for (const ImageEntry& entry : entries) {
    Json owners = Json::array();
    for (const ImageOwner& owner : entry.only_for) owners.push_back(owner.text);
    images.push_back({{"name", entry.name.text},
                      {"digest", entry.digest.text},
                      {"size", entry.size.value},
                      {"imported", entry.imported},
                      {"onlyFor", owners},
                      {"indexDigest", entry.index_digest.text},
                      {"namedAt", entry.named_at.time_since_epoch().count()}});
  }
  return Json{{"version", kCatalogVersion}, {"images", images}}.dump(1) + '\n';
}

Result<ImageConfig> decode_image_config(std::string_view text) {
  return decode_json("the image's configuration", text, [](const Json& json) -> Result<ImageConfig> {
    if (!json.contains("config")) return ImageConfig();
    const Json& config = json.at("config");
    Words volumes;
    for (const auto& [path, nothing] : member<std::map<std::string, Json>>(config, "Volumes"))
      volumes.push_back(path);
    return ImageConfig{.entrypoint = member<Words>(config, "Entrypoint"),
                       .command = member<Words>(config, "Cmd"),
                       .env = member<Words>(config, "Env"),
                       .user = member<std::string>(config, "User"),
                       .working_dir = member<std::string>(config, "WorkingDir"),
                       .stop_signal = member<std::string>(config, "StopSignal"),
                       .volumes = std::move(volumes)};
  });
}

Result<Architecture> architecture_in(std::string_view config) {
  return decode_json("the image's configuration", config, [](const Json& json) -> Result<Architecture> {
    const auto name = member<std::string>(json, "architecture");
    // Some builders write what `uname -m` prints.
    if (name == "x86_64") return Architecture("amd64");
    return Architecture(name == "aarch64" ? "arm64" : name.substr(0, kArchitectureMax));
  });
}

Result<std::vector<Blob>> blobs_in_manifest(std::string_view manifest) {
  return decode_json("the image's manifest", manifest, [](const Json& json) -> Result<std::vector<Blob>> {
    auto descriptors = member<std::vector<Json>>(json, "layers");
    descriptors.insert(descriptors.begin(), json.at("config"));
    std::vector<Blob> blobs;
    blobs.reserve(descriptors.size());
    for (const Json& each : descriptors) {
      const ImageDigest digest = PICKET_TRY(parse_digest(member<std::string>(each, "digest")));
      blobs.push_back({digest, ByteCount(member<std::int64_t>(each, "size"))});
    }
    return blobs;
  });
}

std::string encode_oci_index(const Blob& manifest) {
  const Json descriptor{{"mediaType", "application/vnd.oci.image.manifest.v1+json"},
                        {"digest", manifest.digest.text},
                        {"size", manifest.size.value},
                        {"annotations", {{"org.opencontainers.image.ref.name", "image"}}}};
  return Json{{"schemaVersion", 2}, {"manifests", Json::array({descriptor})}}.dump();
}

Result<std::vector<ArchivedImage>> images_in_docker_manifest(std::string_view text,
                                                             const std::optional<std::string>& index) {
  return decode_json("its manifest.json", text, [&](const Json& json) -> Result<std::vector<ArchivedImage>> {
    std::vector<ArchivedImage> images;
    images.reserve(json.size());
    for (const Json& each : json)
      images.push_back({fmt::format(":@{}", images.size()), member<Words>(each, "RepoTags")});
    const Json descriptors = index ? Json::parse(*index).at("manifests") : Json::array();
    for (ArchivedImage& image : images) {
      for (const Json& each : descriptors) {
        if ((images.size() == 1 && descriptors.size() == 1) || is_descriptor_of(each, image))
          image.digest = digest_of_descriptor(each);
      }
    }
    return images;
  });
}

Result<std::vector<ArchivedImage>> images_in_oci_index(std::string_view text) {
  return decode_json("its index.json", text, [](const Json& json) -> Result<std::vector<ArchivedImage>> {
    std::vector<ArchivedImage> images;
    std::map<std::string, std::string> digests;  // By label, which is all that skopeo can choose by.
    for (const Json& each : json.at("manifests")) {
      ArchivedImage& image = images.emplace_back();
      image.digest = digest_of_descriptor(each);
      if (!each.contains("annotations")) continue;
      const auto label = member<std::string>(each.at("annotations"), "org.opencontainers.image.ref.name");
      const auto whole = member<std::string>(each.at("annotations"), "io.containerd.image.name");
      const auto digest = member<std::string>(each, "digest");
      if (digests.try_emplace(label, digest).first->second != digest) {
        return fail(Error{fmt::format("it labels different images \"{}\"; save each to an archive of its own",
                                      printable(label)),
                          EINVAL});
      }
      if (json.at("manifests").size() > 1) image.selector = ':' + label;
      // A label such as "latest" is only a tag.
      if (!whole.empty() || label.find_first_of(":/") != label.npos)
        image.names = {whole.empty() ? label : whole};
    }
    return images;
  });
}

}  // namespace picket::platform
