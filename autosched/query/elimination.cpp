#include "autosched/query/elimination.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "autosched/query/demand.h"
#include "autosched/query/step_cost.h"
#include "ir/print.h"
#include "ir/traverse.h"
#include "schedule/reads.h"
#include "schedule/reduction_stages.h"
#include "schedule/rewrite/rewrites.h"
#include "schedule/sparsity.h"

namespace weft::autosched {
namespace {

using namespace ir;
using schedule::Contraction;

/// Up to here, every order of the indices is tried.
constexpr int most_exact_indices = 9;
/// Up to here, so is every way to fuse them. Beyond, a nest takes one index, two, or all the rest.
constexpr int most_freely_fused = 5;
constexpr size_t kept_plans = 32;
constexpr size_t kept_inner_plans = 6;
constexpr double per_step = 100;
/// A sparse step that saves nothing would only narrow the physical planner's choice.
constexpr double idle_step_share = 0.1;
constexpr size_t longest_label = 40;

struct Operand {
  Indices indices = 0;
  Join join;
  size_t merged = 0;    // The sparse tensors in it, if it is a union of several.
  Indices leading = 0;  // Of a sparse input that is not `const`: the index of its first level.
};

/// An index whose range uses others.
struct Dependence {
  Indices index;
  Indices used;
};

struct Plan {
  Indices reduced = 0;  // By it and its inner plans.
  Indices own = 0;
  double cost = 0;
  double total = 0;
  std::vector<std::shared_ptr<const Plan>> inner;
};
using Plans = std::vector<std::shared_ptr<const Plan>>;

/// Keeps the `most` cheapest.
void offer(Plans& plans, const Plan& plan, size_t most) {
  if (plans.size() < most || plan.total < plans.back()->total) {
    plans.insert(std::ranges::upper_bound(plans, plan.total, {}, &Plan::total),
                 std::make_shared<const Plan>(plan));
    plans.resize(std::min(plans.size(), most));
  }
}

class Search {
 public:
  Search(Survey& survey, const Context& context, const Expr& reduction, int64_t& effort)
      : survey_(survey),
        context_(context),
        contraction_(schedule::contraction_of(reduction)),
        space_(survey.space_of(context.definition, reduction)),
        free_(space_.used_by(reduction)),
        effort_(effort) {
    for (const Binder& binder : contraction_.binders) {
      const Indices index = space_.add(binder);
      bound_ |= index;
      from_data_ |= schedule::is_from_data(binder) ? index : 0;
      dependences_.push_back({index, space_.used_by(binder.begin) | space_.used_by(binder.end)});
    }
    SpreadEstimator estimator = survey.estimator_in(space_);
    masks_ = estimator.where(context.mask);
    std::erase_if(masks_, [&](const Presence& mask) { return !is_subset(mask.indices, free_); });
    root_masks_ = masks_;
    for (const schedule::Factor& factor : contraction_.factors) {
      operands_.push_back(operand_of(factor, estimator));
      const Op op = factor.is_condition ? Op::And : contraction_.algebra.times;
      intersect(masks_, estimator.where(mask_by(survey.program(), op, factor.value)));
    }
  }

  std::vector<Factoring> run() {
    const Plan whole{bound_, bound_, step_cost(bound_, bound_, {}, true)};
    std::vector<Factoring> found{described(whole, true)};
    if (std::cmp_less(std::popcount(bound_), contraction_.binders.size())) {
      return found;
    }
    if (std::popcount(bound_) > most_exact_indices) {
      orders_ = {greedy_order(false), greedy_order(true)};
    }
    for (const auto& plan : search(bound_, true)) {
      if (!plan->inner.empty()) {
        found.push_back(described(*plan, true));
      }
    }
    return found;
  }

