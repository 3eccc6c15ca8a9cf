#include "schedule/softmax_sums.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/traverse.h"
#include "schedule/reduction_stages.h"

namespace weft::schedule {
namespace {

using namespace ir;

/// The search gives up on a path through more definitions, and after this many steps in all.
constexpr int max_unfolding_depth = 16;
constexpr int max_steps = 4096;

/// The only binder of a float reduction of this kind.
std::optional<Binder> binder_of(const Expr& expr, Reducer reducer) {
  if (expr.op() != Op::Reduce || !expr.type().is_float()) {
    return std::nullopt;
  }
  const Reduction reduction = as_reduction(expr);
  return reduction.reducer == reducer && reduction.binders.size() == 1
             ? std::optional(reduction.binders.front())
             : std::nullopt;
}

bool is_widening(const Expr& expr) {
  return expr.op() == Op::Cast && expr.type().is_float() && expr.arg(0).type().is_float() &&
         expr.type().bits() > expr.arg(0).type().bits();
}

class Search {
 public:
  Search(const Pipeline& pipeline, const Stage& stage)
      : program_(pipeline.program), holder_(stage.tensor) {
    for (auto earlier = pipeline.stages.begin(); &*earlier != &stage; ++earlier) {
      if (earlier->recurrence == 0 && is_on_demand(pipeline, *earlier)) {
        definitions_[earlier->tensor] = &*earlier;
      }
    }
  }

  std::optional<SoftmaxSums> run(const Expr& value) {
    // The first pass picks the maximum, which the value may also read before any sum.
    restated(value);
    if (!maximum_) {
      return std::nullopt;
    }
    found_.sums.clear();
    restated_.clear();
    trail_.clear();
    steps_left_ = max_steps;
    found_.value = restated(value);
    found_.unfolded = {trail_.begin(), trail_.end()};
    return found_.sums.empty() ? std::nullopt : std::optional(std::move(found_));
  }

 private:
  /// A multiplier or divisor that has left its sum.
  struct Factor {
    Op op;
    Expr value;
    bool is_masked;
  };

  /// What `x - max x` is multiplied or divided by, if anything.
  struct Gain {
    Op op = Op::Mul;
    Expr value;
    bool operator==(const Gain&) const = default;
  };

  /// What is found on the way from a sum's term down to its weight.
  struct Weighting {
    Binder key;
    std::vector<Factor> factors;
    Expr mask;        // An `if` that gives 0 in place of the weight,
    size_t kept = 0;  // and its argument that has the weight.
  };

  /// What `attempt` makes of the definition that `expr` reads. Empty if there is none, or no luck.
  Expr through_definition(const Expr& expr, const std::function<Expr(const Expr&)>& attempt) {
    const auto definition = definitions_.find(expr.symbol());
    if (expr.op() != Op::Access || definition == definitions_.end() ||
        depth_ == max_unfolding_depth || --steps_left_ < 0) {
      return {};
    }
    Substitution subscripts;
    for (size_t d = 0; d < expr.args().size(); ++d) {
      subscripts[definition->second->indices[d].index] = expr.arg(d);
    }
    const size_t known = trail_.size();
    trail_.push_back(expr.symbol());
    const Symbol outer = std::exchange(holder_, expr.symbol());
    ++depth_;
    Expr result = attempt(substitute(definition->second->value, subscripts));
    --depth_;
    holder_ = outer;
    trail_.resize(result ? trail_.size() : known);
    return result;
  }

  /// Equality, but for the names of bound indices and for temporaries that only one side uses.
  bool is_same(const Expr& a, const Expr& b) {
    if (a == b || a.type() != b.type() || --steps_left_ < 0) {
      return a == b;
    }
    if (a.op() == b.op() && a.symbol() == b.symbol() && a->integer == b->integer &&
        !a.args().empty() && a.args().size() == b.args().size()) {
      Substitution renamed;
      for (size_t n = 0; a.op() == Op::Reduce && n + 1 < a.args().size(); n += 3) {
        renamed[b.arg(n).symbol()] = a.arg(n);
      }
      return std::ranges::equal(a.args(), b.args(), [&](const Expr& left, const Expr& right) {
        return is_same(left, substitute(right, renamed));
      });
    }
    const auto unfolds_to = [&](const Expr& read, const Expr& other) {
      return through_definition(
          read, [&](const Expr& value) { return is_same(value, other) ? value : Expr(); });
    };
    return unfolds_to(a, b) || unfolds_to(b, a);
  }

