// Written GPU schedules: each gives the interpreter's values in the simulator, with the
// instructions and the barriers that it should have.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <array>
#include <ostream>
#include <string>
#include <vector>

#include "tests/fuzz/compare.h"

namespace weft::fuzz {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

struct Example {
  const char* name;
  const char* kernel;
  const char* schedule;
  std::vector<const char*> sizes;
  int block_barriers;
  std::vector<const char*> has;
  std::vector<const char*> lacks;

  friend std::ostream& operator<<(std::ostream& out, const Example& example) {
    return out << example.name;
  }
};

Trial trial_of(const std::string& kernel, const std::string& schedule,
               const std::vector<const char*>& sizes = {}) {
  std::string text = fmt::format("kernel k{}\nschedule k {{ {} }}\n# target cuda-sim\n# no-auto\n",
                                 kernel, schedule);
  for (const char* one : sizes) {
    text += fmt::format("# case 7 {}\n", one);
  }
  return parse_trial(text);
}

std::string source_of(const Trial& trial) {
  return driver::compile(program_of(trial), trial.schedule, options_of(trial))
      .kernel.device->source;
}

int count_of(const std::string& text, const std::string& part) {
  int count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) {
    ++count;
  }
  return count;
}

constexpr const char* centred =
    "(x: i32[N, D]) -> (y: i32[N, D]) { s[n] = sum[k](x[n, k])  y[n, d] = x[n, d] - s[n] }";
constexpr const char* column_sums = "(x: i32[N, D]) -> (y: i32[D]) { y[d] = sum[n](x[n, d]) }";
constexpr const char* product =
    "(a: i32[M, K], b: i32[K, N]) -> (c: i32[M, N]) { c[i, j] = sum[k](a[i, k] * b[k, j]) }";
constexpr const char* byte_product =
    "(a: u8[M, K], b: i8[N, K]) -> (c: i32[M, N]) { c[i, j] = sum[k](i32(a[i, k]) * i32(b[j, k])) "
    "}";
constexpr const char* half_product =
    "(a: bf16[M, K], b: bf16[K, N]) -> (c: f32[M, N]) { c[i, j] = sum[k](f32(a[i, k]) * f32(b[k, "
    "j])) }";
constexpr const char* counts = "(x: u8[N]) -> (y: i32[256]) { y[b] = 0  y[x[k]] += 1 }";

std::vector<Example> reductions() {
  return {
      {"AWarpHoldsARowInRegisters",
       centred,
       "specialize(D <= 256) {"
       "y.split(n, n, r, 2).gpu_blocks(n).gpu_threads(r).vectorize(d, 4).gpu_lanes(d, "
       "32).unroll(d).cache(x, row)"
       " s.compute_at(y, r).vectorize(k, 4).gpu_lanes(k, 32).unroll(k).cache(x, row)"
       " row.compute_at(y, r).store_in(registers).vectorize(i1, 4).gpu_lanes(i1, 32).unroll(i1) }",
       {"N=5 D=256", "N=2 D=131"},
       0,
       {"i32 row[8];", "shuffle_xor", "load_vector<4>"},
       {"Shared", "__syncwarp"}},
      {"PartsOfAWarpWaitOnlyForThemselves",
       "(x: i32[N, 24]) -> (y: i32[N, 24]) { t[n, d] = x[n, d] * 3  y[n, d] = t[n, 23 - d] + t[n, "
       "d] }",
       "y.split(n, n, r, 6).gpu_blocks(n).gpu_threads(r).gpu_lanes(d, 8)  t.compute_at(y, "
       "r).gpu_lanes(d, 4)",
       {"N=13"},
       1,
       {"__syncwarp(weft::group_mask<8>())"},
       {}},
      {"ABlockSharesAReduction",
       centred,
       "y.gpu_blocks(n).gpu_threads(d, 128)  s.compute_at(y, n).gpu_threads(k, 96)",
       {"N=3 D=300", "N=2 D=1"},
       2,
       {"shuffle_xor", "s_parts"},
       {"atomic"}},
      {"ThreadsOfAnOddCountShareAnArgmax",
       "(x: i8[N, D]) -> (y: i64[N]) { y[n] = argmax[k](x[n, k]) }",
       "y.gpu_blocks(n).vectorize(k, 2).gpu_threads(k, 21)",
       {"N=3 D=500", "N=2 D=0"},
       2,
       {"y_parts"},
       {"shuffle"}},
      {"ColumnsAreSummedAcrossWarps",
       column_sums,
       "y.gpu_threads(d, 16).gpu_threads(n, 6).reorder(d, n, n_thread, d_thread).gpu_blocks(d)",
       {"N=41 D=37"},
       2,
       {"shuffle_xor"},
       {"atomic"}},
  };
}

