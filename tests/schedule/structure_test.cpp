// What the directives promise about the loops. The fuzzer checks that the values are right.
#include <gmock/gmock.h>

#include <map>

#include "ir/index/arithmetic.h"
#include "ir/index/simplify.h"
#include "ir/print.h"
#include "ir/traverse_loops.h"
#include "schedule/print.h"
#include "tests/schedule/kernels.h"

namespace weft::test {
namespace {

using namespace ir;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

using Counts = std::map<std::string, int64_t>;

/// Follows the loops at given sizes, without data, and counts what they do.
class DryRun {
 public:
  DryRun(const driver::Compilation& compilation, const Block& block, const Counts& sizes) {
    for (const SizeBinding& binding : compilation.program.sizes) {
      values_[binding.size] = sizes.at(binding.size.name());
    }
    run(block);
  }

  Counts largest;     // The most elements that a buffer had.
  Counts stores;      // Statements that wrote to a buffer.
  Counts written;     // Their lanes.
  int64_t masks = 0;  // Masked loads and stores.
  int64_t parallel_loops = 0;
  int64_t branches = 0;
  std::vector<int64_t> prefetched;

 private:
  std::optional<int64_t> value_of(const Expr& expr) const {
    return as_integer(simplify(rewrite(expr, [&](const Expr& node) {
      const auto known = values_.find(node.symbol());
      return known != values_.end() ? constant(node.type(), known->second) : node;
    })));
  }

  void set(const Symbol& name, const Expr& value) {
    if (value.type() == Scalar::Index) {
      values_[name] = value_of(value).value();
    }
  }

  void run(const Block& block) {
    for (const Stmt& stmt : block) {
      std::visit([&](const auto& node) { run(node); }, stmt.node);
    }
  }

  template <typename Other>
  void run(const Other& /*unused*/) {}
  void run(const Let& let) { set(let.name, let.value); }
  void run(const Declare& declare) { set(declare.name, declare.initial); }
  void run(const Assign& assign) { set(assign.name, assign.value); }

  void run(const Prefetch& prefetch) { prefetched.push_back(value_of(prefetch.index).value()); }

  void run(const Branch& branch) {
    ++branches;
    run(value_of(branch.condition).value() != 0 ? branch.then_body : branch.else_body);
  }

  void run(const For& loop) {
    parallel_loops += loop.kind == LoopKind::Parallel ? 1 : 0;
    const int64_t end = value_of(loop.end).value();
    for (int64_t index = value_of(loop.begin).value(); index < end; ++index) {
      values_[loop.index] = index;
      run(loop.body);
    }
  }

  void run(const Allocate& allocate) {
    int64_t elements = 1;
    for (const Expr& extent : allocate.extents) {
      elements *= value_of(extent).value();
    }
    int64_t& most = largest[allocate.buffer.name()];
    most = std::max(most, elements);
  }

  void run(const Store& store) {
    ++stores[store.buffer.name()];
    written[store.buffer.name()] += store.value.type().lanes;
    masks += store.mask ? 1 : 0;
    walk(store.value, [&](const Expr& node) {
      masks += node.op() == Op::Load && node.args().size() == 2 ? 1 : 0;
      return true;
    });
  }

