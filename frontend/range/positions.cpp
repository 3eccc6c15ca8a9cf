#include "frontend/range/positions.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "frontend/check/linear_form.h"

namespace weft::frontend {
namespace {

using ir::Op;

constexpr int most_steps = 500;  // For each site.

enum class Claim : uint8_t { NotNegative, BelowExtent };

struct Definitions {
  Definitions(const ir::Program& program, const Needs& needs) {
    for (const Evaluation& evaluation : needs.evaluations()) {
      // One value is a definition. Any update of the tensor comes after it.
      if (evaluation.values.size() == 1 && !program.tensor(evaluation.tensor).format) {
        values[evaluation.tensor] = evaluation.values.front();
      } else {
        values.erase(evaluation.tensor);
      }
      bind(evaluation.binders);
      for (const ir::Expr& node : needs.nodes(evaluation)) {
        if (node.op() == Op::Reduce) {
          bind(ir::as_reduction(node).binders);
        }
      }
    }
  }

  void bind(const std::vector<ir::Binder>& binders) {
    for (const ir::Binder& binder : binders) {
      if (binder.end) {
        ends[binder.index] = binder.end;
      }
    }
  }

  std::map<ir::Symbol, ir::Expr> values;  // Of the dense tensors that have no update.
  std::map<ir::Symbol, ir::Expr> ends;    // Of the indices that have a range.
};

class Induction {
 public:
  Induction(const Definitions& definitions, ValueRanges& ranges, ir::Expr extent)
      : definitions_(definitions), ranges_(ranges), extent_(std::move(extent)) {}

  /// What sizes must meet for `subscript` to be in range, if any can.
  std::optional<std::vector<ir::Expr>> provisos_for(const ir::Expr& subscript) {
    const bool is_proven = suppose_less(integer(0), extent_) && is_position(subscript);
    return is_proven ? std::optional(provisos_) : std::nullopt;
  }

 private:
  bool is_position(const ir::Expr& value) {
    return proves(Claim::NotNegative, value) && proves(Claim::BelowExtent, value);
  }

  /// What was supposed on the way to a failure is taken back.
  bool proves(Claim claim, const ir::Expr& value) {
    const ValueRange range = ranges_.of(value);
    if (claim == Claim::NotNegative
            ? range.least >= 0
            : range.greatest < std::max<Number>(ranges_.of(extent_).least, 1)) {
      return true;
    }
    const std::pair before(hypotheses_.size(), provisos_.size());
    if (++steps_ <= most_steps && follows_from_operands(claim, value)) {
      return true;
    }
    hypotheses_.resize(before.first);
    provisos_.resize(before.second);
    return false;
  }

  bool follows_from_operands(Claim claim, const ir::Expr& value) {
    const bool is_upper = claim == Claim::BelowExtent;
    if (ranges_.is_uniform(value) && value.type() == ir::Scalar::I64) {
      return is_upper ? is_within_extent(value, 1)
                      : !ir::as_integer(value) && suppose_less(integer(-1), value);
    }
    switch (value.op()) {
      case Op::Var: {
        const auto end = definitions_.ends.find(value.symbol());
        return is_upper && end != definitions_.ends.end() && is_within_extent(end->second, 0);
      }
      case Op::If:
        return proves(claim, value.arg(1)) && proves(claim, value.arg(2));
      case Op::Min:
      case Op::Max:
        return is_upper == (value.op() == Op::Min)
                   ? proves(claim, value.arg(0)) || proves(claim, value.arg(1))
                   : proves(claim, value.arg(0)) && proves(claim, value.arg(1));
      case Op::Mod:
        return value.arg(1) == extent_;
      case Op::Cast:
        return of_cast(claim, value);
      case Op::Reduce:
        return of_reduction(claim, value);
      case Op::Access:
        return of_element(claim, value);
      default:
        return false;
    }
  }

