// The counts are the mean of several passes through the code. A pass visits one iteration of each
// loop, and lets it stand for them all. Over the passes those iterations are spread evenly, so
// tails, triangles and recomputed borders count about as they should, in a time that does not
// depend on the sizes.
#include "tools/report/work.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <random>
#include <ranges>
#include <set>
#include <utility>

#include "codegen/lower/stage_comments.h"
#include "ir/interpreter/entry.h"
#include "ir/interpreter/operations.h"
#include "ir/traverse_loops.h"

namespace weft::tools {
namespace {

using namespace ir;
using interpreter::Value;

constexpr int passes = 128;

/// The variables whose values follow from sizes and loop indices alone.
class KnownValues {
 public:
  explicit KnownValues(interpreter::Bindings values) : values_(std::move(values)) {}

  void set(const Symbol& variable, std::optional<Value> value) {
    if (value) {
      values_[variable] = *value;
    } else {
      values_.erase(variable);
    }
  }

  std::optional<Value> of(const Expr& expr) const {
    constexpr uint32_t max_size = 4096;  // A larger one may be a graph with a huge tree.
    if (expr.type().is_float() || expr->tree_size > max_size) {
      return std::nullopt;
    }
    switch (expr.op()) {
      case Op::Constant:
        return expr->integer;
      case Op::Var:
      case Op::Read: {
        const auto found = values_.find(expr.symbol());
        return found != values_.end() ? std::optional(found->second) : std::nullopt;
      }
      case Op::Cast:
        return of(expr.arg(0));
      case Op::If:
      case Op::Select: {
        const std::optional<Value> condition = of(expr.arg(0));
        return condition ? of(expr.arg(*condition != 0 ? 1 : 2)) : std::nullopt;
      }
      default:
        return expr.op() == Op::InRange || (expr.op() >= Op::Add && expr.op() <= Op::Or)
                   ? operate(expr)
                   : std::nullopt;
    }
  }

 private:
  std::optional<Value> operate(const Expr& expr) const {
    const std::optional<Value> a = of(expr.arg(0));
    const std::optional<Value> b = expr.args().size() > 1 ? of(expr.arg(1)) : 0;
    if (expr.op() == Op::And || expr.op() == Op::Or) {
      const Value decisive = expr.op() == Op::Or ? 1 : 0;
      return a == decisive || b == decisive ? decisive : (a ? b : a);
    }
    if (!a || !b) {
      return std::nullopt;
    }
    if (expr.op() == Op::InRange) {
      return 0 <= *a && *a < *b;
    }
    const Type type = expr.arg(0).type();
    return interpreter::apply(expr.op(), type.is_index() ? Scalar::I64 : type, *a, *b);
  }

  interpreter::Bindings values_;
};

double operations_in(const Expr& node) {
  if (node.type().is_index() || node.type().is_bool()) {
    return 0;
  }
  if (node.op() >= Op::Sqrt && node.op() <= Op::Erf) {
    return operations_per_math_function;
  }
  const bool is_arithmetic = (node.op() >= Op::Add && node.op() <= Op::ShiftRight) ||
                             (node.op() >= Op::Floor && node.op() <= Op::Round);
  return node.op() == Op::Fma ? 2 : static_cast<double>(is_arithmetic);
}

/// Whether an iteration leaves an index for the next one, as that of a sliding window does.
bool carries_indices(const For& loop) {
  std::set<Symbol> own;
  bool carries = false;
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    own.insert(declared_symbol(stmt));
    const auto* assign = std::get_if<Assign>(&stmt.node);
    carries = carries ||
              (assign != nullptr && assign->name.type().is_index() && !own.contains(assign->name));
  });
  return carries;
}

class Counter {
 public:
  Counter(const StageGraph& graph, const interpreter::Bindings& values, double guessed_length)
      : graph_(graph), known_(values), guessed_length_(guessed_length) {
    work_.groups.resize(graph.groups.size());
    uses_.resize(graph.groups.size());
    const Program& program = graph.pipeline->program;
    for (const Symbol& parameter : program.parameters) {
      const Tensor& tensor = program.tensor(parameter);
      if (tensor.role != Role::Scalar && !tensor.format) {
        double bytes = parameter.type().bytes();
        for (const int64_t extent : interpreter::shape_of(tensor, values)) {
          bytes *= static_cast<double>(extent);
        }
        buffers_[parameter] = {bytes, bytes};
      }
    }
  }

