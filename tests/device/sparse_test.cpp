// Sparse kernels on the simulator, against the same kernels on the CPU with plain loops.
#include <fmt/core.h>

#include <cstring>
#include <list>
#include <random>

#include "codegen/toolchain/toolchain.h"
#include "dsl/device_arguments.h"
#include "dsl/device_code.h"
#include "ir/interpreter/host_types.h"
#include "runtime/gpu/sparse/list.h"
#include "runtime/io/sparse_array.h"
#include "tests/device/kernels.h"

namespace weft::test {
namespace {

using testing::HasSubstr;

/// Every dimension has `extent`, of which the entries use `used` coordinates. Values are small
/// integers, so sums are exact in any order, unless they are `rough`.
struct Data {
  int64_t extent = 70;
  int64_t entries = 900;
  int64_t used = extent;
  bool is_rough = false;
};

io::Entries random_entries(int rank, const Data& data, std::mt19937& random) {
  io::Entries entries{.shape = std::vector<int64_t>(rank, data.extent),
                      .values = io::Array(dtype_of<double>(), {data.entries})};
  for (double& value : entries.values.elements<double>()) {
    value = static_cast<double>(1 + random() % 3) / (data.is_rough ? 7 : 1);
    for (int dimension = 0; dimension < rank; ++dimension) {
      entries.coordinates.push_back(static_cast<int64_t>(random() % data.used) *
                                    (data.extent / data.used));
    }
  }
  return entries;
}

/// The stored coordinates and the bytes of the values, of the kernel's last parameter.
using Outcome = std::pair<std::vector<int64_t>, std::string>;

class Runner {
 public:
  Runner(const std::string& text, const std::string& target)
      : target_(codegen::target_named(target)), executable_(compile_text(text, target_), target_) {}

  Outcome run(const Data& data) const {
    const ir::Program& program = executable_.program();
    std::mt19937 random(1);
    std::list<io::SparseArray> sparse;
    std::list<io::Array> dense;
    std::list<weft_tensor> descriptors;
    std::vector<const void*> arguments;
    for (const ir::Symbol& parameter : program.parameters) {
      const ir::Tensor& tensor = program.tensor(parameter);
      const io::Entries entries = random_entries(tensor.rank, data, random);
      if (!tensor.format) {
        dense.push_back(io::convert(io::to_array(entries, 0.0),
                                    runtime::dtype_named(to_string(parameter.type())).value()));
        arguments.push_back(&descriptors.emplace_back(dense.back().descriptor()));
        continue;
      }
      const io::SparseType type = ir::interpreter::sparse_type_of(tensor);
      sparse.push_back(tensor.role == ir::Role::Input ? io::SparseArray(type, entries)
                                                      : io::SparseArray(type));
      arguments.push_back(sparse.back().descriptor());
    }
    driver::DeviceArguments device(program, arguments, target_);
    executable_.call(device.packed());
    device.fetch_results();
    const bool is_sparse = program.tensor(program.parameters.back()).format.has_value();
    const io::Entries result =
        is_sparse ? sparse.back().entries() : io::Entries{{}, {}, dense.back()};
    return {result.coordinates,
            {reinterpret_cast<const char*>(result.values.data()), result.values.bytes()}};
  }

