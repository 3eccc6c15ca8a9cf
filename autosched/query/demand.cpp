#include "autosched/query/demand.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/traverse.h"
#include "schedule/build_stages.h"
#include "schedule/reads.h"
#include "schedule/sparsity.h"

namespace weft::autosched {
namespace {

using namespace ir;

/// A larger operand or mask says nothing, so that a deep DAG costs no time.
constexpr uint32_t most_nodes = 300;

class MaskWalk {
 public:
  MaskWalk(const Program& program, const std::function<bool(const Expr&, const Expr&)>& visit)
      : program_(program), visit_(visit) {}

  void operator()(const Expr& expr, const Expr& mask) {
    const Op op = expr.op();
    if (!expr->reads_memory || (expr->tree_size > most_nodes && !seen_.insert(expr.get()).second) ||
        ((op == Op::Access || op == Op::Reduce) && !visit_(expr, mask))) {
      return;
    }
    for (size_t n = 0; n < expr.args().size(); ++n) {
      Expr more = boolean(true);
      if (op == Op::If && n == 1) {
        more = mask_by(program_, Op::And, expr.arg(0));
      } else if (op == Op::Mul || op == Op::Add || op == Op::And || op == Op::BitAnd) {
        more = mask_by(program_, op, expr.arg(1 - n));
      }
      (*this)(expr.arg(n), mask->tree_size < most_nodes ? both(mask, more) : mask);
    }
  }

 private:
  const Program& program_;
  const std::function<bool(const Expr&, const Expr&)>& visit_;
  std::unordered_set<const ExprNode*> seen_;
};

/// What `mask` says of the variables in `renamed` alone, in their new names.
Expr restricted(const Expr& mask, const Substitution& renamed) {
  if (mask.op() == Op::And || mask.op() == Op::Or) {
    const Expr a = restricted(mask.arg(0), renamed);
    const Expr b = restricted(mask.arg(1), renamed);
    return a == b ? a : mask.op() == Op::And ? both(a, b) : either(a, b);
  }
  const bool is_known = std::ranges::all_of(
      free_variables(mask), [&](const Symbol& variable) { return renamed.contains(variable); });
  return is_known ? substitute(mask, renamed) : boolean(true);
}

}  // namespace

Expr mask_by(const Program& program, Op op, const Expr& operand) {
  if (!operand->reads_memory || operand->tree_size > most_nodes) {
    return boolean(true);
  }
  op = op == Op::And ? Op::BitAnd : op;
  const Op own = operand.op() == Op::And ? Op::BitAnd : operand.op();
  if (own == op) {
    return both(mask_by(program, op, operand.arg(0)), mask_by(program, op, operand.arg(1)));
  }
  if (own == Op::Cast && op == Op::Mul && operand.arg(0).type().is_bool()) {
    return mask_by(program, Op::And, operand.arg(0));
  }
  const Expr absent = schedule::value_where_absent(program, operand);
  if (!absent || !schedule::annihilates(op, absent)) {
    return boolean(true);
  }
  Expr any = boolean(false);
  walk(operand, [&](const Expr& node) {
    any = node.op() == Op::Access ? either(any, make(Op::Stored, {node})) : any;
    return node.op() != Op::Access;
  });
  return any;
}

void walk_with_masks(const Program& program, const Expr& expr, const Expr& mask,
                     const std::function<bool(const Expr&, const Expr&)>& visit) {
  MaskWalk(program, visit)(expr, mask);
}

Demand::Demand(const Program& program) : program_(&program) {
  for (const schedule::Stage& stage : schedule::build_stages(program).stages) {
    if (stage.kind == schedule::StageKind::Definition) {
      std::vector<Symbol>& indices = indices_[stage.tensor];
      std::ranges::transform(stage.indices, std::back_inserter(indices), &Binder::index);
      continue;
    }
    masks_[stage.tensor] = boolean(true);
    for (const Symbol& tensor : tensors_read(stage)) {
      masks_[tensor] = boolean(true);
    }
  }
  for (const auto& [symbol, tensor] : program.tensors) {
    if (tensor.role == Role::Output || tensor.padding) {
      masks_[tensor.padding ? tensor.padding->source : symbol] = boolean(true);
    }
  }
}

Expr Demand::of(const Symbol& tensor) const {
  const auto found = masks_.find(tensor);
  return found != masks_.end() ? found->second : Expr();
}

void Demand::add(const Expr& value, const Expr& mask) {
  walk_with_masks(*program_, value, mask, [&](const Expr& node, const Expr& here) {
    const auto indices = node.op() == Op::Access ? indices_.find(node.symbol()) : indices_.end();
    if (indices == indices_.end()) {
      return true;
    }
    Substitution renamed;
    for (size_t d = 0; d < node.args().size(); ++d) {
      if (node.arg(d).op() == Op::Var) {
        renamed.emplace(node.arg(d).symbol(), var(indices->second[d]));
      }
    }
    const Expr needed = restricted(here, renamed);
    Expr& known = masks_[node.symbol()];
    known = !known || known == needed       ? needed
            : known->tree_size < most_nodes ? either(known, needed)
                                            : boolean(true);
    return true;
  });
}

}  // namespace weft::autosched