  Work count(const codegen::LoweredKernel& nest, const Target& target) {
    if (graph_.groups.empty()) {
      return {};
    }
    for (const Allocate& prepared : nest.prepared) {
      const double bytes = bytes_of(prepared);
      buffers_[prepared.buffer] = {bytes, bytes};
    }
    distribute(nest.run);
    for (pass_ = 0; pass_ < passes; ++pass_) {
      for (group_ = 0; group_ < work_.groups.size(); ++group_) {
        visit(work_.groups[group_].loops, 1.0 / passes);
      }
    }
    list_buffers(target);
    return std::move(work_);
  }

 private:
  struct Buffer {
    double size = 0;
    double all_allocations = 0;
    bool is_temporary = false;
  };

  struct LoopPlan {
    std::vector<int> strata;  // For each pass, which part of the range it visits.
    bool carries = false;
  };

  std::optional<size_t> first_group_in(const Stmt& outer) const {
    std::optional<size_t> group;
    const auto look = [&](const Stmt& stmt) {
      const std::optional<std::string> label = group ? std::nullopt : codegen::label_in(stmt);
      if (const std::optional<size_t> stage = label ? graph_.find(*label) : std::nullopt) {
        group = graph_.stages[*stage].group;
      }
    };
    look(outer);
    for_each_block(outer, [&](const Block& inner) { for_each_stmt(inner, look); });
    return group;
  }

  /// Gives each statement at root to its group, and a declaration to that of what follows it.
  void distribute(const Block& block) {
    for (const Stmt& stmt : block) {
      if (const auto* let = std::get_if<Let>(&stmt.node)) {
        known_.set(let->name, known_.of(let->value));
      }
      const std::optional<size_t> group = first_group_in(stmt);
      const auto* branch = std::get_if<Branch>(&stmt.node);
      if (const auto taken = branch != nullptr ? known_.of(branch->condition) : std::nullopt) {
        distribute(*taken != 0 ? branch->then_body : branch->else_body);
        continue;
      }
      waiting_.push_back(stmt);
      if (!declared_symbol(stmt)) {
        group_ = group.value_or(group_);
        append(work_.groups[group_].loops, std::exchange(waiting_, {}));
      }
    }
  }

  double bytes_of(const Allocate& allocation) const {
    double bytes = allocation.buffer.type().bytes();
    for (const Expr& extent : allocation.extents) {
      bytes *= static_cast<double>(known_.of(extent).value_or(0));
    }
    return bytes;
  }

  void visit(const Block& block, double weight) {
    for (const Stmt& stmt : block) {
      for_each_expr(stmt, [&](const Expr& expr) { count(expr, weight); });
      std::visit([&](const auto& node) { visit(node, weight); }, stmt.node);
    }
  }

  /// How often the operands of `expr` change. LLVM moves it out of the loops further in.
  double changes_of(const Expr& expr) const {
    double most = 0;
    walk(expr, [&](const Expr& node) {
      const auto found = changes_.find(node.symbol());
      most = std::max(most, found != changes_.end() ? found->second : 0);
      return true;
    });
    return most;
  }

  void count(const Expr& expr, double weight) {
    walk(expr, [&](const Expr& node) {
      const double operations = operations_in(node);
      work_.groups[group_].operations += operations * (operations == operations_per_math_function
                                                           ? std::min(weight, changes_of(node))
                                                           : weight);
      if (node.op() == Op::Load) {
        uses_[group_][node.symbol()].loaded += weight * node.type().bytes();
      }
      if (const auto taken = node.op() == Op::If ? known_.of(node.arg(0)) : std::nullopt) {
        count(node.arg(*taken != 0 ? 1 : 2), weight);
        return false;
      }
      return node->reads_memory || !node.type().is_index();
    });
  }

  template <typename Other>
  void visit(const Other& /*unused*/, double /*unused*/) {}

  void set(const Symbol& variable, std::optional<Value> value, double weight) {
    known_.set(variable, value);
    changes_[variable] = weight;
  }

  void visit(const Let& let, double weight) { set(let.name, known_.of(let.value), weight); }
  void visit(const Declare& declare, double weight) {
    set(declare.name, known_.of(declare.initial), weight);
  }
  void visit(const Assign& assign, double weight) {
    set(assign.name, known_.of(assign.value), weight);
  }

  void visit(const Allocate& allocation, double weight) {
    Buffer& buffer = buffers_[allocation.buffer];
    const double bytes = bytes_of(allocation);
    buffer = {std::max(buffer.size, bytes), buffer.all_allocations + (weight * bytes), true};
  }