  bool of_cast(Claim claim, const ir::Expr& cast) {
    if (!cast.arg(0).type().is_integer()) {
      return false;
    }
    if (ranges_.cannot_wrap(cast)) {
      return proves(claim, cast.arg(0));
    }
    const Number greatest = range_of(cast.type()).greatest;
    return (ranges_.of(extent_).greatest <= greatest ||
            suppose_less(extent_, integer(static_cast<int64_t>(greatest) + 2))) &&
           is_position(cast.arg(0));
  }

  /// An empty `min` gives the greatest value of its type, and an empty `max` the least.
  bool of_reduction(Claim claim, const ir::Expr& value) {
    const ir::Reduction reduction = ir::as_reduction(value);
    const bool is_upper = claim == Claim::BelowExtent;
    if (!is_position_of_best(value)) {
      return reduction.reducer == (is_upper ? ir::Reducer::Max : ir::Reducer::Min) &&
             proves(claim, reduction.body);
    }
    const auto& [index, begin, end] = reduction.binders.front();
    return is_upper ? is_within_extent(end, 0)
                    : ranges_.is_uniform(begin) && ranges_.is_uniform(end) &&
                          proves(claim, begin) && suppose_less(begin, end);
  }

  /// An element is made of earlier ones, of which the claim may be taken to hold.
  bool of_element(Claim claim, const ir::Expr& access) {
    if (const ir::Expr written_out = ranges_.definition_of(access)) {
      return proves(claim, written_out);
    }
    const auto definition = definitions_.values.find(access.symbol());
    if (definition == definitions_.values.end()) {
      return false;
    }
    const std::pair hypothesis(access.symbol(), claim);
    if (std::ranges::count(hypotheses_, hypothesis) > 0) {
      return true;
    }
    hypotheses_.push_back(hypothesis);
    return proves(claim, definition->second);
  }

  /// Whether `bound + margin` is at most the extent.
  bool is_within_extent(const ir::Expr& bound, int64_t margin) {
    return ranges_.is_uniform(bound) && ranges_.of(bound).magnitude() <= max_index_magnitude &&
           constant_difference(extent_, bound).value_or(-1) >= margin;
  }

  /// False if that cannot be.
  bool suppose_less(const ir::Expr& a, const ir::Expr& b) {
    const ir::Expr proviso = ir::make(Op::Less, {a, b});
    if (ranges_.of(a).greatest >= ranges_.of(b).least &&
        std::ranges::count(provisos_, proviso) == 0) {
      provisos_.push_back(proviso);
    }
    return ranges_.of(a).least < ranges_.of(b).greatest;
  }

  const Definitions& definitions_;
  ValueRanges& ranges_;
  ir::Expr extent_;
  std::vector<std::pair<ir::Symbol, Claim>> hypotheses_;
  std::vector<ir::Expr> provisos_;
  int steps_ = 0;
};

}  // namespace

void vouch_for_positions(const ir::Program& program, const Needs& needs, ValueRanges& ranges,
                         ExprMap<ir::Expr>& unproven) {
  const Definitions definitions(program, needs);
  for (auto site = unproven.begin(); site != unproven.end();) {
    auto& [condition, surely_in_range] = *site;
    const ir::Expr& extent = condition.arg(1);
    const bool is_candidate = !surely_in_range && condition.arg(0)->reads_memory &&
                              ranges.of(extent).magnitude() <= max_index_magnitude;
    const auto provisos =
        is_candidate ? Induction(definitions, ranges, extent).provisos_for(condition.arg(0))
                     : std::nullopt;
    for (const ir::Expr& proviso : provisos.value_or(std::vector<ir::Expr>())) {
      surely_in_range = surely_in_range ? ir::make(Op::And, {surely_in_range, proviso}) : proviso;
    }
    site = provisos && provisos->empty() ? unproven.erase(site) : std::next(site);
  }
}

}  // namespace weft::frontend