  /// The `max` that `expr` is or reads, if it is that of `score` over `key`.
  Expr maximum_of(const Expr& expr, const Expr& score, const Binder& key) {
    if (!binder_of(expr, Reducer::Max)) {
      return through_definition(expr,
                                [&](const Expr& value) { return maximum_of(value, score, key); });
    }
    const bool fits = !uses(expr, key.index) && is_same(expr, reduce({Reducer::Max, {key}, score}));
    return fits && (!maximum_ || is_same(expr, maximum_)) ? expr : Expr();
  }

  /// `score`, but -inf where the mask gives 0.
  Expr masked(const Expr& score, const Weighting& way) {
    const Expr lowest = identity_of(Op::Max, score.type());
    const std::function<Expr(const Expr&)> if_masked = [&](const Expr& value) {
      if (value.op() != Op::If) {
        return through_definition(value, if_masked);
      }
      return value.arg(3 - way.kept) == lowest && is_same(value.arg(0), way.mask.arg(0)) ? value
                                                                                         : Expr();
    };
    if (!way.mask || if_masked(score)) {
      return score;
    }
    std::vector<Expr> args{way.mask.arg(0), lowest, lowest};
    args[way.kept] = score;
    return make(Op::If, std::move(args));
  }

  bool is_never_negative(const Expr& expr) {
    const auto definition = definitions_.find(expr.symbol());
    switch (--steps_left_ < 0 ? Op::Neg : expr.op()) {
      case Op::Constant:
        return expr.type().is_float() && expr->real > 0;
      case Op::Var:
        return std::ranges::count(program_.sizes, expr.symbol(), &SizeBinding::size) > 0;
      case Op::Access:
        return definition != definitions_.end() && is_never_negative(definition->second->value);
      case Op::Cast:
      case Op::Mul:
      case Op::Div:
        return expr.type().is_float() && std::ranges::all_of(expr.args(), [&](const Expr& arg) {
                 return is_never_negative(arg);
               });
      case Op::Abs:
      case Op::Exp:
      case Op::Sqrt:
      case Op::Rsqrt:
        return expr.type().is_float();
      default:
        return false;
    }
  }

  /// A gain that is not negative keeps the order of the scores, so it can go into each of them.
  Expr scaled_weight_for(const Expr& product, const Weighting& way) {
    for (size_t side = 0; side < (product.op() == Op::Mul ? 2U : 1U); ++side) {
      const Gain gain{product.op(), product.arg(1 - side)};
      if (!uses(gain.value, way.key.index) && is_never_negative(gain.value)) {
        return weight_for(product.arg(side), way, gain);
      }
    }
    return {};
  }

  /// A Read of the weight, if `exponent` is `x - max x`. Under a mask, the `max` must have it too.
  Expr weight_for(const Expr& exponent, const Weighting& way, const Gain& gain) {
    if (!gain.value && (exponent.op() == Op::Mul || exponent.op() == Op::Div)) {
      return scaled_weight_for(exponent, way);
    }
    if (exponent.op() != Op::Sub) {
      return through_definition(exponent,
                                [&](const Expr& value) { return weight_for(value, way, gain); });
    }
    const Expr& x = exponent.arg(0);
    const Expr maximum =
        !maximum_ || gain == gain_ ? maximum_of(exponent.arg(1), masked(x, way), way.key) : Expr();
    if (maximum && !maximum_) {
      maximum_ = maximum;
      gain_ = gain;
      const Expr score = masked(gain.value ? make(gain.op, {x, gain.value}) : x, way);
      found_ = {way.key, score, Symbol("max", maximum.type()), Symbol("weight", maximum.type())};
    }
    return maximum ? read(found_.weight) : Expr();
  }

  Expr weighted_choice(const Expr& choice, Weighting& way) {
    const Expr zero = constant(choice.type(), 0);
    if (way.mask || (choice.arg(1) != zero && choice.arg(2) != zero)) {
      return {};
    }
    way.mask = choice;
    way.kept = choice.arg(2) == zero ? 1 : 2;
    std::vector<Expr> args = choice.args();
    args[way.kept] = weighted(args[way.kept], way);
    if (!args[way.kept]) {
      way.mask = {};
      return {};
    }
    for (Factor& factor : way.factors) {
      factor.is_masked = true;
    }
    // The weight of a score of -inf is 0 by itself.
    return args[way.kept].op() == Op::Read ? args[way.kept] : with_args(choice, args);
  }