std::vector<Example> products() {
  return {
      {"TilesAreFetchedAhead",
       product,
       "c.tile(i, j, io, jo, i, j, 16, 16).split(k, ko, k, 8).split(i, ti, i, 2).vectorize(j, 4)"
       ".reorder(io, jo, ko, ti, j, k, i, j_lane).gpu_blocks(io, "
       "jo).gpu_threads(ti).gpu_threads(j).unroll(i).cache(b, tile)"
       " tile.compute_at(c, ko).store_in(shared).double_buffer().vectorize(i1, "
       "4).gpu_threads(i0).gpu_threads(i1)",
       {"M=32 K=24 N=16", "M=19 K=27 N=21", "M=3 K=0 N=2"},
       2,
       {"copy_async<4>", "wait_for_copies", "i32 c_tile[8];"},
       {}},
      {"TensorCoresReadTransposedTiles",
       half_product,
       "c.tile(i, j, io, jo, i, j, 16, 16).split(j, jj, j, 8).split(k, ko, k, 16).reorder(io, jo, "
       "ko, jj, i, j, k)"
       ".gpu_blocks(io, jo).unroll(jj).tensorize(i, j, k).cache(a, at).cache(b, bt)"
       " at.compute_at(c, ko).store_in(shared).vectorize(i1, 8).gpu_threads(i0).gpu_threads(i1)"
       " bt.compute_at(c, ko).store_in(shared).vectorize(i1, 8).gpu_threads(i0).gpu_threads(i1)",
       {"M=32 K=32 N=16", "M=19 K=37 N=21"},
       5,  // The loop has a copy for edges.
       {"weft::mma", "load_matrices<4, false>", "load_matrices<2, true>"},
       {}},
      {"TensorCoresReadBytesFromGlobalMemory",
       byte_product,
       "c.tile(i, j, io, jo, i, j, 16, 8).split(k, ko, k, 32).reorder(io, jo, ko, i, j, "
       "k).gpu_blocks(io).gpu_threads(jo, 2).tensorize(i, j, k)",
       {"M=16 K=64 N=16", "M=19 K=37 N=21"},
       0,
       {"weft::mma", "load_vector<4>"},
       {"load_matrices"}},
  };
}

std::vector<Example> others() {
  return {
      {"AScatterIsAtomic",
       counts,
       "y.parallel(b)  y.update(0).gpu_threads(k, 64).gpu_blocks(k).atomic()",
       {"N=300"},
       0,
       {"atomic_add<i32>"},
       {}},
      {"ABlockStepsThroughARecurrence",
       "(x: i32[B, 40], T: i64) -> (y: i32[B, 40]) { let u: i32[B, T + 1, 40]"
       " u[b, t, i] = if t == 0 then x[b, i] else u[b, t - 1, i] + u[b, t - 1, 39 - i] * 2  y[b, "
       "i] = u[b, T, i] }",
       "u.gpu_blocks(b).gpu_threads(i)  y.parallel(b).parallel(i)",
       {"B=3 T=5"},
       1,
       {},
       {}},
      {"AThreadGetsScratchOfAnySize",
       centred,
       "y.parallel(n).cache(x, row)  row.compute_at(y, n)  s.parallel(n)",
       {"N=200 D=9"},
       0,
       {"block_number"},
       {}},
      {"NamesOfCudaStayOutOfTheWay",
       "(threadIdx: f32[EOF], expf: f32, weft: i32[EOF]) -> (thread: f32[EOF]) {"
       " thread[float] = max(threadIdx[float], expf) + f32(weft[float] % 4) }",
       "thread.parallel(float)",
       {"EOF=5"},
       0,
       {"threadIdx_", "EOF_"},
       {}},
  };
}

class GpuSchedules : public testing::TestWithParam<Example> {};

TEST_P(GpuSchedules, DoWhatTheySay) {
  const Example& example = GetParam();
  const Trial trial = trial_of(example.kernel, example.schedule, example.sizes);
  const std::string source = source_of(trial);
  EXPECT_EQ(count_of(source, "__syncthreads"), example.block_barriers) << source;
  for (const char* part : example.has) {
    EXPECT_THAT(source, HasSubstr(part));
  }
  for (const char* part : example.lacks) {
    EXPECT_THAT(source, Not(HasSubstr(part)));
  }
  try {
    EXPECT_EQ(compare(trial).computed, std::ssize(trial.cases));
  } catch (const Failure& failure) {
    FAIL() << failure.symptom() << ": " << failure.what();
  }
}

