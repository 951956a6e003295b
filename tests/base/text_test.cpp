#include "base/text.h"

#include <gtest/gtest.h>

namespace picket {
namespace {

TEST(Printable, SpellsOutWhatWouldSteerATerminal) {
  EXPECT_EQ(printable("a\x1b[2J\nb\x7f"), "a\\x1b[2J\\x0ab\\x7f");
  EXPECT_EQ(printable("\xc2\x9b"), "\\u009b");
  EXPECT_EQ(printable("\u2028\u202e\u202c"), "\\u2028\\u202e\\u202c");
}

TEST(Printable, SpellsOutWhatIsNotUtf8) {
  EXPECT_EQ(printable("\x9b[2J"), "\\x9b[2J");
  EXPECT_EQ(printable("\xc0\x9b"), "\\xc0\\x9b");  // An overlong ESC.
  EXPECT_EQ(printable("\xe2\x82\n"), "\\xe2\\x82\\x0a");
  EXPECT_EQ(printable("\xed\xa0\x80\xf0"), "\\xed\\xa0\\x80\\xf0");
}

TEST(Printable, LeavesOtherTextAlone) { EXPECT_EQ(printable("größe µ 日本"), "größe µ 日本"); }

TEST(Split, KeepsEmptyParts) {
  EXPECT_EQ(split("a,,b,", ','), (std::vector<std::string_view>{"a", "", "b", ""}));
  EXPECT_TRUE(split("", ',').empty());
}

TEST(ParseInteger, TakesTheWholeTextOrNothing) {
  EXPECT_EQ(parse_integer<int>("-12"), -12);
  EXPECT_EQ(parse_integer<int>("12s"), std::nullopt);
  EXPECT_EQ(parse_integer<int>(""), std::nullopt);
  EXPECT_EQ(parse_integer<int>("99999999999"), std::nullopt);
}

}  // namespace
}  // namespace picket
