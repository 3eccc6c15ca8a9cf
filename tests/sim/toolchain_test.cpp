// The prelude, and what the two compilers report.
#include "codegen/toolchain/toolchain.h"

#include <cstdlib>

#include "ir/diagnostic.h"
#include "tests/sim/simulated.h"

namespace weft::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

std::vector<codegen::Binary> compile(const std::string& kernels, const ir::Gpu& gpu) {
  std::vector<std::string> names;
  const std::string text = expand_kernels(kernels, names);
  return codegen::compile_device_code(text, names, {.gpu = gpu});
}

TEST(Toolchain, ThePreludeHasOnlyWhatIsUsed) {
  EXPECT_THAT(codegen::with_prelude("void mma();"), Not(HasSubstr("namespace")));
  const std::string text = codegen::with_prelude("weft::atomic_max<f32>(p, 1);");
  for (const char* needed : {"using f32", "void atomic_max(", "Word swap_word(", "using Pointer"}) {
    EXPECT_THAT(text, HasSubstr(needed));
  }
  for (const char* unused :
       {"#include", "#pragma once", "atomic_min", "shuffle", "mma", "cp.async"}) {
    EXPECT_THAT(text, Not(HasSubstr(unused)));
  }
}

TEST(Toolchain, SaysWhatTheSimulatorLacks) {
  EXPECT_THAT(
      [] {
        compile(
            "KERNEL deep(weft::Global<i32> x) { i32 own[200000] = {}; own[x[0]] = 1; x[0] = "
            "own[x[1]]; }",
            {true});
      },
      ThrowsMessage<ir::Error>(HasSubstr("local memory")));
  setenv("CXX", "no-such-compiler -O2", 1);
  EXPECT_THAT([] { compile("KERNEL idle() {}", {true}); },
              ThrowsMessage<ir::Error>(HasSubstr("needs a C++ compiler, but `no-such-compiler`")));
  unsetenv("CXX");
}

TEST(Toolchain, ReportsSpillsAndUnknownArchitectures) {
  if (!codegen::has_nvrtc()) {
    EXPECT_THAT([] { compile("KERNEL idle() {}", {}); },
                ThrowsMessage<ir::Error>(HasSubstr("install the CUDA Toolkit")));
    GTEST_SKIP() << "NVRTC is missing, so nothing was compiled for a GPU";
  }
  const auto binaries = compile(R"(
    extern "C" __global__ void __launch_bounds__(1024) crowded(weft::Global<f32> x) {
      f32 kept[100];
      #pragma unroll
      for (int i = 0; i < 100; ++i) kept[i] = x[i * 1024 + threadIdx.x];
      __syncthreads();
      #pragma unroll
      for (int i = 0; i < 100; ++i) x[i * 1024 + (threadIdx.x ^ 1)] = kept[i];
    })",
                                {.architectures = {90}});
  const codegen::KernelResources& kernel = binaries.at(0).kernels.at(0);
  EXPECT_EQ(kernel.name, "crowded");
  EXPECT_LE(kernel.registers, 64);
  EXPECT_GT(kernel.spilled_bytes, 0);
  EXPECT_THAT([] { compile("KERNEL idle() {}", {.architectures = {83}}); },
              ThrowsMessage<ir::Error>(HasSubstr("cannot compile for sm_83")));
}

}  // namespace
}  // namespace weft::test
