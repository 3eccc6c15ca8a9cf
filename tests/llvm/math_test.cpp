// The errors that docs/math.md states, against long double. x86-64-v2 is the target without FMA.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numbers>
#include <random>

#include "tests/llvm/batch.h"

namespace weft::codegen::test {
namespace {

using ir::Expr;
using ir::Op;
using ir::Scalar;
using ir::Type;
using Real = long double;
namespace reference = ir::interpreter;

struct MathFunction {
  Op op;
  Real (*exact)(Real, Real);
  double ulps;
};

const std::vector<MathFunction> functions{
    {Op::Exp, [](Real x, Real) { return std::exp(x); }, 1.1},
    {Op::Log, [](Real x, Real) { return std::log(x); }, 1.0},
    {Op::Pow, [](Real x, Real y) { return std::pow(x, y); }, 1.5},
    {Op::Sin, [](Real x, Real) { return std::sin(x); }, 1.7},
    {Op::Cos, [](Real x, Real) { return std::cos(x); }, 1.7},
    {Op::Tanh, [](Real x, Real) { return std::tanh(x); }, 3.0},
    {Op::Sigmoid, [](Real x, Real) { return 1 / (1 + std::exp(-x)); }, 3.0},
    {Op::Erf, [](Real x, Real) { return std::erf(x); }, 1.5},
    {Op::Rsqrt, [](Real x, Real) { return 1 / std::sqrt(x); }, 1.5},
};

/// Set WEFT_MATH_SAMPLES to look harder.
int sample_count() {
  const char* count = std::getenv("WEFT_MATH_SAMPLES");
  return count != nullptr ? std::stoi(count) : 40000;
}

struct Sample {
  Values x;
  Values y;
};

Sample sample(Type type, Op op) {
  Sample points;
  const auto add = [&](Real x, Real y) {
    points.x.push_back(reference::from_real(type, x));
    points.y.push_back(reference::from_real(type, y));
  };
  std::vector<Real> special{0,     0.5,    1,      2,      3,     1 + 0x1p-23L, 0x1p24L + 2,
                            1e-45, 1e-39,  5e-324, 1e-310, 3e38,  1.7e308,      88.72283,
                            103.9, 709.78, 745.1,  0x1p20, 1e300, HUGE_VALL,    NAN};
  special.push_back(0x1.6ac5b262ca1ffp+849L);  // The f64 closest to a multiple of pi / 2.
  for (const Real x : special) {
    for (const Real y : special) {
      for (const int signs : {0, 1, 2, 3}) {
        add((signs & 1) != 0 ? -x : x, (signs & 2) != 0 ? -y : y);
      }
    }
  }
  std::mt19937_64 random(1);
  const auto within = [&](Real limit) {
    return std::uniform_real_distribution(-limit, limit)(random);
  };
  const Real widest = type.scalar == Scalar::F64 ? 746 : 104;
  for (int i = 0; i < sample_count(); ++i) {
    const Real any = reference::to_real(type, reference::from_bits(type, random()));
    const Real near_zero_of_sine =
        std::round(std::exp2(12 + within(12))) * std::numbers::pi_v<Real> / 2;
    const Real x =
        std::array{any, within(1.5), within(8), within(widest), near_zero_of_sine}[i % 5];
    if (op == Op::Pow) {
      add(std::abs(x), within(widest) / std::log(std::abs(x)));
    } else {
      add(x, 0);
    }
  }
  return points;
}

/// Infinite for a wrong NaN, infinity or sign.
Real error_in_ulps(Type type, Value actual, Real exact) {
  const Real got = reference::to_real(type, actual);
  const Real rounded = reference::to_real(type, reference::from_real(type, exact));
  if (std::isnan(exact) || std::isnan(got)) {
    return std::isnan(exact) && std::isnan(got) ? 0 : HUGE_VALL;
  }
  if (std::signbit(got) != std::signbit(exact) || std::isinf(rounded) || exact == 0) {
    return actual == reference::from_real(type, exact) ? 0 : HUGE_VALL;
  }
  const Value magnitude = reference::from_real(type, std::abs(exact));
  const Value below =
      reference::to_real(type, magnitude) > std::abs(exact) ? magnitude - 1 : magnitude;
  return std::abs(got - exact) /
         (reference::to_real(type, below + 1) - reference::to_real(type, below));
}

void check_accuracy(const MathFunction& function, Type type, const Sample& points,
                    const Values& results) {
  Real worst = 0;
  size_t where = 0;
  for (size_t i = 0; i < points.x.size(); ++i) {
    const Real exact = function.exact(reference::to_real(type, points.x[i]),
                                      reference::to_real(type, points.y[i]));
    if (const Real error = error_in_ulps(type, results[i], exact); error > worst) {
      worst = error;
      where = i;
    }
  }
  const std::string name = std::string(ir::spelling(function.op)) + "_" + ir::to_string(type);
  testing::Test::RecordProperty(name, std::to_string(worst));
  EXPECT_LE(worst, type.bits() == 16 ? 0.51 : function.ulps)
      << name << " of " << reference::to_string(type, points.x[where]) << ", "
      << reference::to_string(type, points.y[where]) << " gives "
      << reference::to_string(type, results[where]);
}

void check_same_bits(Type type, const Values& scalars, const Values& vectors) {
  for (size_t i = 0; i < scalars.size(); ++i) {
    if (!std::isnan(reference::to_real(type, scalars[i]))) {
      ASSERT_EQ(scalars[i], vectors[i]) << "a vector differs from a scalar at " << i;
    }
  }
}

TEST_P(OnEachTarget, MathFunctionsKeepTheirStatedError) {
  struct Case {
    const MathFunction* function;
    Sample points;
    ir::Symbol scalars;
    ir::Symbol vectors;
  };
  Batch batch;
  std::vector<Case> cases;
  for (const Scalar scalar : {Scalar::F32, Scalar::F64, Scalar::F16}) {
    for (const MathFunction& function : functions) {
      const Sample points = sample(scalar, function.op);
      const auto formula = [&](const Expr& x, const Expr& y) {
        return std::vector{
            ir::make(function.op, function.op == Op::Pow ? std::vector{x, y} : std::vector{x})};
      };
      cases.push_back({&function, points, batch.map(scalar, points.x, points.y, formula)[0],
                       batch.map({scalar, 8}, points.x, points.y, formula)[0]});
    }
  }
  RUN_OR_SKIP(batch);
  for (const auto& [function, points, scalars, vectors] : cases) {
    check_accuracy(*function, scalars.type(), points, batch.contents(scalars));
    check_same_bits(scalars.type(), batch.contents(scalars), batch.contents(vectors));
  }
}

TEST_P(OnEachTarget, ConstantPowersKeepTheErrorOfPow) {
  const std::vector<double> powers{2, 3, -1, -6, 0.5, 0};
  Sample points = sample(Scalar::F32, Op::Exp);
  Batch batch;
  const auto outputs = batch.map({Scalar::F32, 4}, points.x, {}, [&](const Expr& x, const Expr&) {
    std::vector<Expr> formulas;
    for (const double power : powers) {
      formulas.push_back(ir::make(Op::Pow, {x, ir::real_constant(x.type(), power)}));
    }
    return formulas;
  });
  RUN_OR_SKIP(batch);
  const MathFunction& pow = *std::ranges::find(functions, Op::Pow, &MathFunction::op);
  for (size_t i = 0; i < powers.size(); ++i) {
    std::ranges::fill(points.y, reference::from_real(Scalar::F32, powers[i]));
    check_accuracy(pow, Scalar::F32, points, batch.contents(outputs[i]));
  }
}

}  // namespace
}  // namespace weft::codegen::test
