// Every exact operation, on awkward values of every type, against the interpreter.
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <set>

#include "ir/interpreter/operations.h"
#include "ir/print.h"
#include "tests/llvm/batch.h"

namespace weft::codegen::test {
namespace {

using ir::Expr;
using ir::Op;
using ir::Scalar;
using ir::Type;
namespace reference = ir::interpreter;

constexpr std::array all_scalars{Scalar::Bool, Scalar::I8,  Scalar::I16, Scalar::I32, Scalar::I64,
                                 Scalar::U8,   Scalar::U16, Scalar::U32, Scalar::U64, Scalar::F16,
                                 Scalar::BF16, Scalar::F32, Scalar::F64};

Values awkward_values(Type type) {
  std::set<Value> values;
  const auto add = [&](long double magnitude) {
    values.insert({reference::from_real(type, magnitude), reference::from_real(type, -magnitude)});
  };
  for (const double value : {0.0, 0.1, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 7.0, 65504.0, 65520.0, 1e30,
                             1e300, 1e-40, 5e-324, HUGE_VAL, std::nan("")}) {
    add(value);
  }
  // Around the limits of the integers, and where rounding twice differs from rounding once.
  for (const int power : {-25, -14, 3, 4, 5, 6, 7, 8, 15, 16, 24, 30, 31, 32, 53, 62, 63, 64}) {
    const long double base = std::ldexp(1.0L, power);
    const long double nudge = type.is_float() ? base * 0x1p-40L : 1;
    for (const long double value : {base, base - 1, base * (1 + 0x1p-8L) + nudge,
                                    base * (1 + 0x1p-11L) + nudge, base * (1 + 0x1p-24L) + nudge}) {
      add(value);
    }
  }
  std::mt19937_64 random(1);
  for (int i = 0; i < 16 && !type.is_bool(); ++i) {
    values.insert(reference::from_bits(type, random()));
  }
  return {values.begin(), values.end()};
}

/// Two loads stand for the operands. The first one made is `a`.
struct Operands {
  Expr load_of_a;
  Value a = 0;
  Value b = 0;
};

Value interpret(const Expr& expr, const Operands& operands) {
  const auto operand = [&](const Expr& arg) { return interpret(arg, operands); };
  switch (expr.op()) {
    case Op::Load:
      return expr.get() == operands.load_of_a.get() ? operands.a : operands.b;
    case Op::Constant:
      return reference::from_constant(expr);
    case Op::Broadcast:
      return operand(expr.arg(0));
    case Op::Cast:
      return reference::convert(expr.arg(0).type().element(), expr.type().element(),
                                operand(expr.arg(0)));
    default:
      return reference::apply(expr.op(), expr.arg(0).type().element(), operand(expr.args().front()),
                              operand(expr.args().back()));
  }
}

bool agree(const Expr& formula, Value x, Value y) {
  const Type type = formula.type().element();
  if (x == y || !type.is_float()) {
    return x == y;
  }
  const long double u = reference::to_real(type, x);
  const long double v = reference::to_real(type, y);
  const bool any_zero_will_do = formula.op() == Op::Min || formula.op() == Op::Max;
  return (std::isnan(u) && std::isnan(v)) || (any_zero_will_do && u == v);
}

/// Collects formulas in a batch, and afterwards compares their outputs with the interpreter's.
class Comparison {
 public:
  void add(Type type, const Values& a, const Values& b, const Batch::Formulas& formulas) {
    Case added{type.element(), a, b};
    added.outputs = batch.map(type, a, b, [&](const Expr& x, const Expr& y) {
      added.load_of_a = x;
      return added.formulas = formulas(x, y);
    });
    cases_.push_back(added);
  }

  void check() const {
    for (const Case& each : cases_) {
      for (size_t i = 0; i < each.formulas.size(); ++i) {
        check(each, each.formulas[i], batch.contents(each.outputs[i]));
      }
    }
  }

  Batch batch;

 private:
  struct Case {
    Type type;
    Values a;
    Values b;
    Expr load_of_a;
    std::vector<Expr> formulas;
    std::vector<ir::Symbol> outputs;
  };

