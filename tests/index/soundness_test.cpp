// Whatever the index algebra claims of a random expression is checked at every point of a small
// iteration space. Each test also counts its claims, so that claiming nothing does not pass.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "ir/index/arithmetic.h"
#include "ir/index/inequality.h"
#include "ir/index/interval.h"
#include "ir/index/simplify.h"
#include "ir/print.h"
#include "ir/traverse.h"

namespace weft::ir {
namespace {

constexpr int seeds = 1000;

/// Two parameters of either sign, and two loops whose ranges use what is outside them.
constexpr size_t parameters = 2;
constexpr size_t variables = 4;
using Point = std::array<int64_t, variables>;

/// The values here are small enough for a double, and this shares nothing with `floor_divide`.
int64_t quotient(int64_t a, int64_t b) {
  return b == 0 ? 0 : std::lround(std::floor(static_cast<double>(a) / static_cast<double>(b)));
}

int64_t apply(Op op, int64_t a, int64_t b) {
  switch (op) {
    case Op::Add:
      return a + b;
    case Op::Sub:
      return a - b;
    case Op::Mul:
      return a * b;
    case Op::FloorDiv:
      return quotient(a, b);
    case Op::Mod:
      return b == 0 ? 0 : a - b * quotient(a, b);
    case Op::Min:
    case Op::And:
      return std::min(a, b);
    case Op::Max:
    case Op::Or:
      return std::max(a, b);
    case Op::Neg:
      return -a;
    case Op::Not:
      return a == 0;
    case Op::Equal:
      return a == b;
    case Op::NotEqual:
      return a != b;
    case Op::Less:
      return a < b;
    case Op::LessEqual:
      return a <= b;
    case Op::Greater:
      return a > b;
    case Op::GreaterEqual:
      return a >= b;
    default:
      internal_error("no value for " + std::string(spelling(op)));
  }
}

/// A random loop nest under a random guard, with all of its points.
class Nest {
 public:
  explicit Nest(int seed) : random_(seed) {
    for (const char* name : {"M", "N", "i", "j"}) {
      const size_t outer = binders_.size();
      const bool is_parameter = outer < parameters;
      const Expr begin = is_parameter ? index_constant(between(-3, 0)) : value(1, outer);
      const Expr end = is_parameter ? index_constant(between(2, 4)) : begin + value(1, outer) + 2;
      binders_.push_back({Symbol(name, Scalar::Index), begin, end});
    }
    guard_ = condition(1);
    visit({}, 0);
  }

  Expr value(int depth, size_t visible = variables) {
    if (depth == 0 || between(0, 7) == 0) {
      return between(0, 2) == 0 ? index_constant(between(-4, 4))
                                : var(binders_[between(0, static_cast<int>(visible) - 1)].index);
    }
    const Expr first = value(depth - 1, visible);
    if (visible == variables && between(0, 11) == 0) {
      return make(Op::If, {condition(0), first, value(depth - 1)});
    }
    const Op op =
        pick({Op::Add, Op::Add, Op::Sub, Op::Mul, Op::FloorDiv, Op::Mod, Op::Min, Op::Max});
    const bool scales = op == Op::Mul || op == Op::FloorDiv || op == Op::Mod;
    return make(op, {first, scales && between(0, 3) > 0 ? index_constant(between(-3, 5))
                                                        : value(depth - 1, visible)});
  }

  Expr condition(int depth) {
    if (depth == 0 || between(0, 1) == 0) {
      const Op op =
          pick({Op::Less, Op::LessEqual, Op::Greater, Op::GreaterEqual, Op::Equal, Op::NotEqual});
      return make(op, {value(depth + 1), value(1)});
    }
    const Expr joined = make(pick({Op::And, Op::Or}), {condition(depth - 1), condition(depth - 1)});
    return between(0, 3) == 0 ? make(Op::Not, {joined}) : joined;
  }

  int64_t evaluate(const Expr& expr, const Point& point) const {
    switch (expr.op()) {
      case Op::Constant:
        return expr->integer;
      case Op::Var:
        return point[std::ranges::find(binders_, expr.symbol(), &Binder::index) - binders_.begin()];
      case Op::If:
        return evaluate(expr.arg(evaluate(expr.arg(0), point) != 0 ? 1 : 2), point);
      default:
        return apply(expr.op(), evaluate(expr.arg(0), point),
                     expr.args().size() > 1 ? evaluate(expr.arg(1), point) : 0);
    }
  }

  /// What is known inside the first `depth` ranges, and inside the guard if that is all of them.
  Facts facts(size_t depth = variables) const {
    Facts known;
    for (const Binder& binder : std::span(binders_).first(depth)) {
      known.assume_range(binder.index, binder.begin, binder.end);
    }
    known.assume(depth == variables ? guard_ : boolean(true));
    return known;
  }

  std::span<const Binder> loops() const { return std::span(binders_).subspan(parameters); }
  const Expr& guard() const { return guard_; }
  const std::vector<Point>& points() const { return points_; }

