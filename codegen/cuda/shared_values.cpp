#include "codegen/cuda/shared_values.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "codegen/math/expand.h"
#include "ir/index/arithmetic.h"
#include "ir/let.h"
#include "ir/traverse_loops.h"

namespace weft::codegen::cuda {
namespace {

using namespace ir;
using Known = std::unordered_map<Expr, Expr, ExprHash>;

// In nodes.
constexpr uint32_t longest_repeated_index = 16;
constexpr uint32_t longest_repeated_value = 3;
constexpr uint32_t longest_expression = 48;

bool is_lazy(const Expr& node) {
  return node.op() == Op::If || node.op() == Op::And || node.op() == Op::Or;
}

bool is_half(Type type) {
  return type.is_float() && type.bytes() == 2;
}

/// Leaves halves only moved, selected, bitcast, and cast to and from f32.
Expr without_half_arithmetic(const Expr& expr) {
  return rewrite(expr, [](const Expr& node) {
    const Type operand = node.args().empty() ? node.type() : node.arg(0).type();
    const bool is_native =
        node.op() == Op::Cast && (operand == Scalar::F32 || node.type() == Scalar::F32);
    const Expr expanded = !is_native && (is_half(operand) || is_half(node.type()))
                              ? math::expand(node, math::F16Casts::Native)
                              : Expr();
    return expanded ? without_half_arithmetic(expanded) : node;
  });
}

class Namer {
 public:
  Namer(Block& out, Known known) : out_(out), known_(std::move(known)) {}

  void count_uses(const Expr& root) {
    if (++uses_[root] == 1 && !known_.contains(root)) {
      std::ranges::for_each(root.args(), [&](const Expr& arg) { count_uses(arg); });
    }
  }

  /// `node` is sure to be evaluated.
  Expr tree_of(const Expr& node, bool is_root = false) {
    if (node.args().empty()) {
      return node;
    }
    if (const auto found = known_.find(node); found != known_.end()) {
      return found->second;
    }
    std::vector<Expr> args;
    for (const Expr& arg : node.args() | std::views::take(is_lazy(node) ? 0 : node.args().size())) {
      args.push_back(tree_of(arg));
    }
    const Expr tree = is_lazy(node) ? choice(node) : with_args(node, std::move(args));
    const uint32_t longest_repeated =
        node.type().is_index() ? longest_repeated_index : longest_repeated_value;
    const bool is_repeated =
        uses_[node] > 1 && (tree->tree_size > longest_repeated || node.op() == Op::Load);
    const bool is_long = !is_root && tree->tree_size > longest_expression;
    return (is_repeated || is_long) && node.type() != Scalar::Handle ? name(node, tree) : tree;
  }

 private:
  Expr name(const Expr& node, const Expr& tree) {
    const std::string stem = node.type().is_index()  ? "offset"
                             : node.type().is_bool() ? "holds"
                                                     : "value";
    return known_[node] =
               named(node.op() == Op::Load ? node.symbol().name() + "_value" : stem, tree, out_);
  }

  Expr with_names(const Expr& expr) const {
    return replace(
        expr, [&](const Expr& node) { return known_.contains(node) ? known_.at(node) : Expr(); });
  }

  Expr choice(const Expr& node) {
    std::vector<Expr> args{tree_of(node.arg(0))};
    if (node.op() == Op::If) {
      evaluate_common_parts(node.arg(1), node.arg(2));
    }
    for (const Expr& side : node.args() | std::views::drop(1)) {
      args.push_back(with_names(side));
    }
    if (std::max(args[1]->tree_size, args.back()->tree_size) <= longest_expression) {
      return with_args(node, std::move(args));
    }
    const Symbol chosen("chosen", node.type());
    const auto side = [&](const Expr& value) {
      Block block;
      Namer inner(block, known_);
      inner.count_uses(value);
      const Expr tree = inner.tree_of(value, true);
      block.push_back({Assign{chosen, tree}});
      return block;
    };
    out_.push_back({Declare{chosen, without_half_arithmetic(constant(node.type(), 0))}});
    out_.push_back({Branch{args[0], side(node.op() == Op::Or ? boolean(true) : node.arg(1)),
                           side(node.op() == Op::And ? boolean(false) : node.args().back())}});
    return known_[node] = read(chosen);
  }

  /// Otherwise nested conditions would double the text at each level.
  void evaluate_common_parts(const Expr& a, const Expr& b) {
    const std::vector<Expr> parts = certain_parts(a);
    const std::unordered_set<Expr, ExprHash> in_a(parts.begin(), parts.end());
    for (const Expr& part : certain_parts(b)) {
      if (in_a.contains(part) && uses_[part] > 1) {
        tree_of(part);
      }
    }
  }

  Block& out_;
  Known known_;
  std::unordered_map<Expr, int, ExprHash> uses_;
};

void add_certain_parts(const Expr& node, std::unordered_set<Expr, ExprHash>& seen,
                       std::vector<Expr>& parts) {
  if (!node.args().empty() && seen.insert(node).second) {
    parts.push_back(node);
    for (const Expr& arg : node.args() | std::views::take(is_lazy(node) ? 1 : node.args().size())) {
      add_certain_parts(arg, seen, parts);
    }
  }
}

}  // namespace

std::vector<Expr> certain_parts(const Expr& expr) {
  std::unordered_set<Expr, ExprHash> seen;
  std::vector<Expr> parts;
  add_certain_parts(expr, seen, parts);
  return parts;
}

Block name_shared_values(Block block) {
  Block result;
  for (Stmt& stmt : block) {
    auto* loop = std::get_if<While>(&stmt.node);
    if (loop != nullptr && loop->condition->tree_size > longest_expression) {
      const Expr stop = negation(std::exchange(loop->condition, boolean(true)));
      loop->body.insert(loop->body.begin(), {Branch{stop, {{Break{}}}, {}}});
    }
    for_each_expr(stmt, [](Expr& expr) { expr = without_half_arithmetic(expr); });
    if (loop == nullptr) {
      Namer namer(result, {});
      for_each_expr(stmt, [&](Expr& expr) { namer.count_uses(expr); });
      for_each_expr(stmt, [&](Expr& expr) { expr = namer.tree_of(expr, true); });
    }
    for_each_block(stmt, [](Block& inner) { inner = name_shared_values(std::move(inner)); });
    result.push_back(std::move(stmt));
  }
  return result;
}

}  // namespace weft::codegen::cuda