  /// `term` as a multiple of the weight, without the factors that are added to `way`.
  Expr weighted(const Expr& term, Weighting& way) {
    if (--steps_left_ < 0) {
      return {};
    }
    if (term.op() == Op::Exp) {
      return weight_for(term.arg(0), way, {});
    }
    if (term.op() == Op::If) {
      return weighted_choice(term, way);
    }
    if (term.op() == Op::Access) {
      return through_definition(term, [&](const Expr& value) { return weighted(value, way); });
    }
    const bool is_linear = term.op() == Op::Div || term.op() == Op::Neg || is_widening(term);
    const size_t sides = term.op() == Op::Mul ? 2 : static_cast<size_t>(is_linear);
    for (size_t side = 0; side < sides; ++side) {
      std::vector<Expr> args = term.args();
      args[side] = weighted(term.arg(side), way);
      if (!args[side]) {
        continue;
      }
      const Expr& other = term.arg(args.size() - 1 - side);
      if (args.size() == 2 && !uses(other, way.key.index) && restated(other) != other) {
        way.factors.push_back({term.op(), restated(other), false});
        return args[side];
      }
      return with_args(term, std::move(args));
    }
    return {};
  }

  /// Without the temporaries that are cheap, which need then not be kept for it.
  Expr unfolded_condition(const Expr& condition) {
    return replace(condition, [&](const Expr& part) {
      return through_definition(part, [&](const Expr& value) {
        return contains(value, Op::Reduce) ? Expr() : unfolded_condition(value);
      });
    });
  }

  /// Whether the mask leaves no term. The keys are searched only in the rare case that it may.
  Expr hides_all(const Weighting& way) {
    const Expr maximum = read(found_.maximum);
    const Expr condition = unfolded_condition(way.mask.arg(0));
    const Expr is_hidden = way.kept == 1 ? make(Op::Not, {condition}) : condition;
    return make(Op::And, {make(Op::Equal, {maximum, identity_of(Op::Max, maximum.type())}),
                          reduce({Reducer::All, {way.key}, is_hidden}, way.mask->location)});
  }

  Expr restated_sum(const Expr& sum, const Binder& key) {
    Weighting way{key};
    const Expr term = weighted(as_reduction(sum).body, way);
    if (!term) {
      return sum;
    }
    const Type type = sum.type();
    found_.sums.push_back({holder_.name().substr(0, holder_.name().find('.')),
                           substitute(term, {{key.index, var(found_.key.index)}}),
                           Symbol("sum", type)});
    // Blocks of -inf add nothing, but where that is all there is, each weight is `exp(-inf + inf)`.
    const Expr maximum = read(found_.maximum);
    const Expr is_void = way.mask ? hides_all(way) : Expr();
    const auto unless_void = [&](const Expr& value, int64_t neutral) {
      return is_void ? make(Op::If, {is_void, constant(value.type(), neutral), value}) : value;
    };
    const Expr shift = unless_void(make(Op::Sub, {maximum, maximum}), 0);
    Expr result = make(Op::Add, {read(found_.sums.back().result), cast(type.scalar, shift)});
    for (const auto& [op, value, is_masked] : way.factors) {
      result = make(op, {result, cast(type.scalar, is_masked ? unless_void(value, 1) : value)});
    }
    return make(Op::If, {less(key.begin, key.end), result, constant(type, 0)});
  }

  Expr restated_part(const Expr& part) {
    if (const std::optional<Binder> key = binder_of(part, Reducer::Sum)) {
      return restated_sum(part, *key);
    }
    if (part.op() == Op::Reduce) {
      // With a gain, the maximum that is kept is that of other scores.
      const bool is_maximum =
          maximum_ && !gain_.value && binder_of(part, Reducer::Max) && is_same(part, maximum_);
      return is_maximum ? read(found_.maximum) : part;
    }
    const Expr unfolded = through_definition(part, [&](const Expr& value) {
      const Expr result = restated(value);
      return result != value ? result : Expr();
    });
    return unfolded ? unfolded : part;
  }

  /// `expr` over the maximum and the sums, as far as it uses them outside other reductions.
  Expr restated(const Expr& expr) {
    return replace(expr, [&](const Expr& part) {
      if (part.op() != Op::Reduce && part.op() != Op::Access) {
        return Expr();
      }
      if (!restated_.contains(part)) {
        Expr result = restated_part(part);
        restated_.emplace(part, std::move(result));
      }
      return restated_.at(part);
    });
  }

  const Program& program_;
  std::map<Symbol, const Stage*> definitions_;
  Symbol holder_;
  Expr maximum_;
  Gain gain_;
  SoftmaxSums found_;
  std::vector<Symbol> trail_;
  std::unordered_map<Expr, Expr, ExprHash> restated_;
  int depth_ = 0;
  int steps_left_ = max_steps;
};

}  // namespace

std::optional<SoftmaxSums> find_softmax_sums(const Pipeline& pipeline, const Stage& stage) {
  return Search(pipeline, stage).run(stage.value);
}

}  // namespace weft::schedule
