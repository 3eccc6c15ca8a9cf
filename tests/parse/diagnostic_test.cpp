#include "ir/diagnostic.h"

#include <gmock/gmock.h>

namespace weft::ir {
namespace {

using testing::HasSubstr;

std::string render(const std::string& text, int line, int column, const std::string& name = "f") {
  return render_error({std::make_shared<const SourceFile>(SourceFile{name, text}), line, column},
                      "cause");
}

TEST(Diagnostic, ShowsPlaceLineCaretAndRemedy) {
  const auto file = std::make_shared<const SourceFile>(SourceFile{"f", "a\r\ny = x\r\n"});
  EXPECT_EQ(render_error({file, 2, 5}, "cause", "remedy"),
            "f:2:5: error: cause\n"
            "    2 | y = x\n"
            "      |     ^\n"
            "help: remedy");
  EXPECT_EQ(render_error({}, "cause"), "error: cause");
}

TEST(Diagnostic, KeepsTheCaretUnderItsCharacter) {
  EXPECT_THAT(render("\tx", 1, 2), HasSubstr("|     x\n      |     ^"));
  EXPECT_THAT(render("é行x", 1, 6), HasSubstr("| é行x\n      |    ^"));
  EXPECT_THAT(render("\xef\xbb\xbfxy", 1, 2), HasSubstr("| xy\n      |  ^"));
  EXPECT_THAT(render("\x1b\xffx", 1, 3), HasSubstr("| \\x1b\\xffx\n      |         ^"));
  EXPECT_THAT(render("xy", 1, 99), HasSubstr("| xy\n      |   ^"));
}

TEST(Diagnostic, ShowsOnlyAWindowOfALongLine) {
  const std::string side(100000, 'a');
  EXPECT_THAT(render(side + "X" + side, 1, 100001),
              testing::EndsWith("| ..." + std::string(60, 'a') + "X" + std::string(59, 'a') +
                                "...\n      | " + std::string(63, ' ') + "^"));
}

TEST(Diagnostic, ReadsACppSourceFromDiskIfItIsThere) {
  EXPECT_THAT(render("", 1, 1, WEFT_SOURCE_DIR "/tests/parse/diagnostic_test.cpp"),
              HasSubstr("1 | #include \"ir/diagnostic.h\""));
  EXPECT_EQ(render("", 3, 1, "no such file"), "no such file:3:1: error: cause");
  EXPECT_EQ(render("one line", 3, 1), "f:3:1: error: cause");
}

}  // namespace
}  // namespace weft::ir
