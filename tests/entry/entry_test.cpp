#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <functional>
#include <thread>
#include <type_traits>
#include <variant>

#include <weft/view.h>

#include "codegen/llvm/jit.h"
#include "codegen/llvm/targets.h"
#include "runtime/io/array.h"
#include "tests/entry/kernels.h"

namespace weft::codegen {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using Arguments = std::vector<const void*>;

class Entry {
 public:
  explicit Entry(const ir::Program& program, const LoweredKernel& loops = {})
      : names_(packed_names(program)),
        code_(build_entry_points(program, loops), target_named("host")) {}

  // These give the error message, or an empty string.
  std::string call(const Arguments& arguments) const {
    return message(get<PackedCall>(names_.call)(arguments.data()));
  }
  std::string prepare(const Arguments& arguments, void** state) const {
    return message(get<PackedPrepare>(names_.prepare)(arguments.data(), state));
  }
  std::string run(const void* state, const Arguments& arguments) const {
    return message(get<PackedRun>(names_.run)(state, arguments.data()));
  }
  void release(void* state) const { get<PackedRelease>(names_.release)(state); }

 private:
  template <class Function>
  Function get(const std::string& name) const {
    return reinterpret_cast<Function>(code_.address(name));
  }
  static std::string message(int32_t status) { return status == 0 ? "" : weft_error_message(); }

