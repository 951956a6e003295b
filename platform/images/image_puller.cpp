#include "platform/images/image_puller.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/log.h"
#include "base/text.h"
#include "platform/images/digest_lookup.h"
#include "platform/images/image_layout.h"
#include "platform/linux/host.h"
#include "platform/linux/remove_tree.h"

namespace picket::platform {
namespace {

constexpr std::chrono::seconds kStallLimit{60};
// The programs get relative paths, since a colon in the directory's would end it.
constexpr const char* kLayout = "layout:image";

// Files may come and go meanwhile. One with many links is shared among them.
Bytes bytes_under(const std::string& directory) {
  Bytes sum;
  std::error_code fault;
  for (std::filesystem::recursive_directory_iterator each(directory, fault), end; !fault && each != end;
       each.increment(fault)) {
    struct stat status{};
    if (lstat(each->path().c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 0)
      sum.value += status.st_size / static_cast<std::int64_t>(status.st_nlink);
  }
  return sum;
}

// skopeo would try again for half a minute, and says so only in its debug log. For a layer that is worth it.
Result<> check_not_rate_limited(std::string_view log) {
  for (const std::string_view line : split(log, '\n')) {
    if (line.find("oo many requests to ") != line.npos && line.find("/manifests/") != line.npos)
      return fail(kRateLimited);
  }
  return {};
}

Error as_damage(const Error& error) {
  if (error.code != 0 || error.message.find("o space left") != std::string::npos) return error;
  return error.while_doing("it is cut short, corrupt or no image archive");
}

}  // namespace

ImagePuller::ImagePuller(std::string directory, PullProgress& pull_progress, std::function<void()> on_tick)
    : directory_(std::move(directory)), pull_progress_(pull_progress), on_tick_(std::move(on_tick)) {}

ImagePuller::~ImagePuller() {
  if (const Result<> removed = remove_tree(directory_); !removed) log::warning("{}", removed.error().message);
}

Result<std::string> ImagePuller::run(const std::string& activity, ProgressCheck pace, ToolCall call) {
  PICKET_TRY(make_directory(directory_, 0700));
  pull_progress_.set_progress(activity);
  call.directory = directory_;
  call.on_tick = [&, last = Bytes(), advanced_at = boot_time()]() mutable -> Result<> {
    PICKET_TRY(pull_progress_.check_wanted());
    if (deadline_ && boot_time() > *deadline_)
      return fail(Error{"the registry is slow to answer", ETIMEDOUT});
    on_tick_();
    if (filling_) PICKET_TRY(check_image_room(directory_));
    if (pace == ProgressCheck::kUnseen) return {};
    const Bytes now = bytes_under(layout());
    if (std::exchange(last, now) != now) advanced_at = boot_time();
    if (now.value >> 20 > 0)
      pull_progress_.set_progress(fmt::format("{} ({} MiB so far)", activity, now.value >> 20));
    if (pace == ProgressCheck::kMustAdvance && boot_time() - advanced_at > kStallLimit)
      return fail(
          Error{fmt::format("nothing came from the registry for {} s", kStallLimit.count()), ETIMEDOUT});
    return {};
  };
  if (filling_) PICKET_TRY(call.on_tick());  // A quick program sees no tick.
  return run_tool(call);
}

Result<std::string> ImagePuller::ask_registry(const ImageReference& image, const RegistryAccess& access,
                                              std::vector<std::string> words) {
  const std::string side = words.front() == "copy" ? "--src-" : "--";
  const Fd login = PICKET_TRY(memory_file(access.login ? auth_file_of(image.registry, *access.login) : ""));
  if (access.insecure) words.insert(words.begin() + 1, side + "tls-verify=false");
  if (access.login)
    words.insert(words.begin() + 1,
                 side + (access.login == RegistryLogin() ? "no-creds" : "authfile=/dev/stdin"));
  words.insert(words.begin(), {"skopeo", "--debug", "--tmpdir=."});
  // skopeo must not go on to the logins of the agent's user, as for a mirror.
  if (access.login) {
    words.insert(words.begin(), {"env", "-u", "DOCKER_CONFIG", "-u", "XDG_CONFIG_HOME", "-u",
                                 "XDG_RUNTIME_DIR", "-u", "REGISTRY_AUTH_FILE", "HOME=" + directory_});
  }
  return run("pulling " + image.name().text, ProgressCheck::kMustAdvance,
             {.argv = std::move(words), .input = &login, .on_errors = check_not_rate_limited});
}

Result<ImageDigest> ImagePuller::look_up(const ImageReference& image, const RegistryAccess& access,
                                         std::optional<Duration> timeout) {
  if (timeout) deadline_ = boot_time() + *timeout;
  const ImageDigest digest = PICKET_TRY(ask_for_digest(image, access));
  deadline_.reset();
  return image.digest.empty() ? digest : image.digest;
}

Result<ImageDigest> ImagePuller::ask_for_digest(const ImageReference& image, const RegistryAccess& access) {
  const auto run_curl =
      std::bind_front(&ImagePuller::run, this, "pulling " + image.name().text, ProgressCheck::kUnseen);
  if (std::optional<ImageDigest> digest = PICKET_TRY(digest_by_head(image, access, run_curl))) return *digest;
  // Without --raw skopeo lists every tag too, and --no-tags needs version 1.5.1.
  const Fd manifest =
      PICKET_TRY(ask_registry(image, access, {"inspect", "--raw", "docker://" + image.name().text})
                     .and_then(memory_file));
  const std::string digest =
      PICKET_TRY(run("pulling " + image.name().text, ProgressCheck::kUnseen,
                     {.argv = {"skopeo", "manifest-digest", "/dev/stdin"}, .input = &manifest}));
  return parse_digest(trim(digest));
}

Result<UnpackedImage> ImagePuller::pull(const ImageReference& image, const ImageDigest& digest,
                                        const RegistryAccess& access) {
  filling_ = true;
  PICKET_TRY(ask_registry(
      image, access,
      {"copy", "--quiet", "--remove-signatures", fmt::format("docker://{}@{}", image.repository(), digest),
       fmt::format("oci:{}", kLayout)}));
  UnpackedImage unpacked = PICKET_TRY(unpack("unpacking " + image.name().text));
  unpacked.digest = digest;  // The registry's, which the change of format may not have kept.
  return unpacked;
}

// skopeo 1.9 misreads some gzipped archives, so it gets a plain one.
Result<> ImagePuller::take_in(const std::string& file) {
  const Fd source = PICKET_TRY(open_file(file, O_RDONLY | O_NONBLOCK));
  struct stat status{};
  if (fstat(source.get(), &status) < 0 || !S_ISREG(status.st_mode))
    return fail(Error{"it is not a regular file", EINVAL});
  if (status.st_size == 0) return fail(Error{"it is empty", EINVAL});
  PICKET_TRY(make_directory(directory_, 0700));
  const std::string archive = directory_ + "/archive";
  std::array<unsigned char, 2> magic{};
  if (pread(source.get(), magic.data(), magic.size(), 0) < 0) return fail(Error::from_errno(file));
  if (magic[0] != 0x1f || magic[1] != 0x8b) {
    if (symlink(file.c_str(), archive.c_str()) < 0) return fail(Error::from_errno(archive));
    return {};
  }
  const Fd plain = PICKET_TRY(open_file(archive, O_WRONLY | O_CREAT));
  PICKET_TRY(run("decompressing the archive", ProgressCheck::kUnseen, {{"gzip", "-dc"}, {}, &source, &plain})
                 .map_error(as_damage));
  return {};
}

Result<std::vector<ArchivedImage>> ImagePuller::open_archive(const std::string& file) {
  filling_ = true;
  PICKET_TRY(take_in(file));
  const auto tar = [this](std::vector<std::string> argv) {
    return run("reading the archive", ProgressCheck::kUnseen, {std::move(argv)}).map_error(as_damage);
  };
  const std::string listing = PICKET_TRY(tar({"tar", "-tf", "archive"}));
  const auto read_member = [&](const std::string& wanted) -> Result<std::optional<std::string>> {
    for (const std::string_view member : split(listing, '\n')) {
      if (member == wanted || member == "./" + wanted)
        return PICKET_TRY(tar({"tar", "-xOf", "archive", std::string(member)}));
    }
    return std::nullopt;
  };
  const std::optional<std::string> manifest = PICKET_TRY(read_member("manifest.json"));
  const std::optional<std::string> index = PICKET_TRY(read_member("index.json"));
  if (!manifest && !index)
    return fail("it has neither index.json nor manifest.json, so it is cut short or no image archive");
  // Docker 25 and later write both. Only manifest.json has every name, and only index.json the digests.
  transport_ = manifest ? "docker-archive" : "oci-archive";
  return (manifest ? images_in_docker_manifest(*manifest, index) : images_in_oci_index(*index))
      .map_error(as_damage);
}

Result<UnpackedImage> ImagePuller::extract(const ArchivedImage& image) {
  // The layers are compressed only because umoci is told that they are.
  PICKET_TRY(run("copying the image", ProgressCheck::kShown,
                 {{"skopeo", "--tmpdir=.", "copy", "--quiet", "--dest-compress-level=1",
                   fmt::format("{}:archive{}", transport_, image.selector), fmt::format("oci:{}", kLayout)}})
                 .map_error(as_damage));
  return unpack("unpacking the image").map_error(as_damage);
}

Result<UnpackedImage> ImagePuller::unpack_blobs(const std::string& blob_directory,
                                                const ImageDigest& manifest, const std::string& activity) {
  filling_ = true;
  PICKET_TRY(make_directory(directory_, 0700));
  PICKET_TRY(link_layout(layout(), blob_directory, manifest));
  return unpack(activity);
}

std::string ImagePuller::layout() const { return fmt::format("{}/{}", directory_, kLayoutFolder); }

Result<UnpackedImage> ImagePuller::unpack(const std::string& activity) {
  const ImageDigest digest = PICKET_TRY(manifest_in_layout(layout()));
  const std::vector<Blob> blobs =
      PICKET_TRY(read_file(blob_in_layout(layout(), digest)).and_then(blobs_in_manifest));
  const std::string config = blob_in_layout(layout(), blobs.front().digest);
  PICKET_TRY(read_file(config).and_then(decode_image_config));
  const std::string name = fmt::format("image-{}", ++unpacked_);
  const std::string made = fmt::format("{}/{}", directory_, name);
  PICKET_TRY(make_directory(made, 0700));
  PICKET_TRY(run(activity, ProgressCheck::kUnseen,
                 {{"umoci", "raw", "unpack", "--image", kLayout, name + "/rootfs"}}));
  const Bytes size = bytes_under(made);
  if (link(config.c_str(), (made + "/config.json").c_str()) < 0) return fail(Error::from_errno(config));
  // Only the layers as they came can be checked against their digests, so they are what peers are sent.
  if (rename(layout().c_str(), fmt::format("{}/{}", made, kLayoutFolder).c_str()) < 0)
    return fail(Error::from_errno(layout()));
  const Fd handle = PICKET_TRY(open_file(made, O_RDONLY | O_DIRECTORY));
  if (syncfs(handle.get()) < 0) return fail(Error::from_errno("syncing the image"));
  return UnpackedImage{digest, size, made};
}

}  // namespace picket::platform