  void visit(const Store& store, double weight) {
    changes_[store.buffer] = weight;
    BufferUse& use = uses_[group_][store.buffer];
    use.stored += weight * store.value.type().bytes();
    if (store.combine) {
      use.loaded += weight * store.value.type().bytes();
      work_.groups[group_].operations += weight;
    }
  }

  void visit(const Branch& branch, double weight) {
    if (const std::optional<Value> taken = known_.of(branch.condition)) {
      visit(*taken != 0 ? branch.then_body : branch.else_body, weight);
      return;
    }
    weight /= branch.else_body.empty() ? 1 : 2;
    visit(branch.then_body, weight);
    visit(branch.else_body, weight);
  }

  void visit(const While& loop, double weight) {
    work_.has_guesses = true;
    visit(loop.body, weight * guessed_length_);
  }

  void visit(const For& loop, double weight) {
    const std::optional<Value> begin = known_.of(loop.begin);
    const std::optional<Value> end = known_.of(loop.end);
    if (!begin || !end) {
      work_.has_guesses = true;
      const double most = loop.limit > 0 ? static_cast<double>(loop.limit) : guessed_length_;
      iterate(loop, std::nullopt, weight * std::min(guessed_length_, most));
      return;
    }
    if (*end <= *begin) {
      return;
    }
    const LoopPlan& plan = plan_for(loop);
    const double length = static_cast<double>(*end) - static_cast<double>(*begin);
    const Value index = *begin + static_cast<Value>(length * (plan.strata[pass_] + 0.5) / passes);
    if (plan.carries && index > *begin) {
      iterate(loop, index - 1, 0);
    }
    iterate(loop, index, weight * length);
  }

  void iterate(const For& loop, std::optional<Value> index, double weight) {
    set(loop.index, index, weight);
    visit(loop.body, weight);
  }

  const LoopPlan& plan_for(const For& loop) {
    LoopPlan& plan = plans_[&loop];
    if (plan.strata.empty()) {
      plan = {std::vector<int>(passes), carries_indices(loop)};
      std::iota(plan.strata.begin(), plan.strata.end(), 0);
      std::ranges::shuffle(plan.strata, random_);
    }
    return plan;
  }

  void list_buffers(const Target& target) {
    std::map<Symbol, int> users;
    for (const auto& uses : uses_) {
      for (const Symbol& symbol : std::views::keys(uses)) {
        ++users[symbol];
      }
    }
    for (size_t group = 0; group < uses_.size(); ++group) {
      for (auto [symbol, use] : uses_[group]) {
        const Buffer& buffer = buffers_[symbol];
        const auto once = [&](double bytes) {
          // The count is not exact, so nearly all of a buffer is taken for all of it.
          const bool covers = buffer.size > 0 && bytes > 0.97 * buffer.all_allocations;
          return covers ? buffer.all_allocations : bytes;
        };
        const bool stays = buffer.is_temporary && users[symbol] == 1 &&
                           buffer.size <= static_cast<double>(target.l2_bytes);
        // An output's partial sums are read back from the cache that they were just written to.
        const bool is_output = graph_.pipeline->program.tensors.contains(symbol) &&
                               graph_.pipeline->program.tensor(symbol).role == Role::Output;
        use.name = symbol.name();
        use.size = buffer.size;
        use.traffic =
            stays ? 0 : once(use.stored) + (is_output && use.stored > 0 ? 0 : once(use.loaded));
        work_.groups[group].buffers.push_back(use);
      }
    }
  }

  const StageGraph& graph_;
  KnownValues known_;
  double guessed_length_;
  Work work_;
  Block waiting_;
  size_t group_ = 0;
  int pass_ = 0;
  std::map<Symbol, double> changes_;  // The weight of the statement that last set each.
  std::map<Symbol, Buffer> buffers_;
  std::vector<std::map<Symbol, BufferUse>> uses_;
  std::map<const For*, LoopPlan> plans_;
  std::mt19937 random_;
};

}  // namespace

double GroupWork::traffic() const {
  double total = 0;
  for (const BufferUse& buffer : buffers) {
    total += buffer.traffic;
  }
  return total;
}

Work count_work(const codegen::LoweredKernel& nest, const StageGraph& graph,
                const interpreter::Bindings& values, const Target& target, double guessed_length) {
  return Counter(graph, values, guessed_length).count(nest, target);
}

}  // namespace weft::tools
