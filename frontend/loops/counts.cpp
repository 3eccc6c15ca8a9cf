#include "frontend/loops/counts.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "frontend/check/effects.h"
#include "frontend/check/linear_form.h"
#include "frontend/loops/search_ranges.h"
#include "ir/early_exit.h"
#include "ir/index/arithmetic.h"
#include "ir/index/data_range.h"
#include "ir/limits.h"
#include "ir/traverse.h"

namespace weft::frontend {
namespace {

using namespace ir;

/// `indices` in the order in which the subscripts in `expr` first use them.
std::vector<Symbol> as_subscripted(std::vector<Symbol> indices, const Expr& expr) {
  std::vector<Symbol> used;
  walk(expr, [&](const Expr& node) {
    for (size_t d = 0; node.op() == Op::Access && d < node.args().size(); ++d) {
      std::ranges::copy(free_variables(node.arg(d)), std::back_inserter(used));
    }
    return node->reads_memory;
  });
  std::ranges::stable_sort(indices, {},
                           [&](const Symbol& index) { return std::ranges::find(used, index); });
  return indices;
}

/// Replaces `indices` by new ones with the same names.
Substitution renew(std::vector<Symbol>& indices) {
  Substitution fresh;
  for (Symbol& index : indices) {
    const Symbol old = std::exchange(index, Symbol(index.name(), index.type()));
    fresh[old] = var(index);
  }
  return fresh;
}

/// Makes each search that is worth a loop the whole value of a definition.
class Hoister {
 public:
  Hoister(Program& program, const std::set<Symbol>& left_alone)
      : program_(program), left_alone_(left_alone) {}

  /// Gives the tensors of those definitions.
  std::set<Symbol> run() {
    for (Statement statement : program_.statements) {
      if (!std::holds_alternative<ForBlock>(statement.node)) {
        hoist_from(statement);
      }
      statements_.push_back(std::move(statement));
    }
    program_.statements = std::move(statements_);
    return std::move(searches_);
  }

 private:
  bool is_wanted(const Expr& expr) const {
    return is_search(expr) && !left_alone_.contains(expr.arg(0).symbol()) &&
           std::ranges::any_of(reads_of(program_, expr.arg(3)), [&](const Expr& read) {
             return is_plain_temporary(program_, read.symbol());
           });
  }

  void hoist_from(Statement& statement) {
    const std::set<Symbol> written = written_by(statement);
    const Tensor* owner = written.empty() ? nullptr : &program_.tensor(*written.begin());
    const auto without_searches = [&](const Expr& expr) {
      return rewrite(expr,
                     [&](const Expr& node) { return is_wanted(node) ? hoist(node, owner) : node; });
    };
    auto* definition = std::get_if<Definition>(&statement.node);
    if (definition == nullptr || !is_wanted(definition->value)) {
      for_each_expr(statement, [&](Expr& expr) { expr = without_searches(expr); });
      return;
    }
    std::vector<Expr> parts;
    std::ranges::transform(definition->value.args(), std::back_inserter(parts), without_searches);
    definition->value = with_args(definition->value, std::move(parts));
    searches_.insert(definition->tensor);
  }

  /// `owner` is null in a check.
  Expr hoist(const Expr& search, const Tensor* owner) {
    if (const auto found = reads_.find(search); found != reads_.end()) {
      return found->second;
    }
    std::vector<Symbol> indices;
    std::ranges::copy_if(free_variables(search), std::back_inserter(indices), [&](auto& symbol) {
      return !program_.tensors.contains(symbol) &&
             std::ranges::count(program_.sizes, symbol, &SizeBinding::size) == 0;
    });
    const Symbol function =
        add_temporary(program_, (owner != nullptr ? owner->symbol.name() : "check") + "_count",
                      Scalar::I64, indices.size(), owner == nullptr || owner->is_hidden,
                      search->location)
            .symbol;
    const Expr read = access(function, variables(indices), 0, search->location);
    const Expr value = substitute(search, renew(indices));
    statements_.push_back({Definition{function, indices, value, search->location}});
    searches_.insert(function);
    return reads_[search] = read;
  }