 private:
  int between(int least, int greatest) {
    return least + static_cast<int>(random_() % (greatest - least + 1));
  }

  Op pick(std::initializer_list<Op> ops) { return ops.begin()[random_() % ops.size()]; }

  void visit(Point point, size_t depth) {
    if (depth == variables) {
      if (evaluate(guard_, point) != 0) {
        points_.push_back(point);
      }
      return;
    }
    const int64_t end = evaluate(binders_[depth].end, point);
    for (point[depth] = evaluate(binders_[depth].begin, point); point[depth] < end;
         ++point[depth]) {
      visit(point, depth + 1);
    }
  }

  std::mt19937 random_;
  std::vector<Binder> binders_;
  Expr guard_;
  std::vector<Point> points_;
};

/// Calls `check` on each nest that has a point, and gives how many claims it counted.
int claims_over_nests(const std::function<bool(Nest&)>& check) {
  int claims = 0;
  for (int seed = 0; seed < seeds && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Nest nest(seed);
    claims += !nest.points().empty() && check(nest) ? 1 : 0;
  }
  return claims;
}

void expect_everywhere(const Nest& nest, const Expr& claim) {
  const auto failure = std::ranges::find_if(
      nest.points(), [&](const Point& point) { return nest.evaluate(claim, point) == 0; });
  EXPECT_TRUE(failure == nest.points().end())
      << to_string(claim) << " fails at " << testing::PrintToString(*failure);
}

TEST(IndexSoundness, TheNormalFormKeepsTheValue) {
  const int changed = claims_over_nests([](Nest& nest) {
    const Expr value = nest.value(3);
    const Expr normal = Polynomial(value).to_expr();
    expect_everywhere(nest, make(Op::Equal, {value, normal}));
    return normal != value;
  });
  EXPECT_GT(changed, seeds / 10);
}

TEST(IndexSoundness, SimplifyingKeepsValuesAndConditions) {
  const int changed = claims_over_nests([](Nest& nest) {
    Facts facts = nest.facts();
    bool any_changed = false;
    for (const Expr& before : {nest.value(3), nest.condition(2)}) {
      const Expr after = simplify(before, facts);
      expect_everywhere(nest, make(Op::Equal, {before, after}));
      any_changed = any_changed || after != before;
    }
    return any_changed;
  });
  EXPECT_GT(changed, seeds / 2);
}

TEST(IndexSoundness, NothingIsProvenThatOnePointRefutes) {
  const int sharp = claims_over_nests([](Nest& nest) {
    const Expr value = nest.value(3);
    int64_t least = nest.evaluate(value, nest.points().front());
    for (const Point& point : nest.points()) {
      least = std::min(least, nest.evaluate(value, point));
    }
    const Facts facts = nest.facts();
    EXPECT_FALSE(facts.proves_non_negative(Polynomial(value) - least - 1)) << to_string(value);
    return facts.proves_non_negative(Polynomial(value) - least);
  });
  EXPECT_GT(sharp, seeds / 10);
}

TEST(IndexSoundness, AConstantBoundHolds) {
  const int bounded = claims_over_nests([](Nest& nest) {
    const Expr value = nest.value(3);
    const std::optional<int64_t> bound = nest.facts().constant_upper_bound(value);
    if (bound) {
      expect_everywhere(nest, less_equal(value, index_constant(*bound)));
    }
    return bound.has_value();
  });
  EXPECT_GT(bounded, seeds / 4);
}

TEST(IndexSoundness, AnIntervalHoldsEveryValueAndUsesNoLoop) {
  const int bounded = claims_over_nests([](Nest& nest) {
    const Expr value = nest.value(3);
    Facts facts = nest.facts(parameters);
    const Interval range =
        interval_over(value, nest.loops(), facts, implied_inequalities(nest.guard()));
    if (!range.is_bounded()) {
      return false;
    }
    expect_everywhere(nest, both(less_equal(range.begin, value), less(value, range.end)));
    for (const Binder& loop : nest.loops()) {
      EXPECT_FALSE(uses(range.begin, loop.index) || uses(range.end, loop.index));
    }
    return true;
  });
  EXPECT_GT(bounded, seeds / 2);
}

TEST(IndexSoundness, ASolvedInequalitySaysTheSame) {
  const int solved = claims_over_nests([](Nest& nest) {
    const Expr index = var(nest.loops().back().index);
    const Expr value = index * nest.value(0) + nest.value(2);
    const std::optional<Solution> solution = solve(Polynomial(value), index.symbol());
    if (solution) {
      const Expr inside =
          solution->is_end ? less(index, solution->bound) : less_equal(solution->bound, index);
      expect_everywhere(nest, make(Op::Equal, {inside, less_equal(index_constant(0), value)}));
    }
    return solution.has_value();
  });
  EXPECT_GT(solved, seeds / 10);
}

}  // namespace
}  // namespace weft::ir