  static void check(const Case& each, const Expr& formula, const Values& actual) {
    const Type type = formula.type().element();
    for (size_t i = 0; i < each.a.size(); ++i) {
      const Value expected = interpret(formula, {each.load_of_a, each.a[i], each.b[i]});
      ASSERT_TRUE(agree(formula, actual[i], expected))
          << ir::to_string(formula) << " of " << ir::to_string(each.load_of_a.type()) << " "
          << reference::to_string(each.type, each.a[i]) << " and "
          << reference::to_string(each.type, each.b[i]) << " gives "
          << reference::to_string(type, actual[i]) << ", not "
          << reference::to_string(type, expected);
    }
  }

  std::vector<Case> cases_;
};

std::vector<Expr> operations(const Expr& a, const Expr& b) {
  const Type type = a.type();
  std::vector binary{Op::Equal,   Op::NotEqual,     Op::Less, Op::LessEqual,
                     Op::Greater, Op::GreaterEqual, Op::Min,  Op::Max};
  std::vector<Op> unary;
  if (!type.is_bool()) {
    binary.insert(binary.end(), {Op::Add, Op::Sub, Op::Mul, Op::FloorDiv, Op::Mod});
    unary.insert(unary.end(), {Op::Neg, Op::Abs});
  }
  if (type.is_float()) {
    binary.push_back(Op::Div);
    unary.insert(unary.end(), {Op::Sqrt, Op::Floor, Op::Ceil, Op::Round});
  } else {
    binary.insert(binary.end(), {Op::BitAnd, Op::BitOr, Op::BitXor});
    unary.push_back(Op::BitNot);
  }
  std::vector<Expr> formulas;
  for (const Op op : binary) {
    formulas.push_back(ir::make(op, {a, b}));
  }
  for (const Op op : unary) {
    formulas.push_back(ir::make(op, {a}));
  }
  if (type.is_integer()) {
    formulas.push_back(ir::make(Op::ShiftLeft, {a, b}));
    formulas.push_back(ir::make(Op::ShiftRight, {a, b}));
    formulas.push_back(ir::make(Op::ShiftRight, {a, ir::cast(Scalar::I16, b)}));
  }
  return formulas;
}

std::vector<Expr> operations_with_constants(const Expr& a, const Expr& /*unused*/) {
  std::vector<Expr> formulas;
  if (a.type().is_float()) {
    for (const double value : {0.0, std::nan("")}) {
      formulas.push_back(ir::make(Op::Max, {a, ir::real_constant(a.type(), value)}));
      formulas.push_back(ir::make(Op::Min, {ir::real_constant(a.type(), value), a}));
    }
  } else if (a.type().is_integer()) {
    for (const int value : {0, -1, 7, 8, -3}) {
      formulas.push_back(ir::make(Op::FloorDiv, {a, ir::constant(a.type(), value)}));
      formulas.push_back(ir::make(Op::Mod, {a, ir::constant(a.type(), value)}));
    }
  }
  return formulas;
}

std::vector<Expr> casts(const Expr& a, const Expr& /*unused*/) {
  std::vector<Expr> formulas;
  for (const Scalar to : all_scalars) {
    formulas.push_back(ir::cast(to, a));
  }
  return formulas;
}

TEST_P(OnEachTarget, OperationsMatchTheInterpreter) {
  Comparison comparison;
  for (const Scalar scalar : all_scalars) {
    const Values values = awkward_values(scalar);
    Values a;
    Values b;
    for (const Value first : values) {
      a.insert(a.end(), values.size(), first);
      b.insert(b.end(), values.begin(), values.end());
    }
    for (const int lanes : {1, 7}) {
      comparison.add({scalar, lanes}, a, b, operations);
      comparison.add({scalar, lanes}, values, values, operations_with_constants);
    }
  }
  RUN_OR_SKIP(comparison.batch);
  comparison.check();
}

TEST_P(OnEachTarget, CastsMatchTheInterpreter) {
  Comparison comparison;
  for (const Scalar scalar : all_scalars) {
    const Values values = awkward_values(scalar);
    for (const int lanes : {1, 3, 16}) {
      comparison.add({scalar, lanes}, values, values, casts);
    }
  }
  RUN_OR_SKIP(comparison.batch);
  comparison.check();
}

TEST_P(OnEachTarget, EveryHalfWidensAndRoundsBack) {
  Values all(1 << 16);
  std::iota(all.begin(), all.end(), 0);
  Comparison comparison;
  for (const Scalar half : {Scalar::F16, Scalar::BF16}) {
    comparison.add({half, 8}, all, all, [&](const Expr& a, const Expr&) {
      const Expr wide = ir::cast(Scalar::F32, a);
      const Expr tie = ir::make(Op::Mul, {wide, ir::real_constant(wide.type(), 1.5)});
      return std::vector{wide, ir::cast(half, tie)};
    });
  }
  RUN_OR_SKIP(comparison.batch);
  comparison.check();
}

/// The documented order: the upper half onto the lower, and an odd lane last.
Value fold(Op op, Type type, const Values& lanes) {
  const size_t half = lanes.size() / 2;
  if (half == 0) {
    return lanes.front();
  }
  Values folded;
  for (size_t i = 0; i < half; ++i) {
    folded.push_back(reference::apply(op, type, lanes[i], lanes[half + i]));
  }
  const Value rest = fold(op, type, folded);
  return lanes.size() % 2 == 0 ? rest : reference::apply(op, type, rest, lanes.back());
}

TEST_P(OnEachTarget, LanesReduceAsAHalvingTree) {
  const std::vector<std::pair<Op, Scalar>> reductions{
      {Op::Add, Scalar::F32}, {Op::Max, Scalar::F64},    {Op::Add, Scalar::BF16},
      {Op::Mul, Scalar::I8},  {Op::BitOr, Scalar::Bool}, {Op::BitAnd, Scalar::Bool}};
  Batch batch;
  std::vector<std::pair<ir::Symbol, Value>> results;
  for (const auto& [op, scalar] : reductions) {
    for (const int lanes : {2, 13, 256}) {
      Values values;
      for (int i = 0; i < lanes; ++i) {
        values.push_back(reference::from_real(scalar, i == 5 ? 0 : 100 * std::sin(i + 1)));
      }
      const Expr vector = ir::load(batch.array(scalar, values), indices(index(0), lanes));
      results.emplace_back(batch.array(scalar, {0}), fold(op, scalar, values));
      batch.add({{ir::Store{results.back().first, index(0), ir::vector_reduce(op, vector)}}});
    }
  }
  RUN_OR_SKIP(batch);
  for (const auto& [output, expected] : results) {
    EXPECT_EQ(batch.contents(output), Values{expected}) << ir::to_string(output.type());
  }
}

TEST_P(OnEachTarget, TailMasksAreRightForAnyBounds) {
  constexpr int lanes = 5;
  constexpr Value most = std::numeric_limits<Value>::max();
  const Values points{-most + 20, -(Value{1} << 32), -9, -1, 0, 3, 8, Value{1} << 32, most - 20};
  Batch batch;
  std::vector<std::pair<ir::Symbol, Values>> results;
  for (const Op op : {Op::Less, Op::GreaterEqual, Op::Equal, Op::InRange}) {
    for (const int64_t stride : {1, -3}) {
      Values bases;
      Values bounds;
      Values expected;
      for (size_t i = 0; i < points.size() * points.size(); ++i) {
        bases.push_back(points[i / points.size()]);
        const Value bound = points[i % points.size()];
        bounds.push_back(op == Op::InRange ? std::abs(bound) : bound);
        for (int lane = 0; lane < lanes; ++lane) {
          const Value at = bases.back() + lane * stride;
          expected.push_back(op == Op::InRange ? static_cast<Value>(at >= 0 && at < bounds.back())
                                               : reference::apply(op, Scalar::I64, at, bound));
        }
      }
      const ir::Symbol i("i", Scalar::Index);
      const auto scalar = [&](const Values& values) {
        return ir::cast(Scalar::Index, ir::load(batch.array(Scalar::I64, values), ir::var(i)));
      };
      const Expr mask = ir::make(
          op, {indices(scalar(bases), lanes, stride), ir::broadcast(scalar(bounds), lanes)});
      results.emplace_back(batch.array(Scalar::Bool, Values(expected.size())), expected);
      const Expr at = indices(ir::make(Op::Mul, {ir::var(i), index(lanes)}), lanes);
      batch.add({{ir::For{i,
                          index(0),
                          index(std::ssize(bases)),
                          ir::LoopKind::Serial,
                          {{ir::Store{results.back().first, at, mask}}}}}});
    }
  }
  RUN_OR_SKIP(batch);
  for (const auto& [output, expected] : results) {
    EXPECT_EQ(batch.contents(output), expected);
  }
}

}  // namespace
}  // namespace weft::codegen::test
