// Each form of vector access touches the elements that it names, and no others.
#include <algorithm>
#include <numeric>

#include "tests/llvm/batch.h"

namespace weft::codegen::test {
namespace {

using ir::Expr;
using ir::Op;
using ir::Scalar;
using ir::Symbol;

enum class Form : uint8_t { Ramp, RampWithVariableStride, Indices };

struct Pattern {
  int64_t stride;
  Form form = Form::Ramp;
};

struct Expectation {
  Symbol array;
  Values values;
  std::string description;
};

Values numbered(ir::Type type, size_t count, int first) {
  Values values;
  for (size_t i = 0; i < count; ++i) {
    const auto number = static_cast<int>(first + i);
    values.push_back(ir::interpreter::from_real(type, number % (type.is_bool() ? 2 : 127)));
  }
  return values;
}

Expr index_of(Batch& batch, const Pattern& pattern, const Values& positions) {
  const auto lanes = static_cast<int>(positions.size());
  if (pattern.form == Form::Indices) {
    return ir::cast(Scalar::Index,
                    ir::load(batch.array(Scalar::I32, positions), indices(index(0), lanes)));
  }
  if (pattern.form == Form::RampWithVariableStride) {
    const Expr stride = ir::load(batch.array(Scalar::I64, {pattern.stride}), index(0));
    return ir::ramp(index(positions[0]), ir::cast(Scalar::Index, stride), lanes);
  }
  return pattern.stride == 0 ? ir::broadcast(index(positions[0]), lanes)
                             : indices(index(positions[0]), lanes, pattern.stride);
}

/// The last element that an active lane names is the last before the guard page.
void add_access(Batch& batch, ir::Type type, const Pattern& pattern, bool masked,
                std::vector<Expectation>& expectations) {
  Values positions;
  Values active;
  Value last = 0;
  for (int lane = 0; lane < type.lanes; ++lane) {
    positions.push_back(pattern.stride * (pattern.stride < 0 ? lane + 1 - type.lanes : lane));
    active.push_back(!masked || (lane % 4 != 0 && lane + 1 < type.lanes) ? 1 : 0);
    last = std::max(last, positions.back() * active.back());
  }
  const Values memory = numbered(type.element(), last + 1, 1);
  const Values stored = numbered(type.element(), type.lanes, 50);
  Values loaded(type.lanes);
  Values written = memory;
  for (int lane = 0; lane < type.lanes; ++lane) {
    if (active[lane] != 0) {
      loaded[lane] = memory[positions[lane]];
      written[positions[lane]] = stored[lane];
    }
  }
  const Expr all = indices(index(0), type.lanes);
  const Expr at = index_of(batch, pattern, positions);
  const Expr mask = masked ? ir::load(batch.array(Scalar::Bool, active), all) : Expr();
  const Symbol buffer = batch.array(type.scalar, memory);
  const Symbol output = batch.array(type.scalar, stored);
  batch.add({{ir::Store{output, all, ir::load(buffer, at, mask)}},
             {ir::Store{buffer, at, ir::load(batch.array(type.scalar, stored), all), mask}}});
  const std::string description =
      ir::to_string(type) + " by " + std::to_string(pattern.stride) + (masked ? ", masked" : "");
  expectations.push_back({output, loaded, "load of " + description});
  expectations.push_back({buffer, written, "store of " + description});
}

TEST_P(OnEachTarget, VectorAccessesTouchOnlyTheirElements) {
  const std::vector<Pattern> patterns{{1},
                                      {-1},
                                      {0},
                                      {2},
                                      {-3},
                                      {9},
                                      {2, Form::RampWithVariableStride},
                                      {3, Form::Indices},
                                      {0, Form::Indices}};
  const std::vector<ir::Type> types{{Scalar::F32, 8}, {Scalar::I32, 13}, {Scalar::F64, 3},
                                    {Scalar::U8, 65}, {Scalar::F16, 16}, {Scalar::Bool, 5},
                                    {Scalar::I64, 2}};
  Batch batch;
  std::vector<Expectation> expectations;
  for (const ir::Type type : types) {
    for (const Pattern& pattern : patterns) {
      add_access(batch, type, pattern, false, expectations);
      add_access(batch, type, pattern, true, expectations);
    }
  }
  add_access(batch, {Scalar::F32, 256}, {1}, true, expectations);
  RUN_OR_SKIP(batch);
  for (const auto& [array, values, description] : expectations) {
    EXPECT_EQ(batch.contents(array), values) << description;
  }
}

TEST_P(OnEachTarget, AccessesThatDoNotHappenMayBeWild) {
  Batch batch;
  const Symbol data = batch.array(Scalar::I32, {7});
  const Symbol output = batch.array(Scalar::I32, Values(19, 1));
  const Expr wild = ir::load(batch.array(Scalar::I64, {Value{1} << 50}), index(0));
  const Expr never = ir::load(batch.array(Scalar::Bool, {0}), index(0));
  const Expr none = ir::broadcast(never, 8);
  const Expr is_zero = ir::make(Op::Equal, {ir::load(data, wild), ir::constant(Scalar::I32, 0)});
  batch.add({
      {ir::Prefetch{data, wild}},
      {ir::Store{data, wild, ir::constant(Scalar::I32, 0), never}},
      {ir::Store{output, indices(index(0), 8), ir::load(data, indices(wild, 8), none)}},
      {ir::Store{output, indices(index(8), 8), ir::load(data, ir::broadcast(wild, 8), none)}},
      {ir::Store{output, index(16), ir::load(data, wild, never)}},
      {ir::Store{output, index(17),
                 ir::make(Op::If, {never, ir::load(data, wild), ir::constant(Scalar::I32, 0)})}},
      {ir::Store{output, index(18), ir::cast(Scalar::I32, ir::make(Op::And, {never, is_zero}))}},
  });
  RUN_OR_SKIP(batch);
  EXPECT_EQ(batch.contents(output), Values(19, 0));
}

TEST_P(OnEachTarget, StreamingStoresWorkAtAnyAlignment) {
  constexpr int lanes = 16;
  constexpr int stride = lanes + 1;
  Batch batch;
  const Symbol output = batch.array(Scalar::I32, Values(lanes * stride));
  const Symbol i("i", Scalar::Index);
  const Expr at = indices(ir::make(Op::Mul, {ir::var(i), index(stride)}), lanes);
  const ir::Store store{output, at, ir::cast(Scalar::I32, at), {}, {}, false, true};
  batch.add({{ir::For{i, index(0), index(lanes), ir::LoopKind::Serial, {{store}}}}});
  RUN_OR_SKIP(batch);
  const Values values = batch.contents(output);
  for (Value j = 0; j < std::ssize(values); ++j) {
    ASSERT_EQ(values[j], j % stride < lanes ? j : 0);
  }
}

}  // namespace
}  // namespace weft::codegen::test
