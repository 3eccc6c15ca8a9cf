#include "frontend/check/extents.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "frontend/check/describe.h"
#include "frontend/check/linear_form.h"

namespace weft::frontend {

using ir::Op;

/// Finds the dimensions that one index subscripts alone.
class Extents::Search {
 public:
  Search(const Extents& extents, ir::Symbol index) : extents_(extents), index_(std::move(index)) {}

  std::vector<Dimension> run(const std::vector<Use>& uses) {
    for (const Use& use : uses) {
      // The target of an update has no other place for bounds, so `where` never rules a use out.
      const Evidence ceiling =
          use.where ? std::min(behind(use.where), Evidence::Guarded) : Evidence::Declared;
      visit(use.expr, ceiling);
    }
    return std::move(found_);
  }

 private:
  bool may_use_index(const ir::Expr& expr) const {
    return ((expr->symbol_filter >> (index_.serial() % 64)) & 1) != 0;
  }

  bool is_index(const ir::Expr& expr) const {
    return expr.op() == Op::Var && expr.symbol() == index_;
  }

  /// The best evidence that a read can give in a branch of `condition`.
  Evidence behind(const ir::Expr& condition) {
    if (!may_use_index(condition) || condition.op() == Op::Access) {
      return Evidence::Declared;
    }
    if (const auto found = behind_.find(condition.get()); found != behind_.end()) {
      return found->second;
    }
    Evidence ceiling = is_index(condition) ? Evidence::Guarded : Evidence::Declared;
    for (const ir::Expr& operand : condition.args()) {
      const bool compared = is_comparison(condition.op()) &&
                            is_index(operand.op() == Op::Cast ? operand.arg(0) : operand);
      ceiling = std::max(ceiling, compared ? Evidence::None : behind(operand));
    }
    return behind_[condition.get()] = ceiling;
  }

  void visit(const ir::Expr& expr, Evidence ceiling) {
    if (ceiling == Evidence::None || !may_use_index(expr) ||
        !seen_.emplace(expr.get(), ceiling).second) {
      return;
    }
    const bool is_lazy = expr.op() == Op::If || expr.op() == Op::And || expr.op() == Op::Or;
    for (size_t i = 0; i < expr.args().size(); ++i) {
      if (expr.op() == Op::Access && is_index(expr.arg(i))) {
        record(expr.symbol(), i, ceiling);
      }
      visit(expr.arg(i), is_lazy && i > 0 ? std::max(ceiling, behind(expr.arg(0))) : ceiling);
    }
  }

  void record(const ir::Symbol& symbol, size_t position, Evidence ceiling) {
    const ir::Tensor& tensor = extents_.program_.tensor(symbol);
    if (tensor.role != ir::Role::Function) {
      offer({tensor.shape[position], symbol, position}, ceiling);
    } else if (const auto found = extents_.implied_.find(symbol);
               found != extents_.implied_.end()) {
      for (const Dimension& dimension : found->second[position]) {
        const bool is_own = dimension.tensor == symbol;
        offer(dimension, is_own ? ceiling : std::max(ceiling, Evidence::Temporary));
      }
    }
  }

  void offer(const Dimension& dimension, Evidence evidence) {
    if (evidence < best_) {
      best_ = evidence;
      found_.clear();
    }
    const auto same = [&](const Dimension& known) {
      return constant_difference(known.extent, dimension.extent) == 0;
    };
    if (evidence == best_ && std::ranges::none_of(found_, same)) {
      found_.push_back(dimension);
    }
  }

  const Extents& extents_;
  ir::Symbol index_;
  Evidence best_ = Evidence::None;
  std::vector<Dimension> found_;
  std::set<std::pair<const ir::ExprNode*, Evidence>> seen_;
  std::unordered_map<const ir::ExprNode*, Evidence> behind_;
};

ir::Expr Extents::of(const ir::Symbol& index, const std::vector<Use>& uses,
                     const ir::Location& location) {
  const std::vector<Dimension> dimensions = Search(*this, index).run(uses);
  if (dimensions.empty()) {
    return {};
  }
  for (size_t i = 1; i < dimensions.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      if (j == 0 || constant_difference(dimensions[j].extent, dimensions[i].extent)) {
        require_agreement(index, dimensions[j], dimensions[i], location);
      }
    }
  }
  return dimensions.front().extent;
}

void Extents::learn(const ir::Definition& definition) {
  learn(definition.tensor, definition.indices, {{definition.value}}, {});
}

void Extents::learn(const ir::Symbol& function, const std::vector<ir::Symbol>& indices,
                    const std::vector<Use>& uses, const std::vector<ir::Expr>& shape) {
  std::vector<std::vector<Dimension>> dimensions;
  for (const ir::Symbol& index : indices) {
    dimensions.push_back(Search(*this, index).run(uses));
  }
  for (const ir::Expr& extent : shape) {
    dimensions.push_back({{extent, function, dimensions.size()}});
  }
  implied_[function] = std::move(dimensions);
}

void Extents::require_agreement(const ir::Symbol& index, const Dimension& first,
                                const Dimension& other, const ir::Location& location) {
  const auto name = [](const Dimension& dimension) {
    return fmt::format("dimension {} of `{}`", dimension.position, dimension.tensor.name());
  };
  const std::string subject = fmt::format("the extents of `{}` disagree: ", index.name());
  if (constant_difference(first.extent, other.extent)) {
    throw ir::Error(location,
                    fmt::format("{}{} is {}, but {} is {}", subject, name(first),
                                describe(first.extent), name(other), describe(other.extent)),
                    fmt::format("write the bounds, as in `{} in 0..n`", index.name()));
  }
  add_requirement(program_, {ir::make(Op::Equal, {first.extent, other.extent}),
                             {subject + name(first) + " is ", first.extent,
                              ", but " + name(other) + " is ", other.extent},
                             location});
}

void add_requirement(ir::Program& program, ir::Requirement requirement) {
  const ir::Expr& condition = requirement.condition;
  const ir::Expr reversed = condition.op() == Op::Equal
                                ? ir::make(Op::Equal, {condition.arg(1), condition.arg(0)})
                                : condition;
  const auto same = [&](const ir::Requirement& known) {
    return known.condition == condition || known.condition == reversed;
  };
  if (std::ranges::none_of(program.requirements, same)) {
    program.requirements.push_back(std::move(requirement));
  }
}

}  // namespace weft::frontend