INSTANTIATE_TEST_SUITE_P(Reductions, GpuSchedules, testing::ValuesIn(reductions()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Products, GpuSchedules, testing::ValuesIn(products()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Others, GpuSchedules, testing::ValuesIn(others()),
                         testing::PrintToStringParamName());

struct Refusal {
  const char* kernel;
  const char* schedule;
  const char* reason;
  const char* remedy;
};

constexpr const char* copy4 =
    "(x: i32[N, N, N, N]) -> (y: i32[N, N, N, N]) { y[a, b, c, d] = x[a, b, c, d] }";
constexpr const char* mirrored =
    "(x: i32[N, 64]) -> (y: i32[N, 64]) { t[n, d] = x[n, d] * 3  y[n, d] = t[n, 63 - d] }";
constexpr const char* triangle =
    "(a: f16[N, N]) -> (c: f16[N, N]) { c[i, j] = sum[k in 0..i](a[i, k] * a[k, j]) }";
#define TILES "c.tile(i, j, io, jo, i, j, 16, 8).split(k, ko, k, 16).reorder(io, jo, ko, i, j, k)"

constexpr auto refusals = std::to_array<Refusal>({
    {centred, "y.gpu_threads(d)", "its extent has no constant bound", "`gpu_threads(d, 8)`"},
    {centred, "y.gpu_threads(d, 64).gpu_threads(n, 32)", "would need 2048", "smaller counts"},
    {centred, "y.gpu_lanes(d, 24)", "a split by 1, 2, 4, 8, 16 or 32", "or use `gpu_threads`"},
    {centred, "y.gpu_threads(n, 4).gpu_blocks(d)", "which is spread over threads",
     "`reorder` the loops as blocks"},
    {centred, "y.parallel(n).gpu_threads(d, 32)", "`n` is `parallel`", "`gpu_blocks(n)`"},
    {centred, "y.gpu_threads(n, 4)  s.compute_at(y, n_thread).gpu_threads(k, 8)",
     "it is inside `n_thread`", "`gpu_lanes`"},
    {centred, "y.gpu_threads(d, 8).split(d_thread, a, b, 2)", "already spread over a GPU",
     "earlier in the chain"},
    {centred, "y.gpu_blocks(n, d)  s.compute_at(y, n)", "between the block loops",
     "innermost block loop"},
    {centred, "s.gpu_blocks(k)", "would write the same element", "`atomic()`"},
    {centred, "s.gpu_blocks(n, k).atomic()", "wait for the totals", "outside `n`"},
    {centred, "y.store_in(shared)", "cannot be chosen", "made by `cache`"},
    {centred, "s.store_in(texture)", "not a kind of memory", "`registers`"},
    {centred, "y.gpu_blocks(n)  s.store_in(shared).gpu_blocks(n)", "outlives a kernel",
     "inside the block loops"},
    {centred, "y.gpu_blocks(n).cache(x, row)  row.compute_at(y, n).store_in(shared)",
     "no constant bound", "`specialize("},
    {centred,
     "y.split(d, d, e, 30000).gpu_blocks(n, d).cache(x, row)  row.compute_at(y, "
     "d).store_in(shared)",
     "would need 120", "smaller tiles"},
    {centred, "y.gpu_blocks(n)  s.compute_at(y, n).double_buffer()", "cannot double the buffer",
     "`store_in(shared)`"},
    {centred, "y.gpu_blocks(n)  s.gpu_blocks(n).gpu_threads(k, 8).strict().cache(y, c)",
     "`s` does not read it", "name a stored tensor"},
    {centred, "y.cache(x, s)", "already a tensor named `s`", "another name"},
    {mirrored,
     "y.gpu_blocks(n).gpu_threads(d)  t.compute_at(y, n).gpu_threads(d).store_in(registers)",
     "that another wrote", "`store_in(shared)`"},
    {copy4, "y.gpu_blocks(a, b, c).gpu_blocks(d)", "three dimensions", "`fuse`"},
    {copy4, "y.gpu_blocks(a, c)", "`b` stands between", "adjacent"},
    {column_sums, "y.gpu_threads(d, 2).gpu_threads(n, 64).gpu_blocks(d)", "groups of 64 threads",
     "only a block or a warp"},
    {counts, "y.update(0).gpu_threads(k, 64)", "would write the same element", "`atomic()`"},
    {counts, "y.update(0).cache(y, c)", "cannot cache `y`", ""},
    {product, TILES ".tensorize(i, j, k)", "no sum that is left for a tensor core", "`f16`"},
    {byte_product, TILES ".tensorize(i, j, k)", "a split by 32", "`split("},
    {half_product, TILES ".tensorize(i, k, j)", "`k` is a reduction loop", "name the rows"},
    {half_product, TILES ".reorder(k, ko).tensorize(i, j, k)", "not the three innermost",
     "`reorder`"},
    {half_product, TILES ".tensorize(i, j, k).reorder(k, ko)", "a later directive changes",
     "leave those three"},
    {half_product, TILES ".tensorize(i, j, k).pack(a, ko)", "does not go with `pack`", "`cache`"},
    {triangle, TILES ".tensorize(i, j, k)", "do not all have the same terms", "into one factor"},
});

TEST(GpuRefusals, GiveThePlaceTheReasonAndARemedy) {
  for (const Refusal& one : refusals) {
    std::string message;
    try {
      source_of(trial_of(one.kernel, one.schedule));
    } catch (const ir::Error& error) {
      message = error.what();
    }
    EXPECT_THAT(message, AllOf(HasSubstr(".weft:"), HasSubstr(one.reason), HasSubstr(one.remedy)))
        << one.schedule;
  }
}

TEST(GpuRefusals, ACpuTakesNoGpuDirective) {
  Trial trial = trial_of(centred, "y.gpu_blocks(n)");
  trial.target = "host";
  EXPECT_THAT([&] { source_of(trial); },
              testing::ThrowsMessage<ir::Error>(HasSubstr("this directive is for a GPU")));
}

}  // namespace
}  // namespace weft::fuzz