 private:
  Operand operand_of(const schedule::Factor& factor, SpreadEstimator& estimator) const {
    const Expr& value = factor.value;
    const Spread& spread = estimator.of(value);
    Operand operand{space_.used_by(value)};
    if (factor.is_condition) {
      operand.join = estimator.where(value);
    } else if (spread.is_sparse() &&
               (contraction_.factors.size() == 1 ||
                (schedule::annihilates(contraction_.algebra.times, spread.fill) &&
                 schedule::is_same_fill(spread.fill, contraction_.algebra.zero)))) {
      operand.join = spread.join;
    }
    // A temporary that is just a sum is likely to be inlined.
    const Definition* source =
        value.op() == Op::Access ? survey_.draft().find(value.symbol()) : nullptr;
    const Expr& sum = source != nullptr ? source->value : value;
    if (!operand.join.empty() && (sum.op() == Op::Add || sum.op() == Op::Sub)) {
      operand.merged = schedule::certain_accesses(sum).size();
    }
    Expr read = value;
    while (read.args().size() == 1 && read.op() != Op::Access) {
      read = Expr(read.arg(0));
    }
    if (read.op() == Op::Access && !operand.join.empty()) {
      const Tensor& tensor = survey_.program().tensor(read.symbol());
      if (tensor.format && !tensor.is_const) {
        operand.leading = space_.used_by(read.arg(tensor.format->levels.front().dimension));
      }
    }
    return operand;
  }

  /// The indices that share a factor or a range with one of `set`.
  Indices touching(Indices set, bool by_either_side) const {
    Indices all = set;
    for (const Operand& operand : operands_) {
      all |= (operand.indices & set) != 0 ? operand.indices : 0;
    }
    for (const auto& [index, used] : dependences_) {
      all |= ((by_either_side ? index | used : index) & set) != 0 ? index | used : 0;
    }
    return all;
  }

  std::vector<Indices> components(Indices set) const {
    std::vector<Indices> found;
    while (set != 0) {
      Indices component = set & -set;
      for (Indices before = 0; before != component;) {
        before = std::exchange(component, touching(component, true) & set);
      }
      found.push_back(component);
      set &= ~component;
    }
    return found;
  }

  /// Whether `set` can be reduced while the other indices are still open.
  bool is_closed(Indices set) const {
    return std::ranges::none_of(dependences_, [&](const Dependence& dependence) {
      return (dependence.used & set) != 0 && (dependence.index & set) == 0;
    });
  }

  Join masks_for(Indices indices, bool is_root) const {
    Join masks = is_root ? root_masks_ : masks_;
    std::erase_if(masks, [&](const Presence& mask) { return !is_subset(mask.indices, indices); });
    return masks;
  }

  const Outcome& outcome(Indices reduced, bool is_root) {
    const auto [known, is_new] = outcomes_.try_emplace({reduced, is_root});
    if (is_new) {
      Join join;
      for (const Operand& operand : operands_) {
        if (is_root || (operand.indices & reduced) != 0) {
          intersect(join, operand.join);
        }
      }
      const Indices indices = is_root ? free_ : touching(reduced, false) & ~reduced;
      known->second = outcome_of(space_, join, masks_for(indices, is_root), indices);
    }
    return known->second;
  }

  bool belongs(const Operand& operand, Indices reduced, Indices own, bool is_root) const {
    return (operand.indices & reduced & ~own) == 0 && (is_root || (operand.indices & own) != 0);
  }