 private:
  ir::Target target_;
  driver::Executable executable_;
};

std::string scheduled(const std::string& kernel, const std::string& schedule) {
  return fmt::format("kernel k{}\nschedule k {{ {} }}", kernel, schedule);
}

std::string spmv(const std::string& format) {
  return fmt::format(
      "(A: f64[N, N] as {}, x: f64[N]) -> (y: f64[N]) "
      "{{ y[i] = sum[j](A[i, j] * x[j]) }}",
      format);
}

std::string combined(const std::string& from, const std::string& to, const std::string& value) {
  return fmt::format(
      "(A: f32[N, N] as {0}, B: f32[N, N] as {0}) -> (C: f32[N, N] as {1}) "
      "{{ C[i, j] = {2} }}",
      from, to, value);
}

const std::string product = "sum[k](A[i, k] * B[k, j])";
const std::string rows = "gpu_threads(i, 8).gpu_blocks(i)";

class GpuSparse : public DeviceTest {
 protected:
  /// `order` is what the CPU needs of the schedule to finish in good time.
  static void expect_agreement(const std::string& kernel, const std::string& schedule,
                               const std::vector<Data>& cases = {{}, {.entries = 0}},
                               const std::string& order = "") {
    SCOPED_TRACE(scheduled(kernel, schedule));
    const Runner on_gpu(scheduled(kernel, schedule), "cuda-sim");
    const Runner on_cpu(scheduled(kernel, order), "host");
    for (const Data& data : cases) {
      EXPECT_TRUE(on_gpu.run(data) == on_cpu.run(data)) << data.entries << " entries";
    }
  }
};

TEST_F(GpuSparse, WarpsReadEveryFormat) {
  for (const char* format :
       {"csr index i64", "csc", "dcsr", "coo", "bsr(3, 4)", "(dense, hash)", "(bitmap, bitmap)"}) {
    expect_agreement(spmv(format), "y." + rows + ".gpu_lanes(j, 4)");
  }
  expect_agreement(spmv("csr"), "y.split_pos(i, task, i, 100).gpu_blocks(task).gpu_threads(j, 64)");
}

TEST_F(GpuSparse, BlocksTakeEqualNumbersOfEntries) {
  for (const auto& [format, blocks] : {std::pair("csr", 70), {"dcsr", 6}}) {
    const std::string schedule =
        "y.split_pos(i, task, i, 10).gpu_blocks(task).gpu_threads(i, 4).gpu_lanes(j, 8)";
    sim::start_counting();
    expect_agreement(spmv(format), schedule);
    EXPECT_GT(sim::stop_counting().total().blocks, blocks);
  }
}

TEST_F(GpuSparse, WritesEveryFormatFromAnyOrder) {
  for (const char* format : {"csc index i64", "dcsr", "coo", "bsr(3, 4)", "(hash, dense)",
                             "(bitmap, compressed)", "(compressed, bitmap) order(1, 0)"}) {
    expect_agreement(combined("csr", format, "A[i, j] + B[i, j]"), "C." + rows);
  }
}

TEST_F(GpuSparse, SharesMergesAmongBlocksAndLanes) {
  for (const char* value : {"A[i, j] + B[i, j]", "A[i, j] * B[i, j]"}) {
    for (const char* format : {"dcsr", "coo"}) {
      expect_agreement(combined(format, "csr", value), "C." + rows + ".gpu_lanes(j, 8)");
    }
  }
}

TEST_F(GpuSparse, DropsWhatAShiftedTileWritesTwice) {
  expect_agreement(combined("csr", "csr", "A[i, j] * 2"),
                   "C.split(i, io, ii, 16, shift).parallel(io)");
}

TEST_F(GpuSparse, TransposesOverManyTilesAndWideKeys) {
  const std::string transposed = "A[j, i]";
  expect_agreement(combined("bsr(2, 3)", "csr", transposed), "C.parallel(i)", {{300, 2000}});
  expect_agreement(
      "(A: i8[N, N, N] as coo index i64) -> (B: i8[N, N, N] as csf index i64) "
      "{ B[i, j, k] = A[k, j, i] }",
      "B.parallel(i)", {{int64_t{1} << 40, 5000, 40}});
}

TEST_F(GpuSparse, AnyLoopOfAProductMayBeSpread) {
  for (const std::string& schedule : std::vector<std::string>{
           "reorder(i, k, j)." + rows + ".gpu_lanes(j, 8)",
           "reorder(i, k, j).gpu_blocks(i).gpu_threads(k, 32)", "reorder(k, i, j).gpu_lanes(j, 4)",
           rows + ".gpu_lanes(k, 4)", "reorder(i, k, j)"}) {
    expect_agreement(combined("csr", "csr", product), "C." + schedule, {{30, 150}, {.entries = 0}});
  }
}

TEST_F(GpuSparse, TotalsCombineByEveryReducer) {
  for (const auto& [type, fill, value] :
       {std::tuple(
            "i16", "32767",
            "min[k](if stored(A[i, k]) and stored(A[k, j]) then A[i, k] - A[k, j] else 32767)"),
        {"f16", "inf", "min[k](A[i, k] + A[k, j])"},
        {"u8", "0", "max[k](A[i, k] * A[k, j])"}}) {
    expect_agreement(fmt::format("(A: {0}[N, N] as csr fill {1}) -> (C: {0}[N, N] as csr fill {1}) "
                                 "{{ C[i, j] = {2} }}",
                                 type, fill, value),
                     "C.reorder(i, k, j).parallel(i)", {{30, 200}});
  }
  expect_agreement(
      "(A: f32[N, N] as csr) -> (C: bool[N, N] as csr) "
      "{ C[i, j] = any[k](A[i, k] > 1 and A[k, j] > 1) }",
      "C.reorder(i, k, j).parallel(i)", {{30, 200}});
}

TEST_F(GpuSparse, AProductHasTheSameBitsInAnyBatchesAndOrderOfThreads) {
  const Runner runner(
      scheduled(combined("csr", "csr", product), "C.reorder(i, k, j)." + rows + ".gpu_lanes(j, 8)"),
      "cuda-sim");
  const Data data{.extent = 20, .entries = 300, .is_rough = true};
  const Outcome whole = runner.run(data);
  const int64_t usual = runtime::gpu::least_batch.exchange(100);
  sim::set_order({sim::Order::Kind::Seeded, 3});
  sim::start_counting();
  EXPECT_TRUE(runner.run(data) == whole);
  const sim::Counts counts = sim::stop_counting();
  sim::set_order({});
  runtime::gpu::least_batch = usual;
  const auto terms =
      std::ranges::find(counts.kernels, "k_C_terms_values_kernel", &sim::KernelCounts::name);
  ASSERT_NE(terms, counts.kernels.end());
  EXPECT_GT(terms->launches, 4);
}

TEST_F(GpuSparse, KeepsTemporariesAndPreparedCopiesOnTheDevice) {
  expect_agreement(
      "(const A: f32[N, N] as csr, x: f32[N]) -> (y: f32[N]) "
      "{ t[i, j] = A[i, j] + A[j, i]  y[i] = sum[j](t[i, j] * x[j]) }",
      "t.compute_root().format(dcsr).parallel(i)  y.parallel(i)");
}

TEST_F(GpuSparse, NoThreadDoesAHundredthOfTheWork) {
  for (const auto& [kernel, schedule] :
       {std::pair(combined("csr", "csr", product),
                  "C.reorder(i, k, j)." + rows + ".gpu_lanes(j, 4)"),
        {combined("dcsr", "csc", "A[i, j] + B[j, i]"), "C." + rows}}) {
    const Runner runner(scheduled(kernel, schedule), "cuda-sim");
    sim::start_counting();
    runner.run({.extent = 5000, .entries = 12000});
    EXPECT_LT(sim::stop_counting().total().busiest_share(), 0.01) << kernel;
  }
}

TEST_F(GpuSparse, ASparseTemporaryInsideALoopIsRefused) {
  EXPECT_THAT(
      [] {
        compile_text(scheduled("(A: f32[N, N] as csr) -> (y: f32[N]) "
                               "{ t[i, j] = A[i, j] * 2  y[i] = sum[j](t[i, j]) }",
                               "t.compute_at(y, i).format(dcsr)  y.parallel(i)"),
                     codegen::target_named("cuda"));
      },
      testing::ThrowsMessage<ir::Error>(
          HasSubstr("k.weft:2:30: error: on a GPU, `t` cannot be computed inside `y`")));
}

TEST_F(GpuSparse, NvidiasCompilerTakesTheLibrary) {
  if (!codegen::has_nvrtc()) {
    GTEST_SKIP() << "this needs NVRTC";
  }
  EXPECT_THAT(driver::sparse_library(codegen::target_named("cuda:sm_90")),
              HasSubstr(".entry weft_move_by_digit"));
}

}  // namespace
}  // namespace weft::test
