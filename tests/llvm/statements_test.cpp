// Control flow, scratch memory, threads and the JIT, on this machine.
#include <gmock/gmock.h>
#include <weft/runtime.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "codegen/llvm/jit.h"
#include "codegen/llvm/targets.h"
#include "codegen/math/term.h"
#include "tests/llvm/batch.h"

namespace weft::codegen::test {
namespace {

using ir::Block;
using ir::Expr;
using ir::Op;
using ir::Scalar;
using ir::Symbol;
using math::Term;
using testing::ElementsAre;

/// Runs blocks as `kernel(out, n)`, on three threads, and counts what they allocate.
class Statements : public testing::Test {
 protected:
  static constexpr int threads = 3;

  void SetUp() override {
    const weft_allocator allocator{allocate, release, this};
    weft_set_allocator(&allocator);
    const weft_team team{start_team, threads, nullptr};
    weft_set_team(&team);
  }

  void TearDown() override {
    weft_set_allocator(nullptr);
    weft_set_team(nullptr);
    EXPECT_EQ(live, 0) << "scratch memory leaked";
  }

  int32_t run(const Block& body, int64_t size = 0) {
    const ir::Function kernel{"kernel", {{out, true}, {size_symbol}}, body, true};
    const JitModule code({"test", {kernel}}, target_named("host"));
    return code.function<int32_t(int64_t*, int64_t)>("kernel")(output.data(), size);
  }

  static ir::Stmt loop(const Symbol& over, const Term& end, Block body,
                       ir::LoopKind kind = ir::LoopKind::Serial) {
    return {ir::For{over, index(0), end.as(Scalar::I64), kind, std::move(body)}};
  }
  static ir::Stmt store(const Symbol& buffer, const Term& at, const Term& value) {
    return {ir::Store{buffer, at.as(Scalar::I64), value.as(buffer.type())}};
  }
  static ir::Stmt add_atomically(const Symbol& buffer, const Term& at, const Term& value) {
    return {ir::Store{buffer, at.as(Scalar::I64), value.as(buffer.type()), {}, Op::Add, true}};
  }
  static Term load(const Symbol& buffer, const Term& at) {
    return ir::load(buffer, at.as(Scalar::I64));
  }

  const Symbol out{"out", Scalar::I64};
  const Symbol scratch{"scratch", Scalar::I64};
  const Symbol size_symbol{"n", Scalar::I64};
  const Symbol row{"i", Scalar::I64};
  const Symbol column{"j", Scalar::I64};
  const Term n = ir::var(size_symbol);
  const Term i = ir::var(row);
  const Term j = ir::var(column);
  Values output = Values(3);
  std::atomic<int> allocations = 0;
  std::atomic<int> live = 0;
  std::atomic<int> most_live = 0;

 private:
  static void* allocate(void* user, size_t bytes, size_t alignment) {
    auto& self = *static_cast<Statements*>(user);
    if (bytes > (1 << 24)) {
      return nullptr;
    }
    ++self.allocations;
    self.most_live = std::max<int>(self.most_live, ++self.live);
    return std::aligned_alloc(alignment, (bytes / alignment + 1) * alignment);
  }

  static void release(void* user, void* memory) {
    --static_cast<Statements*>(user)->live;
    std::free(memory);
  }