  double step_cost(Indices reduced, Indices own, const std::vector<Indices>& inner, bool is_root) {
    ++effort_;
    const Outcome& result = outcome(reduced, is_root);
    Loops loops{.indices = own | result.indices, .join = masks_for(result.indices, is_root)};
    const auto add = [&](Indices indices, const Join& join) {
      ++loops.operands;
      intersect(loops.join, join);
      if (join.empty() || !is_subset(indices, indices_of(join))) {
        loops.dense.push_back(indices);
      }
    };
    for (const Operand& operand : operands_) {
      if (belongs(operand, reduced, own, is_root)) {
        loops.merged += operand.merged;
        add(operand.indices, operand.join);
        if ((operand.leading & own) != 0 && (operand.indices & ~own) != 0) {
          loops.transposed += operand.join.front().statistics.entries.likely;
        }
      }
    }
    // One partial result can be made as its rows are read. Another is seldom in that order.
    bool has_rows = false;
    for (const Indices part : inner) {
      const Outcome& partial = outcome(part, false);
      add(partial.indices, partial.join);
      if (partial.is_gathered && std::popcount(partial.indices) > 1 &&
          std::exchange(has_rows, true)) {
        loops.transposed += partial.entries;
      }
    }
    if (loops.operands == 0 && contraction_.algebra.reducer == Reducer::Sum && !is_root) {
      return per_step;  // It is a count.
    }
    if (!survey_.is_sparse_kernel()) {
      return (per_step + arithmetic_cost(space_, loops)) * (is_root ? 1 : result.risk);
    }
    const double cost = per_step + loop_cost(space_, loops, result);
    if (is_root) {
      return context_.is_stored ? (cost + result.cost) * result.risk : cost;
    }
    // Avoiding a step that could blow up gains nothing if the result could too.
    const Outcome& last = outcome(bound_, true);
    const bool adds_risk = !last.is_compressed || result.risk > last.risk;
    return (cost + result.cost) * (adds_risk ? result.risk : 1);
  }

  /// The sets of indices that the last step of a plan for `reduced` may take.
  std::set<Indices> last_steps(Indices reduced, bool is_root) const {
    std::set<Indices> steps{reduced};
    if (is_root) {
      steps.insert(0);
    }
    for (const std::vector<Indices>& order : orders_) {
      Indices last = 0;
      for (auto index = order.rbegin(); index != order.rend() && std::popcount(last) < 3; ++index) {
        last |= *index & reduced;
        steps.insert(last != 0 ? last : reduced);
      }
    }
    for (Indices own = reduced; orders_.empty() && own != 0; own = (own - 1) & reduced) {
      if (std::popcount(own) <= 2 || std::popcount(reduced) <= most_freely_fused) {
        steps.insert(own);
      }
    }
    return steps;
  }

  const Plans& search(Indices reduced, bool is_root) {
    const auto [known, is_new] = plans_.try_emplace({reduced, is_root});
    if (is_new) {
      for (const Indices own : last_steps(reduced, is_root)) {
        try_step(reduced, own, is_root, known->second);
      }
    }
    return known->second;
  }

  /// Offers the step with the best plans for what it reads, and with each of those changed alone.
  void try_step(Indices reduced, Indices own, bool is_root, Plans& plans) {
    const std::vector<Indices> inner = components(reduced & ~own);
    const auto is_read = [&](const Operand& one) { return belongs(one, reduced, own, is_root); };
    const bool is_idle = inner.size() == 1 && std::ranges::none_of(operands_, is_read);
    if (is_idle || (own != reduced && (own & from_data_) != 0) ||
        !std::ranges::all_of(inner, [&](Indices part) { return is_closed(part); })) {
      return;
    }
    const size_t most = is_root ? kept_plans : kept_inner_plans;
    Plan plan{reduced, own};
    for (const Indices part : inner) {
      plan.total += plan.inner.emplace_back(search(part, false).front())->total;
    }
    if (plans.size() == most && plan.total >= plans.back()->total) {
      return;
    }
    plan.cost = step_cost(reduced, own, inner, is_root);
    plan.cost += survey_.is_sparse_kernel() && !is_root ? plan.cost * idle_step_share : 0;
    plan.total += plan.cost;
    offer(plans, plan, most);
    for (size_t n = 0; n < inner.size(); ++n) {
      const Plans& others = search(inner[n], false);
      for (size_t rank = 1; rank < others.size(); ++rank) {
        Plan changed = plan;
        changed.total += others[rank]->total - others.front()->total;
        changed.inner[n] = others[rank];
        offer(plans, changed, most);
      }
    }
  }