  Program& program_;
  const std::set<Symbol>& left_alone_;
  std::vector<Statement> statements_;
  std::set<Symbol> searches_;
  std::unordered_map<Expr, Expr, ExprHash> reads_;
};

/// Puts the test and the count in `out`, and makes `definition` read the count.
Count add_count(Program& program, Definition& definition, const SearchRanges& ranges,
                std::vector<Statement>& out) {
  const Reduction search = as_reduction(definition.value);
  const Binder& range = search.binders.front();
  const Location location = definition.value->location;
  std::vector<Symbol> indices{range.index};
  indices.insert(indices.end(), definition.indices.begin(), definition.indices.end());
  indices = as_subscripted(std::move(indices), search.body);
  const auto add = [&](const char* suffix, Type type) -> Tensor& {
    return add_temporary(program, definition.tensor.name() + suffix, type, indices.size(),
                         program.tensor(definition.tensor).is_hidden, location);
  };
  const auto define = [&](const Symbol& tensor, const Expr& value) {
    Definition own{tensor, indices, {}, location};
    own.value = substitute(value, renew(own.indices));
    out.push_back({std::move(own)});
  };
  const Symbol test = add("_test", Scalar::Bool).symbol;
  define(test, search.body);

  Tensor& so_far = add("_so_far", Scalar::I64);
  const Expr step = var(range.index);
  const size_t time = std::ranges::find(indices, range.index) - indices.begin();
  Expr stops = either(less_equal(range.end, step), access(test, variables(indices), 0, location));
  stops = as_integer(range.begin) == 0 ? stops : both(less_equal(range.begin, step), stops);
  std::vector<Expr> shape;
  std::vector<std::optional<size_t>> owners;
  for (size_t d = 0; d < indices.size(); ++d) {
    const Interval& needed = ranges.at(indices[d]);
    shape.push_back(needed.end);
    owners.push_back(d == time ? std::nullopt : std::optional(d));
    // A search that nothing reads must not keep the loop going.
    if (d != time && as_integer(needed.begin) != 0) {
      stops = either(less(var(indices[d]), needed.begin), stops);
    }
  }
  latch(so_far, std::move(shape), time, so_far.symbol, std::move(owners));

  std::vector<Expr> earlier = variables(indices);
  earlier[time] = minus(step, integer(1));
  const Expr before = make(
      Op::If, {less(integer(0), step), access(so_far.symbol, earlier, 0, location), integer(0)});
  define(so_far.symbol, make(Op::If, {less(before, step), before,
                                      make(Op::If, {stops, step, plus(step, integer(1))})}));
  definition.value = count_read(so_far, variables(indices));
  return {range.index, test, so_far.symbol};
}

/// Replaces the reads of each tensor that is a count, give or take a constant or a cast.
class AliasInliner {
 public:
  explicit AliasInliner(Program& program) : program_(program) {}

  void run() {
    for (const Statement& statement : program_.statements) {
      const auto* definition = std::get_if<Definition>(&statement.node);
      const Expr value = definition != nullptr ? inlined(definition->value) : Expr();
      if (value && as_counted_step(program_, value.op() == Op::Cast ? value.arg(0) : value)) {
        aliases_[definition->tensor] = {definition->tensor, definition->indices, value};
      }
    }
    for (Statement& statement : program_.statements) {
      for_each_expr(statement, [&](Expr& expr) { expr = inlined(expr); });
    }
  }

 private:
  Expr inlined(const Expr& expr) const {
    return rewrite(expr, [&](const Expr& node) {
      if (is_round_trip(node)) {
        return node.arg(0).arg(0);
      }
      const auto alias = aliases_.find(node.symbol());
      if (alias == aliases_.end() || node.op() != Op::Access || version(node) != 0) {
        return node;
      }
      Substitution subscripts;
      for (size_t d = 0; d < node.args().size(); ++d) {
        subscripts[alias->second.indices[d]] = node.arg(d);
      }
      return substitute(alias->second.value, subscripts);
    });
  }

  /// Whether `expr` widens a count from an `i32` that holds all of its values.
  bool is_round_trip(const Expr& expr) const {
    if (expr.op() != Op::Cast || expr.type() != Scalar::I64 || expr.arg(0).op() != Op::Cast ||
        expr.arg(0).type() != Scalar::I32) {
      return false;
    }
    const auto step = as_counted_step(program_, expr.arg(0).arg(0));
    const auto last = step && step->offset == 0 ? data_range(step->count.arg(1)) : std::nullopt;
    return last && last->greatest <= INT32_MAX;
  }

  Program& program_;
  std::map<Symbol, Definition> aliases_;
};

}  // namespace

std::vector<Count> count_steps(Program& program, std::set<Symbol>& left_alone) {
  const std::set<Symbol> searches = Hoister(program, left_alone).run();
  if (searches.empty()) {
    return {};
  }
  const std::map<Symbol, SearchRanges> ranges = find_search_ranges(program, searches);
  std::vector<Count> counts;
  std::vector<Statement> statements;
  for (Statement& statement : program.statements) {
    auto* definition = std::get_if<Definition>(&statement.node);
    if (definition != nullptr && searches.contains(definition->tensor)) {
      if (ranges.contains(definition->tensor) && definition->indices.size() < max_rank) {
        counts.push_back(
            add_count(program, *definition, ranges.at(definition->tensor), statements));
      } else {
        left_alone.insert(definition->value.arg(0).symbol());
      }
    }
    statements.push_back(std::move(statement));
  }
  program.statements = std::move(statements);
  AliasInliner(program).run();
  return counts;
}

}  // namespace weft::frontend