  std::map<Symbol, int64_t> values_;
};

/// The loops as scheduled, in which each store is of one element.
DryRun scheduled(const char* kernel, const std::string& chains, const Counts& sizes) {
  const driver::Compilation compilation = compiled(kernel, chains);
  return {compilation, compilation.nest.run, sizes};
}

/// The loops after all passes.
DryRun finished(const char* kernel, const std::string& chains, const Counts& sizes) {
  const driver::Compilation compilation = compiled(kernel, chains);
  return {compilation, compilation.kernel.run, sizes};
}

std::vector<std::string> loops_in(const Block& block) {
  std::vector<std::string> names;
  for_each_stmt(block, [&](const Stmt& stmt) {
    if (const auto* loop = std::get_if<For>(&stmt.node)) {
      names.push_back(loop->index.name());
    }
  });
  return names;
}

TEST(Loops, AreNestedAsWritten) {
  const std::pair<const char*, std::vector<std::string>> rows[] = {
      {"", {"i", "j"}},
      {".reorder(j, i)", {"j", "i"}},
      {".split(i, io, ii, 4).reorder(j, io)", {"j", "ii", "io"}},
      {".tile(i, j, io, jo, ii, ji, 4, 8)", {"io", "jo", "ii", "ji"}},
      {".fuse(i, j, f)", {"f"}},
      {".unroll(i, 2)", {"i", "i_copy", "j"}},
      {".vectorize(i, 8)", {"i", "j", "i_lane"}},
  };
  for (const auto& [chain, loops] : rows) {
    const std::string chains = std::string("t.compute_inline() y.compute_root()") + chain;
    EXPECT_EQ(loops_in(compiled(blur, chains).nest.run), loops) << chain;
  }
}

TEST(Loops, OnlyAGuardedTailComputesEachPointOnce) {
  const std::pair<const char*, int64_t> rows[] = {{"guard", 10}, {"shift", 12}, {"round_up", 12}};
  for (const auto& [tail, points] : rows) {
    const std::string chains = std::string("y.split(j, jo, ji, 4, ") + tail + ")";
    EXPECT_EQ(scheduled(blur, chains, {{"H", 1}, {"W", 10}}).written["y"], points) << tail;
  }
}

TEST(Placement, TradesStorageAgainstRepeatedWork) {
  constexpr int64_t height = 20;
  constexpr int64_t width = 7;
  struct Row {
    const char* chains;
    int64_t stored;
    int64_t computed;
  };
  const Row rows[] = {
      {"t.compute_root()", (height + 2) * width, (height + 2) * width},
      {"t.compute_inline()", 0, 0},
      {"t.compute_at(y, i)", 3 * width, 3 * height * width},
      {"t.compute_at(y, j)", 3, 3 * height * width},
      {"y.split(i, io, ii, 5) t.compute_at(y, io)", 7 * width, 4 * 7 * width},
      // A window computes each row once, and folds to a power of two unless it is told otherwise.
      {"t.compute_at(y, i).store_root()", 4 * width, (height + 2) * width},
      {"t.compute_at(y, i).store_root().fold(i, 3)", 3 * width, (height + 2) * width},
      {"y.reverse(i) t.compute_at(y, i).store_root()", 4 * width, (height + 2) * width},
      {"y.reorder(j, i) t.compute_at(y, i).store_at(y, j)", 4, (height + 2) * width},
      {"y.split(i, io, ii, 10).parallel(io) t.compute_at(y, ii).store_at(y, io)", 4 * width,
       2 * 12 * width},
  };
  for (const Row& row : rows) {
    DryRun run = scheduled(blur, row.chains, {{"H", height}, {"W", width}});
    EXPECT_EQ(run.largest["t"], row.stored) << row.chains;
    EXPECT_EQ(run.written["t"], row.computed) << row.chains;
  }
}

TEST(Placement, FusedStagesKeepOneRow) {
  DryRun run = scheduled(softmax, "top.compute_at(y, n) e.compute_at(y, n) total.compute_at(y, n)",
                         {{"N", 9}, {"D", 5}});
  EXPECT_EQ(run.largest["top"], 1);
  EXPECT_EQ(run.largest["e"], 5);
  EXPECT_EQ(run.largest["total"], 1);
}

TEST(Placement, SharedLoopsAppearOnce) {
  EXPECT_THAT(loops_in(compiled(moments, "").nest.run), ElementsAre("n", "k", "n", "k"));
  EXPECT_THAT(loops_in(compiled(moments, "q.compute_with(p, n)").nest.run),
              ElementsAre("n", "k", "k"));
  EXPECT_THAT(loops_in(compiled(moments, "q.compute_with(p, k)").nest.run), ElementsAre("n", "k"));
}

TEST(Placement, LayoutOrdersTheDimensions) {
  EXPECT_THAT(to_string(compiled(blur, "t.compute_at(y, i).layout(j, i)").nest.run),
              HasSubstr("allocate t: f32[W, 3]"));
}

constexpr const char* register_tile =
    "c.tile(i, j, io, jo, ii, ji, 4, 8).reorder(io, jo, k, ii, ji).unroll(ii).vectorize(ji)";

TEST(Tiles, AFullTileHasNoMasksAndIsStoredOnce) {
  DryRun run = finished(matmul, register_tile, {{"M", 8}, {"N", 16}, {"K", 5}});
  EXPECT_EQ(run.masks, 0);
  EXPECT_EQ(run.largest["c_tile"], 4 * 8);
  EXPECT_EQ(run.stores["c"], 8 * 2);
  EXPECT_EQ(run.written["c"], 8 * 16);
}

TEST(Tiles, OnlyTheEdgeIsMasked) {
  const auto masks = [](int64_t width) {
    return finished(matmul, register_tile, {{"M", 4}, {"N", width}, {"K", 5}}).masks;
  };
  EXPECT_GT(masks(3), 0);
  EXPECT_EQ(masks(3), masks(4 * 8 + 3));
}

TEST(Tiles, AnEdgeHasNoBranchInItsInnerLoop) {
  const char* const chains =
      "c.tile(i, j, io, jo, ii, ji, 4, 24).reorder(k, ii, ji).unroll(ii).vectorize(ji).pack(b)";
  for (const int64_t rows : {1, 2, 3, 4}) {
    const auto at_depth = [&](int64_t depth) {
      return finished(matmul, chains, {{"M", rows}, {"N", 9}, {"K", depth}});
    };
    EXPECT_EQ(at_depth(1).branches, at_depth(10).branches);
    EXPECT_EQ(at_depth(10).written["c_tile"] - at_depth(9).written["c_tile"], rows * 24);
  }
}

TEST(Tiles, TheTailOfAWideVectorMasksOneRegister) {
  DryRun run = finished(gain, "g.vectorize(d, 32)", {{"N", 1}, {"D", 32 + 19}});
  EXPECT_EQ(run.stores["g"], 1 + 3);
  EXPECT_EQ(run.written["g"], 32 + 3 * 8);
  EXPECT_EQ(run.masks, 2);  // A load and a store.
}

TEST(Tiles, TheNextPanelIsPrefetchedALittleAtATime) {
  const char* const chains =
      "c.tile(i, j, io, jo, ii, ji, 4, 8).reorder(jo, io, k, ii, ji).unroll(ii).vectorize(ji)"
      ".pack(b).prefetch(b, jo, 1)";
  // A panel has 3 x 8 elements, and two tiles go over it.
  EXPECT_THAT(finished(matmul, chains, {{"M", 8}, {"N", 8}, {"K", 3}}).prefetched,
              ElementsAre(24, 28, 32, 36, 40, 44));
}

TEST(Tiles, AReductionLoopFurtherOutAddsToTheOutput) {
  const std::string chains =
      std::string(register_tile) + ".split(k, ko, ki, 4).reorder(ko, io, jo)";
  DryRun run = scheduled(matmul, chains, {{"M", 4}, {"N", 8}, {"K", 12}});
  EXPECT_THAT(run.largest, ElementsAre(testing::Pair("c_tile", 4 * 8)));
  EXPECT_LE(run.written["c"], (1 + 3) * 4 * 8);
}

TEST(Reductions, EachLaneKeepsAPartialResult) {
  DryRun run = finished(moments, "p.vectorize(k, 16)", {{"N", 3}, {"D", 64}});
  EXPECT_EQ(run.largest["p_tile"], 16);
  EXPECT_EQ(run.written["p"], 3);
}

TEST(Reductions, RfactorNeedsNoAtomics) {
  const char* const chains = "count.update(0).split(i, io, ii, 4).parallel(io)";
  const driver::Compilation factored =
      compiled(histogram, std::string(chains) + ".rfactor(io, part)");
  EXPECT_THAT(to_string(factored.nest.run), HasSubstr("parallel for io"));
  EXPECT_THAT(to_string(factored.nest.run), Not(HasSubstr("atomic")));
  EXPECT_THAT(to_string(compiled(histogram, std::string(chains) + ".atomic()").nest.run),
              HasSubstr("atomic count["));
}

TEST(Reductions, StrictKeepsEachRounding) {
  EXPECT_THAT(to_string(compiled(matmul, "").nest.run), HasSubstr("fma("));
  EXPECT_THAT(to_string(compiled(matmul, "c.strict()").nest.run), Not(HasSubstr("fma(")));
  const char* const reciprocal = "* (1.0 / total[";
  EXPECT_THAT(to_string(compiled(softmax, "y.vectorize(d, 8)").nest.run), HasSubstr(reciprocal));
  EXPECT_THAT(to_string(compiled(softmax, "y.vectorize(d, 8).strict()").nest.run),
              Not(HasSubstr(reciprocal)));
}

TEST(Prepare, TakesAPackOfAConstInputAndLeavesTheOthers) {
  const driver::Compilation compilation =
      compiled(matmul, std::string(register_tile) + ".pack(b).pack(a, io)");
  const Counts sizes{{"M", 8}, {"N", 16}, {"K", 5}};
  DryRun run(compilation, compilation.nest.run, sizes);
  EXPECT_EQ(DryRun(compilation, compilation.nest.prepare, sizes).written["b_packed"], 5 * 16);
  EXPECT_EQ(run.written["b_packed"], 0);
  EXPECT_EQ(run.written["a_packed"], 8 * 5);
  EXPECT_EQ(run.largest["a_packed"], 4 * 5);
  EXPECT_THAT(to_string(compilation.nest.run), Not(HasSubstr(" b[")));
}

TEST(Prepare, TakesAStageOnlyWhenAsked) {
  EXPECT_THAT(compiled(gain, "g.compute_root()").nest.prepared, IsEmpty());
  const driver::Compilation compilation = compiled(gain, "g.prepare()");
  EXPECT_THAT(to_string(compilation.nest.prepare), HasSubstr("exp("));
  EXPECT_THAT(to_string(compilation.nest.run), Not(HasSubstr("exp(")));
}

TEST(Prepare, SpecializationsShareAnEqualPack) {
  EXPECT_EQ(compiled(matmul, "c.pack(b) specialize(M == 1) { c.pack(b) }").nest.prepared.size(), 1);
}

TEST(Specialize, TheFirstConditionThatHoldsReplacesTheWholeSchedule) {
  const char* const chains = R"(
    y.parallel(i)
    specialize(H < 4) { t.compute_inline() }
    specialize(H < 8) { t.compute_at(y, i) })";
  struct Row {
    int64_t height;
    int64_t stored;
    int64_t parallel_loops;
  };
  for (const Row& row : {Row{3, 0, 0}, Row{4, 3, 0}, Row{8, 10, 1}}) {
    DryRun run = scheduled(blur, chains, {{"H", row.height}, {"W", 1}});
    EXPECT_EQ(run.largest["t"], row.stored) << row.height;
    EXPECT_EQ(run.parallel_loops, row.parallel_loops) << row.height;
  }
}

TEST(Specialize, OnTheWidthOfVectorsLeavesOnlyWhatTheTargetCanReach) {
  const auto kept = [](const std::string& chains) {
    return to_string(compiled(matmul, chains).schedule, "k");
  };
  EXPECT_EQ(kept("c.parallel(i) specialize(vector_bits() > 256) { nothing.at_all() }"),
            kept("c.parallel(i)"));
  EXPECT_EQ(kept(R"(c.parallel(i)
                    specialize(M == 1) { c.parallel(j) }
                    specialize(vector_bits() == 256) { c.unroll(i, 2) specialize(N == 1) {} }
                    specialize(K == 1) {})"),
            kept("c.unroll(i, 2) specialize(M == 1) { c.parallel(j) } specialize(N == 1) {}"));
  EXPECT_EQ(kept("specialize(N * 32 < vector_bits()) { c.parallel(i) }"),
            kept("specialize(N * 32 < 256) { c.parallel(i) }"));
}

TEST(Hints, ReachTheLoops) {
  const std::pair<const char*, const char*> rows[] = {
      {"y.prefetch(x, n, 1)", "prefetch x["},
      {"y.prefetch(x[n + 1, d], d)", "prefetch x["},
      {"y.vectorize(d, 8).stream()", "stream y["},
  };
  for (const auto& [chains, statement] : rows) {
    EXPECT_THAT(to_string(compiled(gain, chains).kernel.run), HasSubstr(statement));
  }
}

TEST(DefaultSchedule, GivesTheSameCodeWhenPassedBack) {
  for (const char* kernel : {matmul, blur, softmax, moments, histogram, bags, gain, steps}) {
    const driver::Compilation first = compiled(kernel, "", true);
    const std::string text = schedule::to_string(first.schedule, "k");
    EXPECT_THAT(first.schedule.chains, Not(IsEmpty())) << kernel;
    EXPECT_EQ(to_string(compiled_with_file(kernel, text, false).module), to_string(first.module))
        << text;
  }
}

TEST(DefaultSchedule, StoresNoTemporaryAtFullSize) {
  const driver::Compilation compilation = compiled(softmax, "", true);
  const auto largest = [&](int64_t rows) {
    return DryRun(compilation, compilation.nest.run, {{"N", rows}, {"D", 3}}).largest;
  };
  EXPECT_THAT(largest(40), Contains(testing::Key("e")));
  EXPECT_EQ(largest(40), largest(80));
}

TEST(DefaultSchedule, AddsToAWrittenStageOnlyAfterAuto) {
  const auto nest = [](const char* chains) {
    return to_string(compiled(matmul, chains, true).nest.run);
  };
  EXPECT_THAT(nest("c.parallel(i)"), Not(HasSubstr("vectorized")));
  EXPECT_THAT(nest("c.parallel(i).auto()"), HasSubstr("vectorized"));
}

}  // namespace
}  // namespace weft::test