  /// Takes next the index that gives the smallest result, or the cheapest step.
  std::vector<Indices> greedy_order(bool by_size) {
    std::vector<Indices> order;
    for (Indices gone = 0; gone != bound_; gone |= order.back()) {
      std::pair<double, Indices> best;
      for (const Indices index : members(bound_ & ~gone)) {
        const std::vector<Indices> all = components(gone | index);
        const Indices set =
            *std::ranges::find_if(all, [&](Indices one) { return (one & index) != 0; });
        const double score = by_size ? outcome(set, false).entries
                                     : step_cost(set, index, components(set & ~index), false);
        if (is_closed(set) && (best.second == 0 || score < best.first)) {
          best = {score, index};
        }
      }
      order.push_back(best.second);
    }
    return order;
  }

  std::vector<std::string> names_of(Indices set) const {
    std::vector<std::string> names;
    for (const Indices index : members(set)) {
      names.push_back(space_.symbol(index).name());
    }
    return names;
  }

  const Expr& form_of(Indices reduced) {
    Expr& form = forms_[reduced];
    if (!form) {
      std::set<Symbol> indices;
      std::vector<Symbol> free;
      for (const Indices index : members(reduced)) {
        indices.insert(space_.symbol(index));
      }
      for (const Indices index : members(outcome(reduced, false).indices)) {
        free.push_back(space_.symbol(index));
      }
      form = pattern_of(part_over(contraction_, indices), free).form;
    }
    return form;
  }

  const std::string& label_of(size_t factor) {
    std::string& label = labels_[factor];
    if (label.empty()) {
      const Expr& value = contraction_.factors[factor].value;
      label = to_string(value);
      label = label.size() > longest_label ? label.substr(0, longest_label - 3) + "..." : label;
      label = value.op() == Op::Access || value.args().size() < 2 ? label : "(" + label + ")";
    }
    return label;
  }

  Factoring described(const Plan& plan, bool is_root) {
    Factoring step{.indices = names_of(plan.reduced),
                   .own = names_of(plan.own),
                   .form = is_root ? Expr() : form_of(plan.reduced),
                   .cost = plan.cost,
                   .entries = outcome(plan.reduced, is_root).entries};
    std::vector<std::string> parts;
    for (size_t n = 0; n < operands_.size(); ++n) {
      if (belongs(operands_[n], plan.reduced, plan.own, is_root)) {
        parts.push_back(label_of(n));
      }
    }
    for (const auto& inner : plan.inner) {
      parts.push_back(step.inner.emplace_back(described(*inner, false)).formula);
    }
    const auto& [reducer, times, zero, one] = contraction_.algebra;
    const std::string between = fmt::format(" {} ", spelling(times));
    step.formula = parts.empty() ? to_string(one) : fmt::to_string(fmt::join(parts, between));
    if (!step.own.empty()) {
      step.formula =
          fmt::format("{}[{}]({})", spelling(reducer), fmt::join(step.own, ", "), step.formula);
    }
    return step;
  }

  Survey& survey_;
  const Context& context_;
  Contraction contraction_;
  Space space_;
  Indices free_;
  Indices bound_ = 0;
  Indices from_data_ = 0;
  std::vector<Operand> operands_;  // One for each factor.
  std::vector<Dependence> dependences_;
  Join root_masks_;
  Join masks_;  // With those of the factors, which reach the inner steps.
  std::vector<std::vector<Indices>> orders_;  // None for the exact search.
  std::map<std::pair<Indices, bool>, Outcome> outcomes_;
  std::map<std::pair<Indices, bool>, Plans> plans_;
  std::map<Indices, Expr> forms_;
  std::map<size_t, std::string> labels_;
  int64_t& effort_;
};

}  // namespace

std::vector<Factoring> factorings(Survey& survey, const Context& context, const Expr& reduction,
                                  int64_t& effort) {
  return Search(survey, context, reduction, effort).run();
}

}  // namespace weft::autosched