  EntryNames names_;
  JitModule code_;
};

/// The shape of an `f32` tensor, or the value of an `i64` scalar.
using Given = std::variant<std::vector<int64_t>, int64_t>;

template <class... Extents>
Given shape(Extents... extents) {
  return std::vector<int64_t>{extents...};
}

std::string call_with(const Entry& entry, const std::vector<Given>& given) {
  std::vector<io::Array> arrays(given.size());
  std::vector<weft_tensor> tensors(given.size());
  Arguments arguments;
  for (size_t i = 0; i < given.size(); ++i) {
    if (const auto* extents = std::get_if<std::vector<int64_t>>(&given[i])) {
      arrays[i] = io::Array(dtype_of<float>(), *extents);
      arguments.push_back(&(tensors[i] = arrays[i].descriptor()));
    } else {
      arguments.push_back(&std::get<int64_t>(given[i]));
    }
  }
  return entry.call(arguments);
}

TEST(EntryChecks, RefuseABadDescriptor) {
  const Entry entry(checked("kernel free(x: f32[N, D]) -> (y: f32[N, D]) { y[n, d] = x[n, d] }"));
  std::array<float, 12> memory{};
  const View x(memory.data(), {2, 3});
  const View y(memory.data() + 6, {2, 3});
  using Pair = std::array<int64_t, 2>;
  static constexpr Pair negative{2, -3};
  static constexpr Pair endless{1L << 50, 0};
  static constexpr Pair huge{1L << 40, 1L << 40};
  static constexpr Pair far{INT64_MIN, 1};
  static constexpr Pair repeating{0, 1};
  const std::vector<std::pair<std::function<void(weft_tensor&)>, std::string>> cases{
      {[](auto& t) { t.device.device_type = 2; }, "is on a device of type 2"},
      {[](auto& t) { t.dtype.bits = 64; }, "has type f64, but is declared as f32"},
      {[](auto& t) { t.dtype.lanes = 4; }, "has an unknown type (code 2, 32 bits, 4 lanes)"},
      {[](auto& t) { t.ndim = -1; }, "has rank -1, but is declared with rank 2"},
      {[](auto& t) { t.shape = nullptr; }, "has a null shape"},
      {[](auto& t) { t.data = nullptr; }, "has null data"},
      {[](auto& t) { t.shape = negative.data(); }, "has extent -3 in dimension 1"},
      {[](auto& t) { t.shape = endless.data(); }, "has extent 1125899906842624 in dimension 0"},
      {[](auto& t) { t.shape = huge.data(); }, "is too large"},
      {[](auto& t) { t.byte_offset = 2; }, "is misaligned"},
      {[](auto& t) { t.byte_offset = -4; }, "has an impossible byte offset"},
      {[](auto& t) { t.strides = far.data(); }, "has a shape and strides that reach outside"},
      {[](auto& t) { t.strides = repeating.data(); }, "is written, but its strides may put two"},
      {[&](auto& t) { t.data = &memory[5]; }, "is written, but overlaps `x`"},
  };
  const weft_tensor input = x.descriptor();
  for (const auto& [spoil, message] : cases) {
    weft_tensor output = y.descriptor();
    ASSERT_EQ(entry.call({&input, &output}), "");
    spoil(output);
    EXPECT_THAT(entry.call({&input, &output}), HasSubstr("k.weft:1:31: error: `y` " + message));
  }
  EXPECT_THAT(entry.call({nullptr, nullptr}), EndsWith("`x` is a null pointer"));
}

TEST(EntryChecks, BindSizesAndCompareShapes) {
  const Entry entry(checked(
      "kernel k(a: f32[G * C, B + 1], b: f32[G, 3], c: f32[B], r: i64) -> (y: f32[C * r - 2]) {"
      "  let t: f32[r << 45]  t[i] = 0  y[i] = 0 }"));
  const std::vector<std::pair<std::vector<Given>, std::string>> cases{
      {{shape(7, 1), shape(2, 3), shape(0), 1, shape(1)},
       "dimension 0 of `a` is 7, but is declared as `G * C`, and no whole C gives that (G = 2)"},
      {{shape(6, 1), shape(2, 4), shape(0), 1, shape(1)}, "dimension 1 of `b` is 4, but must be 3"},
      {{shape(6, 1), shape(2, 3), shape(0), 1, shape(2)}, "is 2, but must be C * r - 2 = 1 ("},
      {{shape(6, 1), shape(2, 3), shape(0), 0, shape(0)}, "`C * r - 2`, which is -2, outside 0 to"},
      {{shape(8, 1), shape(2, 3), shape(0), (1L << 62) + 1, shape(2)}, "which overflows"},
      {{shape(6, 1), shape(2, 3), shape(0), 3, shape(7)}, "dimension 0 of `t` is declared as"},
  };
  EXPECT_EQ(call_with(entry, {shape(6, 1), shape(2, 3), shape(0), 1, shape(1)}), "");
  for (const auto& [given, message] : cases) {
    EXPECT_THAT(call_with(entry, given), HasSubstr(message));
  }
}

TEST(EntryChecks, RefuseANegativeSize) {
  const Entry entry(checked("kernel k(a: f32[B + 1]) -> (y: f32[B]) { y[i] = 0 }"));
  EXPECT_THAT(call_with(entry, {shape(0), shape(0)}), HasSubstr("so B would be -1"));
  EXPECT_THAT(
      call_with(entry, {shape(4), shape(4)}),
      EndsWith("dimension 0 of `y` is 4, but must be B = 3, as given by dimension 0 of `a`"));
}

TEST(EntryChecks, HoldTheCallerToFixedValuesAndRequirements) {
  ir::Program program = checked("kernel k(a: f32[N], r: i64, s: i64) -> (y: f32[N]) { y[i] = 0 }");
  const ir::Expr s = ir::var(program.parameters[2]);
  program.fixed = {{program.sizes[0].size, ir::constant(ir::Scalar::I64, 4)},
                   {program.parameters[1], ir::constant(ir::Scalar::I64, 7)}};
  program.requirements.push_back({ir::make(ir::Op::Less, {s, ir::var(program.sizes[0].size)}),
                                  {"s is ", s, "!"},
                                  {program.location.file, 9, 3}});
  const Entry entry(program);
  EXPECT_EQ(call_with(entry, {shape(4), 7, 3, shape(4)}), "");
  EXPECT_THAT(call_with(entry, {shape(5), 7, 3, shape(5)}),
              EndsWith("dimension 0 of `a` is 5, but the kernel was compiled for N = 4"));
  EXPECT_THAT(call_with(entry, {shape(4), 8, 3, shape(4)}),
              EndsWith("`r` is 8, but the kernel was compiled for r = 7"));
  EXPECT_EQ(call_with(entry, {shape(4), 7, 4, shape(4)}), "k.weft:9:3: error: s is 4!");
}

/// Counts the blocks that are live, and runs out of memory after `budget` of them.
class Weighted : public testing::Test {
 protected:
  void SetUp() override {
    const weft_allocator allocator{[](void* user, size_t bytes, size_t alignment) -> void* {
                                     auto& test = *static_cast<Weighted*>(user);
                                     void* memory = nullptr;
                                     test.live += test.budget-- > 0 &&
                                                  posix_memalign(&memory, alignment, bytes) == 0;
                                     return memory;
                                   },
                                   [](void* user, void* memory) {
                                     --static_cast<Weighted*>(user)->live;
                                     std::free(memory);
                                   },
                                   this};
    weft_set_allocator(&allocator);
  }
  void TearDown() override {
    weft_set_allocator(nullptr);
    EXPECT_EQ(live, 0);
  }

