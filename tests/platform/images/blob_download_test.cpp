#include "platform/images/blob_download.h"

#include <gtest/gtest.h>
#include <openssl/sha.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "base/text.h"
#include "platform/images/image_layout.h"
#include "platform/linux/file.h"

namespace picket::platform {
namespace {

ImageDigest sha256_of(const std::string& bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return ImageDigest("sha256:" + to_hex(digest));
}

struct BlobsInMemory final : BlobSource {
  std::map<ImageDigest, std::string> blobs;
  std::size_t breaks_after = SIZE_MAX;

  Result<> read(const BlobRange& range, const Sink& sink) override {
    const std::string bytes =
        blobs.at(range.blob)
            .substr(static_cast<std::size_t>(range.offset.value), static_cast<std::size_t>(range.size.value));
    PICKET_TRY(sink(bytes.substr(0, breaks_after)));
    if (bytes.size() > breaks_after) return fail("the connection broke");
    breaks_after -= bytes.size();
    return {};
  }
};

class BlobDownloadTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(directory_.data()), nullptr);
    const auto descriptor = [&](const std::string& bytes) {
      source_.blobs[sha256_of(bytes)] = bytes;
      total_ += byte_count(bytes.size());
      return fmt::format(R"({{"digest":"{}","size":{}}})", sha256_of(bytes), bytes.size());
    };
    const std::string manifest =
        fmt::format(R"({{"config":{},"layers":[{}]}})", descriptor("{}"), descriptor(layer_));
    descriptor(manifest);
    image_.manifest = sha256_of(manifest);
  }
  void TearDown() override { std::filesystem::remove_all(directory_); }

  [[nodiscard]] BlobDownload new_download() const {
    return {directory_,
            {[](const ImageDigest&, const std::string&) {}, [](ByteCount, ByteCount) { return Result<>(); }}};
  }
  [[nodiscard]] std::string layer_path() const {
    return directory_ + '/' + blob_file_name(sha256_of(layer_));
  }

  std::string directory_ = "/tmp/picket-blobs-XXXXXX";
  const std::string layer_ = std::string(70'000, 'a') + std::string(30'000, 'b');
  BlobsInMemory source_;
  ImageEntry image_;
  ByteCount total_;
};

TEST_F(BlobDownloadTest, GoesOnFromTheLastByteThatArrived) {
  source_.breaks_after = 54'321;
  EXPECT_FALSE(new_download().complete(image_, source_));
  source_.breaks_after = SIZE_MAX;
  BlobDownload second = new_download();
  ASSERT_TRUE(second.complete(image_, source_));
  EXPECT_EQ(second.received(), total_ - ByteCount(54'321));
  EXPECT_EQ(read_file(layer_path()).value(), layer_);
}

TEST_F(BlobDownloadTest, BlamesNoPeerForWhatWasDamagedHere) {
  for (const char* suffix : {".part", ""}) {
    std::ofstream(layer_path() + suffix) << "torn by a power cut";
    ASSERT_TRUE(new_download().complete(image_, source_));
    EXPECT_EQ(read_file(layer_path()).value(), layer_);
  }
}

TEST_F(BlobDownloadTest, KeepsNothingOfABlobThatIsWrongOrShort) {
  for (const std::string& sent : {std::string(layer_.size(), 'a'), layer_.substr(0, 500)}) {
    source_.blobs[sha256_of(layer_)] = sent;
    const Result<> downloaded = new_download().complete(image_, source_);
    ASSERT_FALSE(downloaded);
    EXPECT_EQ(downloaded.error().code, EBADMSG);
    EXPECT_FALSE(exists(layer_path()) || exists(layer_path() + ".part"));
  }
}

TEST(RequestPacer, KeepsALinkBusyAndItsQueueShort) {
  for (const std::int64_t bytes_per_ms : {125, 1'250, 125'000}) {
    RequestPacer pacer;
    Duration sending{0};
    for (int round = 0; round < 40; ++round) {
      sending = Duration(pacer.size().value / bytes_per_ms);
      pacer.note(pacer.size(), Duration(2) + sending);
    }
    EXPECT_GE(sending, Duration(16)) << bytes_per_ms;
    EXPECT_LE(sending, Duration(80)) << bytes_per_ms;
  }
}

}  // namespace
}  // namespace picket::platform
