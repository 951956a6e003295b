#include "platform/images/image_choice.h"

#include <gtest/gtest.h>

namespace picket::platform {
namespace {

class ImageChoiceTest : public testing::Test {
 protected:
  static ImageDigest digest(char digit) { return ImageDigest("sha256:" + std::string(64, digit)); }
  static WallTime at(int milliseconds) { return WallTime(Duration(milliseconds)); }

  [[nodiscard]] ImageEntry imported(char digit, int named_at, const char* architecture = "arm64") const {
    return {.name = image_.name(),
            .digest = digest(digit),
            .imported = true,
            .named_at = at(named_at),
            .architecture = Architecture(architecture),
            .manifest = digest(digit)};
  }
  static std::vector<PeerImage> on_peers(const std::vector<ImageEntry>& entries) {
    std::vector<PeerImage> peers;
    peers.reserve(entries.size());
    for (const ImageEntry& entry : entries) peers.push_back({PeerName("peer"), entry});
    return peers;
  }
  [[nodiscard]] std::optional<ImageEntry> newer(const std::vector<ImageEntry>& own,
                                                const std::vector<ImageEntry>& others) const {
    return choice_.newer_on_peers(own, on_peers(others), others.front().imported);
  }

  const ImageReference image_ = ImageReference::parse("app:1").value();
  const Architecture architecture_{"arm64"};
  const ImageOwner owner_{"lab"};
  const ImageChoice choice_{image_, architecture_, owner_};
};

TEST_F(ImageChoiceTest, TheLatestImportWinsAndATieEndsAlikeOnBothNodes) {
  EXPECT_EQ(newer({imported('a', 2)}, {imported('b', 3), imported('c', 1)}), imported('b', 3));
  EXPECT_EQ(newer({imported('a', 4)}, {imported('b', 3)}), std::nullopt);
  EXPECT_EQ(newer({imported('a', 3)}, {imported('b', 3)}), imported('b', 3));
  EXPECT_EQ(newer({imported('b', 3)}, {imported('a', 3)}), std::nullopt);
}

TEST_F(ImageChoiceTest, AnImportIsLaterThanWhatItReplacesThoughTheClockIsBehind) {
  const std::vector<PeerImage> peers = on_peers({imported('a', 9'000)});
  EXPECT_EQ(naming_time(imported('b', 0), {}, peers, at(5)), at(9'001));
  EXPECT_EQ(naming_time(imported('b', 0), {}, peers, at(9'500)), at(9'500));
  EXPECT_EQ(naming_time(imported('a', 0), {}, peers, at(9'500)), at(9'000));
  EXPECT_EQ(naming_time(imported('a', 0), {imported('b', 9'100)}, peers, at(5)), at(9'101));
}

TEST_F(ImageChoiceTest, OnlyTheNodesOwnArchitectureComesFromAPeer) {
  EXPECT_EQ(newer({}, {imported('a', 1, "arm"), imported('b', 2, "amd64")}), std::nullopt);
  EXPECT_EQ(newer({imported('a', 9, "arm")}, {imported('b', 1)}), imported('b', 1));
  // A multi-platform image has one digest on every architecture.
  EXPECT_TRUE(choice_.holders_of(digest('a'), on_peers({imported('a', 1, "arm")})).empty());
  EXPECT_EQ(choice_.among_own({imported('a', 3, "amd64"), imported('b', 2, "arm"), imported('c', 1)}),
            (std::vector{imported('c', 1), imported('b', 2, "arm")}));
}

TEST_F(ImageChoiceTest, APeersImageCountsOnlyWithRightsLayersAndTheSameName) {
  ImageEntry pulled = imported('a', 1);
  pulled.imported = false;
  pulled.only_for = {ImageOwner("other")};
  EXPECT_EQ(newer({}, {pulled}), std::nullopt);
  pulled.only_for.insert(owner_);
  EXPECT_EQ(newer({}, {pulled}), pulled);

  ImageEntry without_layers = pulled;
  without_layers.manifest = {};
  ImageEntry renamed = pulled;
  renamed.name = ImageName("example.test/app:1");
  EXPECT_EQ(newer({}, {without_layers, renamed}), std::nullopt);
  EXPECT_EQ(choice_.holders_of(digest('a'), on_peers({without_layers, renamed, pulled})).size(), 1U);
}

}  // namespace
}  // namespace picket::platform