  std::string call(const View<float, 1>& x, const View<float, 1>& w,
                   const View<float, 1>& y) const {
    const std::array tensors{x.descriptor(), w.descriptor(), y.descriptor()};
    return entry.call({tensors.data(), &tensors[1], &scale, &shift, &tensors[2]});
  }

  std::atomic<int> live = 0;
  std::atomic<int> budget = 1000;
  const ir::Program program = weighted_program();
  const Entry entry{program, weighted_loops(program)};
  const Float16 scale{2};
  const int8_t shift = -1;
  std::array<float, 6> memory{1, 2, 3, 4, 5, 6};
};

TEST_F(Weighted, TakesAnyStridesAndEmptyTensors) {
  float weight = 5;
  EXPECT_EQ(call({&memory[4], {3}, {-2}}, {&weight, {3}, {0}}, {&memory[1], {3}, {2}}), "");
  EXPECT_THAT(memory, ElementsAre(1, 49, 3, 29, 5, 9));
  EXPECT_EQ(call({nullptr, {0}}, {nullptr, {0}}, {nullptr, {0}}), "");
}

TEST_F(Weighted, LeaksNothingAndWritesNothingWhenMemoryRunsOut) {
  float weight = 5;
  for (int blocks = 0; blocks < 6; ++blocks) {
    budget = blocks;
    EXPECT_THAT(call({&memory[4], {3}, {-2}}, {&weight, {3}, {0}}, {&memory[1], {3}, {2}}),
                HasSubstr("memory"));
    EXPECT_THAT(memory, ElementsAre(1, 2, 3, 4, 5, 6));
    EXPECT_EQ(live, 0);
  }
}

TEST_F(Weighted, SharesOnePreparedStateBetweenThreads) {
  void* state = nullptr;
  View weights(memory.data(), {3});
  const weft_tensor w = weights.descriptor();
  ASSERT_EQ(entry.prepare({nullptr, &w, &scale, nullptr, nullptr}, &state), "");
  weights = View(memory.data(), {1});  // The state has its own copy of the shape.

  const auto run = [&](const void* prepared, const View<float, 1>& output) {
    const View input(&memory[3], {3});
    const std::array tensors{input.descriptor(), output.descriptor()};
    return entry.run(prepared, {tensors.data(), nullptr, nullptr, &shift, &tensors[1]});
  };
  const auto check = [&] {
    std::array<float, 3> y{};
    EXPECT_EQ(run(state, {y.data(), {3}}), "");
    EXPECT_THAT(y, ElementsAre(7, 19, 35));
  };
  std::thread other(check);
  check();
  other.join();
  EXPECT_THAT(run(state, {memory.data(), {3}}), HasSubstr("overlaps `errno`"));
  EXPECT_THAT(run(state, {nullptr, {0}}), HasSubstr("must be N = 3"));
  EXPECT_THAT(run(nullptr, {nullptr, {0}}), HasSubstr("state is null"));
  entry.release(state);

  EXPECT_THAT(entry.prepare({nullptr, nullptr, &scale}, &state), HasSubstr("null pointer"));
  EXPECT_EQ(state, nullptr);
  EXPECT_THAT(entry.prepare({nullptr, &w, &scale}, nullptr), HasSubstr("state is null"));
}

TEST_F(Weighted, PassesOnAFailureOfTheLoweredCode) {
  LoweredKernel loops = weighted_loops(program);
  loops.prepare.push_back({ir::Fail{WEFT_OUT_OF_RANGE, {"bad data"}}});
  const View w(memory.data(), {3}, {2});
  const weft_tensor tensor = w.descriptor();
  void* state = nullptr;
  EXPECT_EQ(Entry(program, loops).prepare({nullptr, &tensor, &scale}, &state), "bad data");
  EXPECT_EQ(state, nullptr);
}

}  // namespace
}  // namespace weft::codegen