  static void start_team(void* /*user*/, int count, void (*member)(void*, int), void* loop) {
    std::vector<std::jthread> team;
    for (int thread = 0; thread < count; ++thread) {
      team.emplace_back(member, loop, thread);
    }
  }
};

TEST_F(Statements, WhileAndBreakFollowMutableVariables) {
  const Symbol count("count", Scalar::I64);
  const Term now = ir::read(count);
  run({{ir::Declare{count, n.expr()}},
       {ir::While{(now < 100).expr(), {{ir::Assign{count, (now * 2).expr()}}}}},
       store(out, 0, now),
       loop(row, 50, {{ir::Branch{(i > n).expr(), {{ir::Break{}}}}}, store(out, 1, i)}),
       loop(row, -n, {store(out, 2, 1)})},
      7);
  EXPECT_THAT(output, ElementsAre(112, 7, 0));
}

TEST_F(Statements, ARedeclaredSymbolHidesTheOuterOneToTheEndOfItsBlock) {
  run({{ir::Let{row, (n + 1).expr()}},
       store(out, 0, i * 10),
       {ir::Branch{(n > 0).expr(), {{ir::Let{row, (i + 1).expr()}}, store(out, 1, i * 10)}}},
       store(out, 2, i * 10)},
      1);
  EXPECT_THAT(output, ElementsAre(20, 30, 20));
}

TEST_F(Statements, ALoadSeesTheStoreBeforeItThroughAnyName) {
  const Symbol alias("alias", Scalar::I64);
  run({{ir::Let{alias, Expr({.op = Op::Var, .type = Scalar::Handle, .symbol = out})}},
       store(out, 1, load(out, 0) + 1),
       store(alias, n, 5),
       store(out, 2, load(out, 0) + 1)});
  EXPECT_THAT(output, ElementsAre(5, 1, 6));
}

TEST_F(Statements, NestedLazyConditionsDoNotCostTheirTreeSize) {
  Term value = n;
  for (int level = 0; level < 60; ++level) {
    value = math::apply(Op::If, {equal(load(out, 1) & level, 0), value + load(out, 2), value - 1});
  }
  output = {0, 0, 2};
  run({store(out, 0, value)}, 5);
  EXPECT_EQ(output[0], 125);
}

TEST_F(Statements, SmallBuffersOfConstantSizeAreOnTheStack) {
  run({{ir::Allocate{scratch, {index(64), index(8)}}},
       loop(row, 512, {store(scratch, i, i * i)}),
       store(out, 0, load(scratch, n))},
      20);
  EXPECT_EQ(output[0], 400);
  EXPECT_EQ(allocations, 0);
}

TEST_F(Statements, ScratchInALoopIsAllocatedOnlyToGrow) {
  const Term extent = math::select(i < 50, n, n * 2);
  run({loop(row, 100,
            {{ir::Allocate{scratch, {extent.expr()}}},
             loop(column, extent, {store(scratch, j, j)}),
             store(out, 0, load(out, 0) + load(scratch, extent - 1))})},
      10);
  EXPECT_EQ(output[0], 50 * 9 + 50 * 19);
  EXPECT_EQ(allocations, 2);
}

TEST_F(Statements, ScratchOutsideLoopsIsFreedAtTheEndOfItsBlock) {
  const auto block = [&](const Symbol& buffer) -> ir::Stmt {
    return {ir::Branch{(n > 0).expr(), {{ir::Allocate{buffer, {n.expr()}}}}}};
  };
  run({block(scratch), block(Symbol("other", Scalar::F32))}, 10);
  EXPECT_EQ(allocations, 2);
  EXPECT_EQ(most_live, 1);
}

TEST_F(Statements, OnlyBuffersThatAreNeverLiveTogetherShareScratch) {
  const auto branch = [&](const Term& condition, int at) -> ir::Stmt {
    const Symbol inner("inner", Scalar::I64);
    return {ir::Branch{condition.expr(),
                       {{ir::Allocate{inner, {n.expr()}}},
                        store(inner, 0, 100),
                        store(out, at, load(inner, n - 1) + load(scratch, n - 1))}}};
  };
  run({loop(row, 4,
            {{ir::Allocate{scratch, {n.expr()}}},
             store(scratch, 0, i),
             branch(i < 2, 0),
             branch(i >= 2, 1)})},
      1);
  EXPECT_THAT(output, ElementsAre(101, 103, 0));
  EXPECT_EQ(allocations, 2);
}

TEST_F(Statements, TooMuchScratchFailsCleanly) {
  const Block body{{ir::Allocate{Symbol("first", Scalar::U8), {index(1 << 20)}}},
                   {ir::Allocate{scratch, {n.expr(), n.expr()}}}};
  EXPECT_EQ(run(body, 1 << 20), WEFT_OUT_OF_MEMORY);
  EXPECT_EQ(run(body, int64_t{1} << 32), WEFT_OUT_OF_MEMORY) << "the size wraps to 0";
  EXPECT_EQ(run({{ir::Allocate{scratch, {n.expr(), n.expr(), index(0)}}}}, int64_t{1} << 40), 0);
}

TEST_F(Statements, EachThreadAllocatesItsScratchOnce) {
  run({loop(row, 1000,
            {{ir::Allocate{scratch, {n.expr()}}},
             loop(column, n, {store(scratch, j, i + j)}),
             add_atomically(out, 0, load(scratch, n - 1))},
            ir::LoopKind::Parallel)},
      4);
  EXPECT_EQ(output[0], 999 * 1000 / 2 + 3000);
  EXPECT_LE(allocations, threads);
}

TEST_F(Statements, NestedParallelLoopsCaptureScalarsVectorsAndBuffers) {
  const Symbol vector("vector", {Scalar::I64, 3});
  const Term sum = ir::vector_reduce(Op::Add, ir::var(vector));
  run({{ir::Let{vector, ir::ramp(n.expr(), n.expr(), 3)}},
       loop(row, 10, {loop(column, i, {add_atomically(out, 1, sum + j)}, ir::LoopKind::Parallel)},
            ir::LoopKind::Parallel)},
      2);
  EXPECT_EQ(output[1], 45 * 12 + 120);
}

TEST_F(Statements, AtomicUpdatesLoseNothingInAnyType) {
  for (const Scalar type : {Scalar::U8, Scalar::I16, Scalar::F16, Scalar::F32, Scalar::F64}) {
    const Symbol cell("cell", type);
    const Term step = convert(type, (i & 1) * 2 - 1);
    const ir::Store largest{cell, index(1), convert(type, i & 63).expr(), {}, Op::Max, true};
    const int64_t count = type == Scalar::F16 ? 2000 : 200000;
    run({{ir::Allocate{cell, {index(2)}}},
         store(cell, 0, 9),
         store(cell, 1, 0),
         loop(row, n, {add_atomically(cell, 0, step), {largest}}, ir::LoopKind::Parallel),
         loop(row, 2, {store(out, i, convert(Scalar::I64, load(cell, i)))})},
        count);
    EXPECT_THAT(output, ElementsAre(9, 63, 0)) << ir::to_string(type);
  }
}

TEST_F(Statements, AFailureInAWorkerEndsTheKernelWithItsMessage) {
  const ir::Fail fail{WEFT_OUT_OF_RANGE, {"row ", i.expr(), " of 100% \"", n.expr(), "\""}};
  const int32_t status =
      run({{ir::Allocate{Symbol("outer", Scalar::F32), {n.expr()}}},
           loop(row, n,
                {{ir::Allocate{scratch, {n.expr()}}}, {ir::Branch{equal(i, 77).expr(), {{fail}}}}},
                ir::LoopKind::Parallel),
           store(out, 0, 1)},
          90);
  EXPECT_EQ(status, WEFT_OUT_OF_RANGE);
  EXPECT_STREQ(weft_error_message(), "row 77 of 100% \"90\"");
  EXPECT_EQ(output[0], 0);
}

TEST(Jit, CompilesOnManyThreadsAtOnceUnderAnyName) {
  std::vector<std::jthread> threads;
  for (const int value : {1, 2, 3, 4}) {
    threads.emplace_back([value] {
      const ir::Function inner{"memcpy", {}, {{ir::Return{ir::constant(Scalar::I32, value)}}}};
      const ir::Function outer{
          "free", {}, {{ir::Return{ir::call(Scalar::I32, "memcpy", {})}}}, true};
      const JitModule code({"test", {outer, inner}}, target_named("host"));
      EXPECT_EQ(code.function<int32_t()>("free")(), value);
    });
  }
}

}  // namespace
}  // namespace weft::codegen::test
