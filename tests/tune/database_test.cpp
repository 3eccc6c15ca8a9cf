#include "autosched/tune/database.h"

#include "codegen/llvm/targets.h"
#include "dsl/compile.h"
#include "frontend/check/check.h"
#include "frontend/parse/parse.h"
#include "schedule/print.h"
#include "tests/tune/scratch_folder.h"

namespace weft::test {
namespace {

using autosched::TunedSchedule;
using autosched::TuningDatabase;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

constexpr const char* scale =
    "kernel scale(x: f32[N, D]) -> (y: f32[N, D]) { y[n, d] = x[n, d] * 2 }";
constexpr const char* tuned = "schedule scale {\n  # it was fastest\n  y.vectorize(d, 4)\n}\n";

class Database : public ScratchFolder {
 protected:
  TuningDatabase open(const std::string& text = scale, const char* target = "x86-64-v3") const {
    const frontend::SourceUnit unit = frontend::parse(
        std::make_shared<const ir::SourceFile>(ir::SourceFile{io::digest(text), text}));
    return {folder, unit.kernels[0],
            unit.schedules.empty() ? schedule::Schedule() : unit.schedules[0].schedule,
            codegen::target_named(target), warn};
  }
};

TEST_F(Database, KeepsASchedulesTextAndReasons) {
  open().store({{"N", 1}, {"D", 1000}}, 2, tuned, "");
  const std::vector<TunedSchedule> found = open().find({{"N", 1}, {"D", 1000}}, 2);
  ASSERT_THAT(found, SizeIs(1));
  EXPECT_EQ(schedule::to_string(found[0].schedule, "scale"), tuned);
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Database, FindsByRangesOfSizes) {
  open().store({{"N", 1}, {"D", 1000}}, 2, tuned, "");
  open().store({{"N", 64}, {"D", 1000}}, 2, tuned, "");
  EXPECT_THAT(open().find({{"N", 1}, {"D", 513}}, 2), SizeIs(1));
  EXPECT_THAT(open().find({{"N", 33}, {"D", 1024}}, 2), SizeIs(1));
  EXPECT_THAT(open().find({{"N", 1}, {"D", 512}}, 2), IsEmpty());
  EXPECT_THAT(open().find({{"N", 2}, {"D", 1000}}, 2), IsEmpty());
  EXPECT_THAT(open().find({{"D", 1000}}, 2), SizeIs(2));
}

TEST_F(Database, FindsByThreadsOrElseTakesTheMost) {
  for (const int threads : {1, 16, 4}) {
    open().store({}, threads, tuned, "");
  }
  EXPECT_THAT(open().find({}, 4), ElementsAre(Field(&TunedSchedule::threads, 4)));
  EXPECT_THAT(open().find({}, 2), IsEmpty());
  EXPECT_THAT(open().find({}, std::nullopt), ElementsAre(Field(&TunedSchedule::threads, 16)));
}

TEST_F(Database, KnowsAProgramByItsMeaningAndItsWrittenSchedule) {
  open().store({}, 1, tuned, "");
  EXPECT_THAT(
      open("# remark\nkernel scale(x:f32[N,D],)->(y:f32[N,D]){\n y[n,d]=(x[n,d])*2}").find({}, 1),
      SizeIs(1));
  EXPECT_THAT(
      open("kernel scale(x: f32[N, D]) -> (y: f32[N, D]) { y[n, d] = x[n, d] * 3 }").find({}, 1),
      IsEmpty());
  EXPECT_THAT(open(scale + std::string(" schedule scale { y.strict().auto() }")).find({}, 1),
              IsEmpty());
  EXPECT_THAT(open(scale, "x86-64-v2").find({}, 1), IsEmpty());
  EXPECT_THAT(open(scale, "host").find({}, 1), IsEmpty());
}

TEST_F(Database, SkipsOnlyTheEntriesThatAreDamaged) {
  open().store({{"N", 1}}, 1, tuned, "");
  open().store({{"N", 2}}, 1, "schedule scale { y.", "");
  const auto path = open().store({{"N", 4}}, 1, tuned, "");
  overwrite(*path, contents_of(*path) + "y.unroll(n)");
  EXPECT_THAT(open().find({}, 1), SizeIs(1));
  EXPECT_THAT(warnings, testing::UnorderedElementsAre(HasSubstr("its schedule cannot be read"),
                                                      HasSubstr("its checksum is wrong")));
}

/// If this fails, so would users' databases: the format, or the printed form of a kernel, changed.
TEST_F(Database, OfVersion1StaysUsable) {
  const std::filesystem::path samples = WEFT_SOURCE_DIR "/tests/tune/version1";
  const syntax::Kernel kernel = frontend::parse_file(samples / "linear.weft").kernels.at(0);
  const ir::Target target = codegen::target_named("x86-64-v3");
  const std::vector<TunedSchedule> found = TuningDatabase(samples, kernel, {}, target, warn)
                                               .find({{"M", 100}, {"N", 256}, {"K", 200}}, 1);
  EXPECT_THAT(warnings, IsEmpty());
  ASSERT_THAT(found, SizeIs(1));
  EXPECT_THAT(schedule::to_string(found[0].schedule, "linear"), HasSubstr("vectorize"));
  EXPECT_NO_THROW(driver::compile(frontend::check(kernel), found[0].schedule,
                                  {.target = target, .automatic = false}));
}

}  // namespace
}  // namespace weft::test
