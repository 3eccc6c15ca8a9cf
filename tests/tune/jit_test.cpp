// `Kernel::jit` and the user's tuning database.
#include <weft/weft.h>

#include <cstdlib>

#include "codegen/llvm/targets.h"
#include "dsl/tuned.h"
#include "frontend/parse/parse.h"
#include "runtime/team.h"
#include "tests/tune/scratch_folder.h"

namespace weft::test {
namespace {

class TunedJit : public ScratchFolder {
 protected:
  void SetUp() override {
    ScratchFolder::SetUp();
    setenv("WEFT_TUNING", folder.c_str(), 1);
  }
  void TearDown() override {
    setenv("WEFT_TUNING", "off", 1);
    ScratchFolder::TearDown();
  }

  /// Through the kernel's text, as `weft schedule --tune` does.
  void store(int64_t size, const std::string& chains) {
    const frontend::SourceUnit unit =
        frontend::parse(std::make_shared<ir::SourceFile>(ir::SourceFile{"text", kernel.text()}));
    autosched::TuningDatabase(folder, unit.kernels.front(), {}, codegen::target_named("host"), warn)
        .store({{"N", size}}, runtime::available_threads(), "schedule total {" + chains + "}", "");
  }

  /// Added in order, each 1 is lost beside the first term. So the sum tells which schedule ran.
  float total(int64_t size) const {
    Buffer<float> x({size});
    Buffer<float> y(std::vector<int64_t>{1});
    std::ranges::fill(x, 1.0F);
    x(0) = 0x1p24F;
    kernel.jit()(x, y);
    return y(0) - x(0);
  }

  const Kernel kernel =
      Kernel::parse("kernel total(x: f32[N]) -> (y: f32[1]) { y[i] = sum[k](x[k]) }");
};

TEST_F(TunedJit, UsesAnEntryForItsRangeOfSizesAlone) {
  EXPECT_GT(total(1000), 0);
  store(1000, "y.strict()");
  EXPECT_EQ(total(1000), 0);
  EXPECT_GT(total(2000), 0);
  setenv("WEFT_TUNING", "off", 1);
  EXPECT_GT(total(1000), 0);
}

}  // namespace
}  // namespace weft::test
